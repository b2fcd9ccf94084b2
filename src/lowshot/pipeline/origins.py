"""Where each dataset comes from: `data_root`, the generator, or a download."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json, read_json
from lowshot.core.planned_job import PlannedJob
from lowshot.data.folder import DatasetFolder
from lowshot.data.generated.generate_data import WRITERS
from lowshot.data.settings import Checksum, Source
from lowshot.pipeline.entries import narrowed, plain
from lowshot.pipeline.root import installed_root
from lowshot.pipeline.settings import DOWNLOADS, Config
from lowshot.pipeline.study import stage
from lowshot.pipeline.typos import did_you_mean
from lowshot.reruns.stamps import Stamps

DOWNLOAD_FOLDER = f"results/{DOWNLOADS}"
_TASK = "{task}"
_HUB_COPY = (
    "Or add {} to --configfile, which takes the text datasets from their "
    "copies on the Hugging Face hub. Their rows may be in another order, which changes the splits."
)


@dataclass(frozen=True)
class Located:
    folder: str
    # What rules must make first; nothing for a user's own files.
    inputs: list[str] = field(default_factory=list)
    # What identifies a user's own files. As inputs, they would rerun everything when moved.
    stamp: str | None = None


def reading(settings: Json, located: Mapping[str, Located]) -> PlannedJob:
    """A job that reads datasets. It is told their folders by these names."""
    stamps = {name: each.stamp for name, each in located.items() if each.stamp}
    folders = {name: each.folder for name, each in located.items()}
    return PlannedJob(settings | {"own_files": stamps}, options=folders)


def inputs_of(located: Iterable[Located]) -> list[str]:
    return sorted({path for each in located for path in each.inputs})


class Origins:
    def __init__(self, config: Config, stamps: Stamps) -> None:
        self._config, self.stamps = config, stamps
        self._root = Path(config.data_root).expanduser() if config.data_root else None
        self._own_folders: dict[str, DatasetFolder] = {}

    def is_own(self, dataset: str) -> bool:
        return bool(self._root and (self._root / dataset).is_dir())

    def is_generated(self, dataset: str) -> bool:
        return bool(self._config.generated_data) and dataset in WRITERS and not self.is_own(dataset)

    def was_generated(self, dataset: str) -> bool:
        """Where a run is only drawn, `data_root` may be absent, and then its records tell."""
        if not (self._root and not self._root.is_dir() and self.is_generated(dataset)):
            return self.is_generated(dataset)
        records = map(read_json, Path("results", self._config.run).glob("prepare_*/**/record.json"))
        read = (str(folder) for record in records for folder in record["options"].values())
        return any(folder.endswith(f"/generate_data/{dataset}") for folder in read)

    def tables(
        self, dataset: str, wanted: Sequence[Sequence[str]], downloads: Sequence[str] | None = None
    ) -> Located:
        """The files `wanted`, which come with `downloads`: by default, all but the images."""
        if own := self.own(dataset):
            return Located(str(own.root), stamp=self.stamps.of_tables(own, wanted))
        return self._made(dataset, downloads or self._source_names(dataset, images=False))

    def images(self, dataset: str) -> Located:
        if own := self.own(dataset):
            return Located(str(own.root), stamp=self.stamps.of_images(own))
        return self._made(dataset, self._source_names(dataset, images=True))

    def require_root(self) -> None:
        if self._root and not self._root.is_dir():
            raise LowshotError(f"data_root is {self._root}, which is not a folder.")

    def own(self, dataset: str) -> DatasetFolder | None:
        self.require_root()
        if self._root and self.is_own(dataset) and dataset not in self._own_folders:
            self._own_folders[dataset] = DatasetFolder(self._root / dataset)
        return self._own_folders.get(dataset)

    def _source_names(self, dataset: str, images: bool) -> list[str]:
        sources = self._config.sources.get(dataset, {})
        return [name for name, source in sources.items() if source.images == images]

    def _made(self, dataset: str, downloads: Sequence[str]) -> Located:
        if self.is_generated(dataset):
            folder = f"results/{self._config.run}/generate_data/{dataset}"
            return Located(folder, [folder])
        if not downloads:
            raise LowshotError(
                f"no source is known for {dataset}. Set `data_root` to a folder that has a "
                f"folder {dataset} in it, or add the files to `sources`."
                + did_you_mean(dataset, {*self._config.sources} - {dataset})
            )
        for name in downloads:
            self.source(dataset, name)
        folder = f"{DOWNLOAD_FOLDER}/{dataset}"
        return Located(folder, [f"{folder}/{name}" for name in downloads])

    def source(self, dataset: str, file: str) -> Source:
        for name, source in self._config.sources.get(dataset, {}).items():
            if name == file:
                return source
            if name.startswith(_TASK) and file.endswith(ending := name.removeprefix(_TASK)):
                urls = [url.replace(_TASK, file.removesuffix(ending)) for url in source.urls]
                return source.model_copy(update={"urls": urls})
        raise LowshotError(
            f"no source is known for {dataset}/{file}. Add it to `sources`, or set `data_root` "
            f"to a folder that has a folder {dataset} with that file."
        )

    @stage()
    def download(self, folder: str, file: str) -> PlannedJob:
        source, mirror = self.source(folder, file), self._config.mirror
        urls = [f"{mirror.rstrip('/')}/{folder}/{quote(file)}"] if mirror else source.urls
        overlay = installed_root() / "config" / "text-from-hub.yaml"
        advice = _HUB_COPY.format(overlay) if f"{folder}_hub" in self._config.sources else ""
        options = {"urls": urls, "advice": advice}
        return PlannedJob(plain(narrowed(source, Checksum)), options=options)

    @stage(protected=True)
    def generate_data(self, folder: str) -> PlannedJob:
        if not self._config.generated_data:
            raise LowshotError(f"{folder} is not generated: `generated_data` is null.")
        return PlannedJob(plain(self._config.generated_data))
