"""The scheduler plugin, on a simulated machine."""

from dataclasses import dataclass, field
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from snakemake_scheduler_plugin_lowshot import Scheduler


@dataclass(eq=False)
class Job:
    priority: int
    gpus: int
    minutes: int
    ready_at: int = 0
    started: int | None = field(default=None, init=False)

    @property
    def scheduler_resources(self):
        return {"gpu": self.gpus, "runtime": self.minutes}


def simulate(jobs, gpus):
    """Sets when each job starts."""

    def has_ended(job):
        return job.started is not None and job.started + job.minutes <= now

    scheduler, now = Scheduler(SimpleNamespace(finished=has_ended), None, None), 0
    while remaining := [job for job in jobs if job.started is None]:
        used = sum(job.gpus for job in jobs if job.started is not None and not has_ended(job))
        assert used <= gpus
        ready = [job for job in remaining if job.ready_at <= now]
        for job in scheduler.select_jobs(ready, remaining, {"gpu": gpus - used}, {}):
            job.started = now
        now += 1
        assert now < 2000


def classifiers():
    return [Job(0, 1, 3 + number % 40) for number in range(80)]


def test_a_wide_job_that_is_ready_late_waits_only_for_the_shortest_of_the_others():
    wide = Job(4, 4, 100, ready_at=1)
    simulate([*classifiers(), wide], 8)
    assert wide.started == 4


def test_gpus_that_wide_jobs_could_not_use_are_not_left_idle():
    small, wide = classifiers(), [Job(3, 4, 100) for _ in range(3)]
    simulate(small + wide, 6)
    assert sorted(job.started for job in wide) == [0, 100, 200]
    assert sum(job.minutes for job in small if job.started < 200) >= 2 * 200


@given(st.lists(st.tuples(*(st.integers(0, n) for n in (3, 4, 9, 9))), max_size=20))
def test_every_job_starts_and_no_gpu_is_used_twice(drawn):
    jobs = [Job(priority, gpus, 1 + minutes, ready) for priority, gpus, minutes, ready in drawn]
    simulate(jobs, 5)
    assert all(job.started >= job.ready_at for job in jobs)
