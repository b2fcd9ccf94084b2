"""Meta-training a language model to learn in context, as MetaICL's direct method does."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import cycle, islice

import torch
from torch import Tensor

from lowshot.core.files import write_json
from lowshot.core.job import Job
from lowshot.core.parquet import Rows, read_table
from lowshot.core.streams import derive_seed
from lowshot.metavl.model.language_model import NO_TARGET, LanguageModel
from lowshot.metavl.model.loading import load_language_model
from lowshot.metavl.model.tokenizer import Tokenizer
from lowshot.metavl.settings import MetaTrain
from lowshot.metavl.train.episodes import Episode, Episodes
from lowshot.training.adam import Adam
from lowshot.training.checkpoint import Checkpoint
from lowshot.training.devices import Compute
from lowshot.training.loop import Schedule, Share, Trainer
from lowshot.training.prefetch import prefetched
from lowshot.training.process_group import ProcessGroup
from lowshot.training.recompute import recompute_blocks
from lowshot.training.weights import save_weights


@dataclass
class EpisodeObjective:
    """The mean loss on each episode's scored outputs, averaged over the episodes."""

    model: LanguageModel
    episodes: Episodes

    def _by_length(self, queries: Sequence[int], step: int) -> list[Episode]:
        """Like lengths side by side need less padding."""
        episodes = [self.episodes.episode(query, step) for query in queries]
        return sorted(episodes, key=lambda episode: len(episode.context) + len(episode.output))

    def batch(self, step: int) -> list[Episode]:
        return self._by_length(self.episodes.queries(step), step)

    def share(self, processes: ProcessGroup, step: int) -> Share[Episode]:
        """Dealt before it is tokenised, so that no process does the others' work."""
        queries = self.episodes.queries(step)
        return Share(self._by_length(processes.share(queries), step), len(queries))

    def longest(self) -> list[Episode]:
        """The first batch, with each context repeated until its sequence is full."""
        limit = self.episodes.settings.max_sequence_tokens
        return [
            each._replace(context=[*islice(cycle(each.context), limit - len(each.output))])
            for each in self.batch(0)
        ]

    def summed_loss(self, examples: Sequence[Episode]) -> Tensor:
        wanted = [
            [token if at in scored else NO_TARGET for at, token in enumerate(context)] + output
            for context, output, scored in examples
        ]
        tokens = self.model.pad([each.context + each.output for each in examples])
        targets = self.model.pad(wanted, NO_TARGET)[:, 1:]
        losses = self.model.token_losses(self.model.embed(tokens[:, :-1]), targets)
        counts = (targets != NO_TARGET).sum(dim=1)
        return (losses / counts.repeat_interleave(counts).to(losses.device)).sum()

    def weight(self, examples: Sequence[Episode]) -> float:
        return len(examples)


def episode_trainer(
    model: LanguageModel, episodes: Episodes, compute: Compute, checkpoint: Checkpoint
) -> Trainer[Episode]:
    settings = episodes.settings
    model.has_dropout = settings.dropout
    if compute.execution.gradient_checkpointing:
        recompute_blocks(model)
    objective = EpisodeObjective(model, episodes)
    return Trainer(
        model,
        objective,
        Adam((model.parameters(), settings.learning_rate), betas=settings.betas),
        Schedule(settings.steps, decay_steps=settings.steps, clip_norm=settings.clip_norm),
        compute,
        checkpoint,
        shares=partial(prefetched, partial(objective.share, compute.processes)),
        longest=objective.longest,
    )


def meta_train(settings: MetaTrain, job: Job, compute: Compute) -> None:
    torch.manual_seed(derive_seed(settings.seed, "meta_train"))
    folder = job.input("language_model").parent
    model = load_language_model(folder, compute=compute)
    model.require_fit(
        settings.max_sequence_tokens, "an episode", "Lower metavl.meta_train.max_sequence_tokens."
    )
    rows = Rows(read_table(job.input("tasks")))
    episodes = Episodes(rows, settings, Tokenizer(folder).encode)
    history = episode_trainer(model, episodes, compute, Checkpoint.of(job, compute.processes)).run()
    if not compute.processes.is_main:
        return
    save_weights(job.outputs["weights"], model, job.settings)
    first_batch = map(episodes.members, episodes.queries(0))
    shortest = min(first_batch, key=lambda members: sum(len(row["input"]) for row in members))
    write_json(job.outputs["metrics"], {**asdict(history), "example": shortest})
