"""How much of a call is matrix products, and how near they come to the CPU's peak."""

import math
import time
from collections.abc import Callable

import torch

from lowshot.core.files import Json
from lowshot.training.onednn import linear

# A linear layer's operator -> its multiplications, from the shapes of its arguments.
_LINEAR: dict[str, Callable[..., int]] = {
    "mkldnn::_linear_pointwise": lambda rows, weight, *_: math.prod(rows) * weight[0],
    "aten::mm": lambda rows, weight, *_: math.prod(rows) * weight[1],
    "aten::addmm": lambda _bias, rows, weight, *_: math.prod(rows) * weight[1],
}
_OTHER_PRODUCTS = ("aten::bmm", "convolution", "_attention_for_cpu")


def peak_gflops(side: int = 2048) -> float:
    """The best of several large square products."""
    rows, weight, seconds = torch.randn(side, side), torch.randn(side, side), []
    for _ in range(8):
        for product in (linear, torch.nn.functional.linear):
            started = time.perf_counter()
            product(rows, weight)
            seconds.append(time.perf_counter() - started)
    return 2 * side**3 / min(seconds) / 1e9


def products_in(call: Callable[[], object]) -> Json:
    """Their share of its time, convolutions and attention included; the linear layers' GFLOPS."""
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, record_shapes=True) as profile:
        started = time.perf_counter()
        call()
        seconds = time.perf_counter() - started
    operations = in_linear = in_others = 0.0
    for event in profile.key_averages(group_by_input_shape=True):
        if event.key in _LINEAR:
            operations += 2 * _LINEAR[event.key](*event.input_shapes) * event.count
            in_linear += event.self_cpu_time_total / 1e6
        elif any(name in event.key for name in _OTHER_PRODUCTS):
            in_others += event.self_cpu_time_total / 1e6
    rate = operations / in_linear / 1e9 if in_linear else None
    return {"share": (in_linear + in_others) / seconds, "gflops": rate}
