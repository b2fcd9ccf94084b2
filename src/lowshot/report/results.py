"""A run's results, by paper."""

from collections.abc import Callable

from lowshot.core.job import Job
from lowshot.report.evidence_results import EvidenceResults, read_evidence
from lowshot.report.metavl_results import MetaVLResults, read_metavl
from lowshot.report.samplesize_results import SampleSizeResults, read_samplesize

Results = MetaVLResults | SampleSizeResults | EvidenceResults

_READERS: dict[str, Callable[[Job], Results]] = {
    "metavl": read_metavl,
    "samplesize": read_samplesize,
    "evidence": read_evidence,
}


def read_results(job: Job) -> dict[str, Results]:
    """The results of each paper that the job's settings present."""
    return {paper: read(job) for paper, read in _READERS.items() if paper in job.settings}
