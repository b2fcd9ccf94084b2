"""The processes that share a training, one for each GPU."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from lowshot.core.settings import Execution

Item = TypeVar("Item")

# The others wait this long for the first, which may be saving to a slow disk.
_PATIENCE = timedelta(hours=1)


class Forward(nn.Module):
    """Objectives call a model's parts, and data parallelism must see one `forward`."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, loss: Callable[[], Tensor]) -> Tensor:
        return loss()


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    size: int = 1
    accelerator: Any = None

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        """Dealt in turn, so that a batch sorted by length gives each process about equal work."""
        return items[self.rank :: self.size]

    def total(self, *values: float) -> list[float]:
        """Each value summed over the processes. It waits for all of them."""
        if not self.accelerator:
            return [*values]
        mine = torch.tensor(values, dtype=torch.float64, device=self.accelerator.device)
        return [*self.accelerator.reduce(mine, "sum").tolist()]

    def parallel(self, model: nn.Module) -> nn.Module:
        """A `Forward` whose gradients are averaged over the processes."""
        forward = Forward(model)
        # accelerate passes torch an option by a name that torch is retiring.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return self.accelerator.prepare_model(forward) if self.accelerator else forward

    def accumulating(self, parallel: nn.Module, last: bool) -> AbstractContextManager[None]:
        """Gradients are exchanged once a step, after its last part."""
        return (
            self.accelerator.no_sync(parallel) if self.accelerator and not last else nullcontext()
        )


@contextmanager
def joined(execution: Execution, device: torch.device) -> Iterator[ProcessGroup]:
    if not execution.rendezvous_file:
        yield ProcessGroup()
        return
    import accelerate

    rank, size, on_gpu = execution.rank, execution.gpus, device.type == "cuda"
    place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": size, "LOCAL_WORLD_SIZE": size}
    os.environ.update({name: str(value) for name, value in place.items()})
    # All are on one machine, so they meet in a file and open no port to the network.
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(name, "lo")
    torch.distributed.init_process_group(
        "nccl" if on_gpu else "gloo",
        init_method=f"file://{execution.rendezvous_file}",
        rank=rank,
        world_size=size,
        timeout=_PATIENCE,
    )
    # An encoder has weights that its feature grid does not pass through.
    options = accelerate.DistributedDataParallelKwargs(
        find_unused_parameters=True, broadcast_buffers=False
    )
    accelerator = accelerate.Accelerator(
        cpu=not on_gpu, mixed_precision="no", kwargs_handlers=[options]
    )
    yield ProcessGroup(rank, size, accelerator)
    torch.distributed.destroy_process_group()
