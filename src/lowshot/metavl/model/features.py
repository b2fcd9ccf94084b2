"""From image ids to feature grids: through a live encoder, or from features computed once."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from lowshot.core.files import atomic, read_json, write_json
from lowshot.core.job import Job
from lowshot.core.parquet import read_table
from lowshot.core.progress import Progress
from lowshot.data.images import ImageStore
from lowshot.metavl.model.encoders import GridEncoder, load_encoder
from lowshot.metavl.settings import EncoderSettings
from lowshot.training.batches import Batches, chunks
from lowshot.training.devices import Compute


class LiveFeatures(nn.Module):
    def __init__(self, encoder: GridEncoder, images: ImageStore, threads: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.tokens, self.width = encoder.output_shape()
        self.images, self._workers = images, ThreadPoolExecutor(threads)
        # The batch that is running, and the one after it.
        self._expected: deque[dict[str, Future[Tensor]]] = deque(maxlen=2)

    def _decoding(self, image: str) -> Future[Tensor]:
        for batch in self._expected:
            if image in batch:
                return batch[image]
        return self._workers.submit(lambda: self.encoder.pixels(self.images.load(image)))

    def expect(self, images: Sequence[str]) -> None:
        """Workers decode the next batch's images while the device works on this one."""
        self._expected.append({image: self._decoding(image) for image in dict.fromkeys(images)})

    def forward(self, images: Sequence[str]) -> Tensor:
        pixels = [decoding.result() for decoding in [*map(self._decoding, images)]]
        features: Tensor = self.encoder(torch.stack(pixels).to(next(self.parameters()).device))
        return features


class StoredFeatures(nn.Module):
    def __init__(self, features: Path, index: Path) -> None:
        super().__init__()
        self._features = np.load(features, mmap_mode="r")
        count, self.tokens, self.width = self._features.shape
        # A rehearsal stores only a few, which stand in for all.
        self._rows = dict(zip(read_json(index)["images"], cycle(range(count)), strict=False))

    def expect(self, images: Sequence[str]) -> None:
        """Nothing needs decoding."""

    def forward(self, images: Sequence[str]) -> Tensor:
        return torch.from_numpy(self._features[[self._rows[image] for image in images]]).float()


Features = LiveFeatures | StoredFeatures


def live_features(settings: EncoderSettings, job: Job) -> LiveFeatures:
    encoder = load_encoder(job.input("encoder").parent, settings)
    return LiveFeatures(encoder, ImageStore(job.folder("images")), job.execution.threads)


def features_for(settings: EncoderSettings, job: Job) -> Features:
    if stored := job.optional_input("features"):
        return StoredFeatures(stored, job.input("feature_index"))
    return live_features(settings, job)


def encode_images(settings: EncoderSettings, job: Job, compute: Compute) -> None:
    """Store a frozen encoder's features, (images, tokens, width), for a prepared table's images."""
    table = read_table(job.input("table"))
    images = sorted({*table["image"].to_pylist()}) if len(table) else []
    live = live_features(settings, job).to(compute.device)
    progress, done = Progress("images", len(images)), 0
    batches = Batches(chunks(images, compute.execution.device_batch_size), compute)
    header = {
        "descr": "<f2",
        "fortran_order": False,
        "shape": (sum(map(len, batches.chosen)), live.tokens, live.width),
    }
    # Not a memory map, which meets a full disk with a crash.
    with atomic(job.outputs["features"]) as partial, partial.open("wb") as stored:
        np.lib.format.write_array_header_1_0(stored, header)
        for batch, following in batches:
            live.expect(following)
            with torch.no_grad(), compute.autocast():
                stored.write(live(batch).half().cpu().numpy().tobytes())
            done += len(batch)
            progress.update(done)
    write_json(job.outputs["index_file"], {"images": images})
