"""Checks every GPU stage against the CPU, then measures it at the papers' shapes."""

import argparse
import gc
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from tabulate import tabulate
from torch import Tensor
from torch.multiprocessing.spawn import start_processes

from benchmarks.gpu.models import Size
from benchmarks.gpu.stages import STAGES, Setting, Stage, write_images
from lowshot.core.files import Json, write_json
from lowshot.core.settings import Execution
from lowshot.training.devices import Compute, dtype_for
from lowshot.training.process_group import joined

CPU = torch.device("cpu")
# The error's norm over the answer's. A CPU's bf16 stays under 0.01; a lost gradient gives 1.
TOLERANCES = {"fp32": 0.005, "bf16": 0.05, "two processes": 0.005}
_SHARED = 4  # the index of the stage that two processes try


def relative_error(found: Tensor, expected: Tensor) -> float:
    difference = found.float().cpu() - expected
    return float(difference.norm() / expected.norm())


def failures(row: Json) -> list[str]:
    wrong = [name for name, limit in TOLERANCES.items() if not row.get(name, 0) <= limit]
    return wrong + ([row["note"]] if "note" in row else [])


def _answer(stage: Stage, at: Setting, compute: Compute) -> Tensor:
    small = replace(at.size, layers=1, batch=2, dropout=False)
    return stage.prepared(Setting(small, compute, at.folder, CPU)).answer()


def _one_of_two(rank: int, at: Setting) -> None:
    device = torch.device("cuda", rank) if at.compute.device.type == "cuda" else CPU
    if device != CPU:
        torch.cuda.set_device(device)
    torch.backends.cudnn.allow_tf32 = False
    execution = Execution(gpus=2, rank=rank, rendezvous_file=str(at.folder / "meeting"))
    with joined(execution, device) as group:
        gradient = _answer(STAGES[_SHARED], at, Compute(device, processes=group))
    if group.is_main:
        torch.save(gradient.cpu(), at.folder / "gradient.pt")


def _errors(stage: Stage, at: Setting, two_processes: bool) -> Json:
    expected, device = _answer(stage, at, Compute()), at.compute.device
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        found = {"fp32": _answer(stage, at, Compute(device))}
    if at.compute.dtype == torch.bfloat16:
        found["bf16"] = _answer(stage, at, at.compute)
    if two_processes:
        start_processes(_one_of_two, (at,), nprocs=2)
        found["two processes"] = torch.load(at.folder / "gradient.pt")
    return {name: relative_error(answer, expected) for name, answer in found.items()}


def _speed(stage: Stage, at: Setting, seconds: float) -> Json:
    device, on_gpu = at.compute.device, at.compute.device.type == "cuda"
    module = torch.get_device_module(device)
    gc.collect()
    if on_gpu:
        module.empty_cache()
        module.reset_peak_memory_stats()
    work = stage.prepared(at)
    work.step()  # to warm up
    module.synchronize()
    started, steps = time.monotonic(), 0
    while not steps or time.monotonic() - started < seconds:
        work.step()
        module.synchronize()
        steps += 1
    rate = steps * work.items / (time.monotonic() - started)
    return {"examples/s": rate, "peak GB": module.max_memory_reserved() / 1e9 if on_gpu else None}


def check(compute: Compute, size: Size, seconds: float, two_processes: bool) -> Iterator[Json]:
    with tempfile.TemporaryDirectory() as folder:
        write_images(Path(folder))
        at = Setting(size, compute, Path(folder), compute.device)
        for index, stage in enumerate(STAGES):
            row = {"stage": stage.budget, "model": stage.model}
            try:
                row |= _errors(stage, at, two_processes and index == _SHARED)
                row |= _speed(stage, at, seconds)
            except torch.OutOfMemoryError:
                row["note"] = f"out of memory: lower compute.{stage.budget}.device_batch_size"
            except Exception as error:  # the other stages are still worth their time
                traceback.print_exc()
                row["note"] = repr(error)[:80]
            yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--layers", type=int, help="measure with at most this many layers")
    parser.add_argument("--batch", type=int, help="and at most this many examples")
    parser.add_argument("--seconds", type=float, default=5, help="to time each stage for")
    parser.add_argument("--output", type=Path, default=Path("results/gpu_check.json"))
    arguments = parser.parse_args()
    device, on_gpu = torch.device(arguments.device), arguments.device == "cuda"
    if on_gpu and not torch.cuda.is_available():
        sys.exit("gpu-check: torch finds no GPU, so nothing was checked.")
    compute = Compute(device, dtype_for("auto" if on_gpu else "bf16", device))
    size, rows = Size(arguments.layers, arguments.batch), []
    for row in check(compute, size, arguments.seconds, not on_gpu or torch.cuda.device_count() > 1):
        print(f"Done: {row['stage']}, {row['model']}", file=sys.stderr)
        rows.append(row)
    name = torch.cuda.get_device_name() if on_gpu else "the CPU"
    print(f"On {name}, with torch {torch.__version__}. Errors are relative to the CPU's in fp32.")
    print(tabulate(rows, headers="keys", floatfmt=".3g"))
    write_json(arguments.output, {"device": name, "size": vars(size), "stages": rows})
    if bad := [row for row in rows if failures(row)]:
        sys.exit("Failed: " + "; ".join(f"{row['stage']}, {row['model']}" for row in bad))


if __name__ == "__main__":
    main()
