"""The one loop behind meta-training, alignment and the classifiers."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import chain, pairwise, zip_longest
from typing import Generic, Protocol, TypeVar

import torch
from torch import Tensor, nn

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.progress import Progress
from lowshot.core.streams import derive_seed
from lowshot.training.checkpoint import Checkpoint
from lowshot.training.devices import Compute
from lowshot.training.tensorboard import TensorBoardWriter

_log = logging.getLogger(__name__)
_POINTS_ON_LOSS_CURVE = 200

Example = TypeVar("Example")


class Objective(Protocol[Example]):
    """A batch's loss is `summed_loss / weight`.

    Both add up over any split of the batch, so the gradient is the same for any device batch size
    and any number of processes.
    """

    def batch(self, step: int) -> Sequence[Example]: ...

    def summed_loss(self, examples: Sequence[Example]) -> Tensor: ...

    def weight(self, examples: Sequence[Example]) -> float: ...


class Optimizer(Protocol):
    param_groups: list[Json]

    def step(self) -> object: ...

    def zero_grad(self) -> None: ...

    def state_dict(self) -> Json: ...

    def load_state_dict(self, state_dict: Json) -> None: ...


@dataclass(frozen=True)
class Schedule:
    steps: int
    # The step at which linearly falling learning rates would reach 0; None keeps them constant.
    decay_steps: int | None = None
    clip_norm: float | None = None


@dataclass(frozen=True)
class Validation:
    loss: Callable[[], float]
    every_steps: int
    keep_best: bool = True
    # Stop after this many validations in a row without a new best.
    patience: int | None = None


@dataclass
class History:
    steps: int = 0
    kept_step: int = 0
    # (step, loss); a training loss is the mean since the previous point.
    training_loss: list[tuple[int, float]] = field(default_factory=list)
    validation_loss: list[tuple[int, float]] = field(default_factory=list)


def chunks(items: Sequence[Example], size: int) -> Iterator[Sequence[Example]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def with_following(
    batches: Iterable[Sequence[Example]],
) -> Iterator[tuple[Sequence[Example], Sequence[Example]]]:
    return pairwise(chain(batches, [()]))


def mean_loss(
    objective: Objective[Example], examples: Sequence[Example], compute: Compute
) -> float:
    with torch.no_grad(), compute.autocast():
        parts = chunks(compute.processes.share(examples), compute.execution.device_batch_size)
        (total,) = compute.processes.total(
            sum(objective.summed_loss(part).item() for part in parts)
        )
    return total / objective.weight(examples)


def _learnt(model: nn.Module) -> dict[str, Tensor]:
    state: dict[str, Tensor] = {n: p for n, p in model.named_parameters() if p.requires_grad}
    for prefix, module in model.named_modules():
        if getattr(module, "track_running_stats", False):
            state.update(module.named_buffers(prefix, recurse=False))
    return state


def learnt_state(model: nn.Module) -> dict[str, Tensor]:
    """A copy, on the CPU, of what training can change: trainable weights and norm statistics."""
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in _learnt(model).items()}


@dataclass
class Trainer(Generic[Example]):
    model: nn.Module
    objective: Objective[Example]
    optimizer: Optimizer
    schedule: Schedule
    compute: Compute
    checkpoint: Checkpoint
    validation: Validation | None = None
    # Told of this process's examples a step before they are needed.
    expect: Callable[[Sequence[Example]], None] | None = None

    def __post_init__(self) -> None:
        self._rates = [group["lr"] for group in self.optimizer.param_groups]
        self._weights = [p for group in self.optimizer.param_groups for p in group["params"]]
        self._parallel, self._seed = (
            self.compute.processes.parallel(self.model),
            torch.initial_seed(),
        )
        self._history = History()
        self._recent_losses: list[float] = []
        self._best_weights: dict[str, Tensor] | None = None

    def run(self) -> History:
        """Train, and leave the model in evaluation mode with the weights that are kept."""
        if state := self.checkpoint.load():
            self._restore(state)
        history, processes = self._history, self.compute.processes
        progress = Progress("steps", self.schedule.steps, history.steps)
        tensorboard = TensorBoardWriter(
            self.compute.metrics_folder if processes.is_main else None, history.steps
        )
        batches = map(self.objective.batch, range(history.steps, self.schedule.steps))
        self.model.train()
        with self.checkpoint.deferring_sigterm():
            for batch in self._announced(batches):
                if self._out_of_patience():
                    break
                loss = self.step(batch)
                self._note_loss(loss, tensorboard)
                if self.validation and self._is_due(self.validation.every_steps):
                    self._validate(self.validation, tensorboard)
                if rate := progress.update(history.steps, f"loss {loss:.4f}"):
                    tensorboard.add(history.steps, steps_per_second=rate, step_loss=loss)
                self.checkpoint.save_if_due(self._state)
        if self._best_weights is None:
            history.kept_step = history.steps
        else:
            self.model.load_state_dict(self._best_weights, strict=False)
        self.model.eval()
        return history

    def _announced(self, batches: Iterable[Sequence[Example]]) -> Iterator[Sequence[Example]]:
        if not self.expect:
            yield from batches
            return
        for batch, following in with_following(batches):
            self.expect(self.compute.processes.share(following))
            yield batch

    def backward(self, examples: Sequence[Example]) -> Tensor:
        """Leaves the whole batch's gradient in every process, and gives this one's loss."""
        processes, weight, losses = self.compute.processes, self.objective.weight(examples), []
        parts = [*chunks(processes.share(examples), self.compute.execution.device_batch_size)]
        for part in parts:
            with processes.accumulating(self._parallel, last=part is parts[-1]):
                with self.compute.autocast():
                    share = self._parallel(partial(self.objective.summed_loss, part)) / weight
                (share * processes.size).backward()  # the exchange takes the mean
            losses.append(share.detach())
        return torch.stack(losses).sum()

    def step(self, examples: Sequence[Example]) -> float:
        """One update, and the batch's loss before it."""
        step, processes, norm = self._history.steps, self.compute.processes, None
        if processes.rank:
            # Dropout of its own, with no state to save: the checkpoint is the first process's.
            torch.manual_seed(derive_seed(self._seed, "dropout", processes.rank, step))
        own_loss = self.backward(examples)
        if self.schedule.clip_norm:
            norm = nn.utils.clip_grad_norm_(self._weights, self.schedule.clip_norm)
        if self.schedule.decay_steps:
            remaining = max(0.0, 1 - step / self.schedule.decay_steps)
            for group, rate in zip(self.optimizer.param_groups, self._rates, strict=True):
                group["lr"] = rate * remaining
        self.optimizer.step()
        self.optimizer.zero_grad()
        # Only now, so that a GPU has the update queued meanwhile. A spoilt update is never saved.
        (loss,) = processes.total(own_loss.item())
        _require_finite(loss, f"the training loss at step {step + 1}")
        if norm is not None:
            _require_finite(norm.item(), f"the gradient's norm at step {step + 1}")
        self._history.steps += 1
        return loss

    def _is_due(self, every_steps: int) -> bool:
        return self._history.steps % every_steps == 0 or self._history.steps == self.schedule.steps

    def _note_loss(self, loss: float, tensorboard: TensorBoardWriter) -> None:
        self._recent_losses.append(loss)
        if self._is_due(math.ceil(self.schedule.steps / _POINTS_ON_LOSS_CURVE)):
            mean = sum(self._recent_losses) / len(self._recent_losses)
            self._history.training_loss.append((self._history.steps, mean))
            self._recent_losses.clear()
            rate = self.optimizer.param_groups[0]["lr"]
            tensorboard.add(self._history.steps, training_loss=mean, learning_rate=rate)

    def _validate(self, validation: Validation, tensorboard: TensorBoardWriter) -> None:
        history = self._history
        self.model.eval()
        loss = validation.loss()
        self.model.train()
        _require_finite(loss, f"the validation loss at step {history.steps}")
        _log.info("Validation loss at step %d: %.4f", history.steps, loss)
        tensorboard.add(history.steps, validation_loss=loss)
        if validation.keep_best and all(loss < before for _, before in history.validation_loss):
            self._best_weights = learnt_state(self.model)
            history.kept_step = history.steps
        history.validation_loss.append((history.steps, loss))

    def _out_of_patience(self) -> bool:
        if not (self.validation and self.validation.patience and self._history.validation_loss):
            return False
        losses = [loss for _, loss in self._history.validation_loss]
        return len(losses) - 1 - losses.index(min(losses)) >= self.validation.patience

    def _state(self) -> Json:
        on_gpu = self.compute.device.type == "cuda"
        return {
            "weights": learnt_state(self.model),
            "optimizer": self.optimizer.state_dict(),
            "history": asdict(self._history),
            "recent_losses": self._recent_losses,
            "best_weights": self._best_weights,
            "cpu_random_state": torch.get_rng_state(),
            "gpu_random_state": torch.cuda.get_rng_state() if on_gpu else None,
        }

    def _restore(self, state: Json) -> None:
        # In order, since the optimiser's state goes by position.
        for saved, ours in zip_longest(state["weights"], _learnt(self.model), fillvalue="nothing"):
            if saved != ours:
                raise LowshotError(
                    f"{self.checkpoint.path} has {saved} where the model has {ours}. Go back to "
                    "the code that saved it, or delete it to start this job afresh."
                )
        self.model.load_state_dict(state["weights"], strict=False)
        self.optimizer.load_state_dict(state["optimizer"])
        self._history = History(**state["history"])
        self._recent_losses = state["recent_losses"]
        self._best_weights = state["best_weights"]
        torch.set_rng_state(state["cpu_random_state"])
        if self.compute.device.type == "cuda" and state["gpu_random_state"] is not None:
            torch.cuda.set_rng_state(state["gpu_random_state"])
        _log.info("Resuming after step %d", self._history.steps)


def _require_finite(loss: float, what: str) -> None:
    if not math.isfinite(loss):
        raise LowshotError(
            f"{what} is {loss}. Lower the learning rate, or set compute.precision to fp32."
        )
