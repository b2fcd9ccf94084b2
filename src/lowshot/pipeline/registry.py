"""The studies. Each is a package, a rule file `rules/<its name>.smk`, and a line here."""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lowshot.pipeline.study import Study

# By name, since the studies import the pipeline.
STUDIES = [
    "lowshot.metavl.jobs:MetaVL",
    "lowshot.samplesize.jobs:SampleSize",
    "lowshot.labelling.jobs:Labelling",
]


@cache
def registered() -> list[type["Study[Any]"]]:
    return [*map(resolve_name, STUDIES)]
