"""A whole training step, its update too, as one CUDA graph that is replayed with no waiting."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from lowshot.training.adam import Adam
from lowshot.training.loop import Share, Trainer

_log = logging.getLogger(__name__)
_TRIAL_STEPS = 3
# Both sides run the same kernels on the same draws, so only the order of a sum can differ. Adam's
# first steps go by a gradient's sign, which that flips where it is near zero.
_LOSS_TOLERANCE, _UPDATE_TOLERANCE = 0.01, 0.1

Step = Callable[[], Tensor]


def _cuda_graph(step: Step) -> Step:
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):  # libraries set up their memory here, which a graph must not hold
        step()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        loss = step()

    def replay() -> Tensor:
        graph.replay()
        return loss

    return replay


# By the type of device.
RECORDERS: dict[str, Callable[[Step], Step]] = {"cuda": _cuda_graph}


class RecordedStep:
    """For one process, whose batches are row numbers of one count, at a constant rate.

    It is recorded at its first call, and trusted only if it then does what the plain step does.
    """

    def __init__(
        self, trainer: Trainer[int], optimizer: Adam, summed_loss: Callable[[Tensor], Tensor]
    ) -> None:
        """`summed_loss` takes the row numbers on the device, and must never wait for it."""
        self._trainer, self._optimizer, self._summed_loss = trainer, optimizer, summed_loss
        self._device = trainer.compute.device
        self._step: Callable[[Share[int]], Tensor] | None = None

    def __call__(self, share: Share[int]) -> Tensor:
        self._step = self._step or self._checked(share)
        return self._step(share)

    def _recorded(self, first: Share[int]) -> Callable[[Share[int]], Tensor]:
        rows, on_gpu = torch.tensor(first.examples).to(self._device), self._device.type == "cuda"

        def step() -> Tensor:
            with self._trainer.compute.autocast(cache=False):
                loss = self._summed_loss(rows) / first.weight
            loss.backward()
            self._optimizer.step()
            self._optimizer.zero_grad()
            return loss.detach()

        replay = RECORDERS[self._device.type](step)

        def replay_on(share: Share[int]) -> Tensor:
            # From pinned memory, a copy is queued like a kernel.
            rows.copy_(torch.tensor(share.examples, pin_memory=on_gpu), non_blocking=True)
            return replay().detach().clone()

        return replay_on

    @contextmanager
    def _undone(self) -> Iterator[None]:
        """In place, since a graph holds the addresses."""
        tensors = [*self._trainer.weights, *self._optimizer.tensors()]
        saved = [tensor.detach().clone() for tensor in tensors]
        try:
            with torch.random.fork_rng([self._device] if self._device.type == "cuda" else []):
                yield
        finally:
            self._optimizer.zero_grad()
            for tensor, value in zip(tensors, saved, strict=True):
                tensor.detach().copy_(value)

    def _trial(
        self, step: Callable[[Share[int]], Tensor], shares: Sequence[Share[int]]
    ) -> tuple[Tensor, Tensor]:
        """The losses of a few steps, and how they moved the weights."""

        def weights() -> Tensor:
            return torch.cat([weight.detach().flatten() for weight in self._trainer.weights])

        before = weights()
        with self._undone():
            return torch.stack([*map(step, shares)]), weights() - before

    def _checked(self, first: Share[int]) -> Callable[[Share[int]], Tensor]:
        trainer = self._trainer
        shares = [trainer.share_of(trainer.objective.batch(step)) for step in range(_TRIAL_STEPS)]
        expected = self._trial(trainer.update, shares)
        try:
            with self._undone():
                recorded = self._recorded(first)
            losses, update = (
                float((found - right).norm() / right.norm().clamp(min=1e-12))
                for found, right in zip(self._trial(recorded, shares), expected, strict=True)
            )
            if losses <= _LOSS_TOLERANCE and update <= _UPDATE_TOLERANCE:
                _log.info("Each step is one CUDA graph, which agrees with the plain step")
                return recorded
            reason = f"its losses differ by {losses:.1%} and its update by {update:.1%}"
        except RuntimeError as error:
            reason = str(error).partition("\n")[0]
        trainer.compute.warn(f"Trained without a CUDA graph, and so more slowly: {reason}")
        return trainer.update
