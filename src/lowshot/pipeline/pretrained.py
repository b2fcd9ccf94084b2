"""Where each pretrained model comes from: the Hugging Face hub, or a folder."""

import re
from functools import cache
from pathlib import Path

from lowshot.core.errors import LowshotError
from lowshot.core.files import read_json
from lowshot.core.planned_job import PlannedJob
from lowshot.data.model_traits import MARK, was_run_wrongly
from lowshot.data.settings import FetchModel, ModelKind
from lowshot.pipeline.entries import plain
from lowshot.pipeline.origins import DOWNLOAD_FOLDER
from lowshot.reruns.stamps import Stamps

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(?P<revision>[\w.-]+))?")
_HUB_PREFIX = re.compile("^hf[-_]hub:")  # as timm and open_clip name a model


def _manifest(kind: ModelKind, name: str) -> str:
    return f"{DOWNLOAD_FOLDER}/models/{kind}/{name}/manifest.json"


def _lacks_mark(kind: ModelKind, name: str) -> bool:
    """If so, the model is fetched to another folder, and all that was made from it runs again."""
    file = Path(_manifest(kind, name))
    return file.is_file() and MARK not in read_json(file) and was_run_wrongly(kind, file.parent)


class Pretrained:
    def __init__(self, stamps: Stamps) -> None:
        self._stamps, self._lacks_mark = stamps, cache(_lacks_mark)
        self.jobs: dict[tuple[str, str], PlannedJob] = {}

    def manifest(self, kind: ModelKind, source: str) -> str:
        """The file that `fetch_model` makes for a folder, or for `name` or `name@revision`."""
        folder = Path(source).expanduser()
        if folder.is_dir():
            files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
            visible = sorted(f for f in files if not any(p.startswith(".") for p in f.parts))
            name = f"folder-{self._stamps.of_files(folder / file for file in visible)}"
            settings = FetchModel(kind=kind, repository=None, revision=None)
        elif hub := _HUB_NAME.fullmatch(_HUB_PREFIX.sub("", source)):
            name = hub[0].replace("/", "--")
            settings = FetchModel.model_validate({"kind": kind, **hub.groupdict()})
        else:
            raise LowshotError(
                f"the model {source!r} is neither a folder nor a name on the hub. In the config, "
                f"give owner/name, owner/name@revision, or a folder's path from {Path.cwd()}."
            )
        if self._lacks_mark(kind, name):
            name += "-corrected"
        local = None if settings.repository else str(folder)
        self.jobs[kind, name] = PlannedJob(plain(settings), options={"local": local})
        return _manifest(kind, name)
