"""Where each pretrained model comes from: the Hugging Face hub, or a folder."""

import re
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.planned_job import PlannedJob
from lowshot.data.settings import FetchModel, ModelKind
from lowshot.pipeline.entries import plain
from lowshot.pipeline.origins import DOWNLOAD_FOLDER
from lowshot.reruns.stamps import Stamps

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(?P<revision>[\w.-]+))?")


class Pretrained:
    def __init__(self, stamps: Stamps) -> None:
        self._stamps = stamps
        self.jobs: dict[tuple[str, str], PlannedJob] = {}

    def manifest(self, kind: ModelKind, source: str) -> str:
        """The file that `fetch_model` makes for a folder, or for `name` or `name@revision`."""
        folder = Path(source).expanduser()
        if folder.is_dir():
            files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
            visible = sorted(f for f in files if not any(p.startswith(".") for p in f.parts))
            name = f"folder-{self._stamps.of_files(folder / file for file in visible)}"
            settings = FetchModel(kind=kind, repository=None, revision=None)
            self.jobs[kind, name] = PlannedJob(plain(settings), options={"local": str(folder)})
        elif hub := _HUB_NAME.fullmatch(source):
            name = source.replace("/", "--")
            settings = FetchModel.model_validate({"kind": kind, **hub.groupdict()})
            self.jobs[kind, name] = PlannedJob(plain(settings), options={"local": None})
        else:
            raise LowshotError(f"the model {source!r} is neither a folder nor a name on the hub.")
        return f"{DOWNLOAD_FOLDER}/models/{kind}/{name}/manifest.json"
