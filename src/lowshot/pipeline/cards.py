"""Devices by their makers' figures, and the time that a job's work would take on one."""

from dataclasses import astuple, dataclass
from typing import NamedTuple

Range = tuple[float, float]  # the least and the most


class Card(NamedTuple):
    label: str
    gigabytes: int
    teraflops: float  # dense, in bf16 with sums in fp32
    bandwidth: float  # of its memory, in GB a second


CPU = Card("CPU core", 0, 0.16, 20)
CARDS = {
    "h200": Card("H200", 141, 989, 4800),
    "h100": Card("H100", 80, 989, 3350),
    "a100": Card("A100 80 GB", 80, 312, 2039),
    "a100-40": Card("A100 40 GB", 40, 312, 1555),
    "l40s": Card("L40S", 48, 362, 864),
    "a6000": Card("RTX A6000", 48, 155, 768),
    "a40": Card("A40", 48, 150, 696),
    "rtx4090": Card("RTX 4090", 24, 165, 1008),
    "rtx3090": Card("RTX 3090", 24, 71, 936),
    "a10": Card("A10", 24, 125, 600),
    "l4": Card("L4", 24, 121, 300),
}
SLOW_CARD = CARDS["a40"]  # for a cluster whose cards are not known


class _Pace(NamedTuple):
    """What is reached in practice. These are assumptions, which a rehearsal replaces."""

    of_peak: float
    of_bandwidth: float
    launch_seconds: float  # for Python to start one kernel
    link: float  # between GPUs, in GB a second
    start_seconds: Range  # of a job, on a CPU and on a GPU


_FAST, _SLOW = _Pace(0.6, 0.85, 8e-6, 200, (3, 10)), _Pace(0.25, 0.5, 25e-6, 20, (15, 40))


@dataclass(frozen=True)
class Work:
    """`flops`, `traffic` and `launches` are shared among a job's devices, and the rest is not."""

    flops: float = 0
    traffic: float = 0  # bytes through memory
    launches: float = 0  # of kernels
    update_traffic: float = 0  # bytes that the optimiser moves on each device
    exchanged: float = 0  # bytes of gradients

    def __add__(self, other: "Work") -> "Work":
        return Work(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __mul__(self, times: float) -> "Work":
        return Work(*(times * each for each in astuple(self)))

    def _at(self, pace: _Pace, card: Card, count: int) -> float:
        update = self.update_traffic / (count if card is CPU else 1)
        busy = self.flops / count / (card.teraflops * 1e12 * pace.of_peak)
        busy += (self.traffic / count + update) / (card.bandwidth * 1e9 * pace.of_bandwidth)
        if card is CPU:
            return busy + self.launches * pace.launch_seconds + pace.start_seconds[0]
        exchange = 2 * self.exchanged / (pace.link * 1e9) if count > 1 else 0
        launching = self.launches / count * pace.launch_seconds
        return max(busy, launching) + exchange + pace.start_seconds[1]

    def seconds(self, card: Card, count: int = 1) -> Range:
        """By the clock, on `count` GPUs or cores."""
        return self._at(_FAST, card, count), self._at(_SLOW, card, count)


def updating(weights: float) -> Work:
    """A step of Adam in fp32: it reads four values of each weight, and writes three."""
    return Work(update_traffic=28 * weights, exchanged=4 * weights)
