"""A Hugging Face causal language model, and the loss on chosen tokens."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from lowshot.core.errors import LowshotError
from lowshot.metavl.model.unpadded import only_at, skip_padding
from lowshot.training.onednn import Layouts, linear, use_onednn

# The target at a position where there is no loss.
NO_TARGET = -100
_ATTENTION_KINDS = {"full_attention", "sliding_attention", "chunked_attention"}
# Above this many weights, further copies of them would take too much memory.
_MAX_WEIGHTS_WITH_LAYOUTS = 500_000_000


def _context_of(config: transformers.PretrainedConfig) -> int:
    """A model with no position embeddings, such as BLOOM, has no limit."""
    text = config.get_text_config()
    return int(getattr(text, "max_position_embeddings", getattr(text, "max_seq_len", sys.maxsize)))


def _require_attention_only(folder: Path, network: transformers.PreTrainedModel) -> None:
    kinds = {*(getattr(network.config.get_text_config(), "layer_types", None) or ())}
    if getattr(network, "_is_stateful", False) or kinds - _ATTENTION_KINDS:
        raise LowshotError(
            f"{folder} has recurrent or convolutional layers, which lowshot's cache cannot hold. "
            "Use a model whose layers are all attention."
        )


def load_network(folder: Path, dtype: torch.dtype = torch.float32) -> transformers.PreTrainedModel:
    """The stock model, as transformers gives it."""
    transformers.logging.disable_progress_bar()
    try:
        network, loading = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=dtype, local_files_only=True, output_loading_info=True
        )
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise LowshotError(f"{folder} is not a causal language model: {reason}") from error
    if missing := sorted(loading["missing_keys"]):
        raise LowshotError(f"{folder} lacks weights of a causal language model: {missing[:3]}")
    _require_attention_only(folder, network)
    return network


@torch.no_grad()
def _output_before_own_head(network: transformers.PreTrainedModel) -> Any:
    """What the layers hand to a head that scales or caps its logits. None for a plain head."""
    asked = {"input_ids": torch.ones(1, 1, dtype=torch.long), "use_cache": False}
    output = network.base_model(**asked)
    plain = network.get_output_embeddings()(output.last_hidden_state)
    return None if torch.equal(plain.float(), network(**asked).logits.float()) else output


class LanguageModel(nn.Module):
    """Takes embeddings, so that images can be mixed in, and computes logits only where asked."""

    def __init__(self, network: transformers.PreTrainedModel, start: Sequence[int] = ()) -> None:
        """`token_losses` and a `KVCache` open each sequence with the tokens `start`."""
        super().__init__()
        self.network, self.start = network, [*start]
        self.has_dropout = True  # while it trains
        self.width: int = network.get_input_embeddings().embedding_dim
        self.context = _context_of(network.config) - len(start)
        self._before_head = None if network.training else _output_before_own_head(network)
        config = network.config.get_text_config()
        windowed = any(getattr(config, key, None) for key in ("sliding_window", "window_size"))
        # Padding would use up a window of attention, or count as distance in MPT's.
        self.minds_padding = windowed or config.model_type == "mpt"
        weights = network.num_parameters()
        small = network.dtype == torch.float32 and weights < _MAX_WEIGHTS_WITH_LAYOUTS
        self._head_layouts = Layouts() if small else None
        use_onednn(network.base_model, keep_layouts=small)
        skip_padding(network)
        if self._before_head is not None:
            network.get_output_embeddings().forward = self._project

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and self.has_dropout)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def embed(self, tokens: Sequence[int] | Tensor) -> Tensor:
        ids = torch.as_tensor(tokens, dtype=torch.long, device=self.device)
        embedded: Tensor = self.network.get_input_embeddings()(ids)
        return embedded

    def _indices(self, mask: Tensor | None) -> Tensor | None:
        if mask is None or mask.all():
            return None
        return mask.flatten().nonzero()[:, 0].to(self.device, non_blocking=True)

    def hidden(
        self,
        embeddings: Tensor,
        attention_mask: Tensor | None = None,
        output_mask: Tensor | None = None,
        cache: object = None,
    ) -> Tensor:
        """(batch, positions, width) -> (the positions of `output_mask`, width), in row order.

        The masks are (batch, positions), on the CPU. With a cache, `attention_mask` covers its
        positions too. Without one, padding must be on the right.
        """
        length, wanted, cached = embeddings.shape[1], self._indices(output_mask), {}
        unpadded = None if attention_mask is None else attention_mask[:, -length:]
        if cache is not None and attention_mask is not None:
            mask = attention_mask.to(self.device, torch.long)
            # Padding needs some valid position, though nothing attends to it.
            positions = (mask.cumsum(dim=1) - 1).clamp(min=0)[:, -length:]
            cached = {"cache": cache, "attention_mask": mask, "position_ids": positions}
        with only_at(self._indices(unpadded), wanted):
            output = self.network.base_model(
                inputs_embeds=embeddings, use_cache=bool(cached), **cached
            )
        hidden: Tensor = output.last_hidden_state.flatten(0, 1)
        return hidden if wanted is None else hidden.index_select(0, wanted)

    def _project(self, hidden: Tensor) -> Tensor:
        """Always in fp32: GPT-2's logits are near 100, where bf16 rounds to halves and ties."""
        head = self.network.get_output_embeddings()
        bias = None if head.bias is None else head.bias.float()
        with torch.autocast(self.device.type, enabled=False):
            return linear(hidden.float(), head.weight.float(), bias, self._head_layouts)

    def logits(self, hidden: Tensor) -> Tensor:
        """(positions, width) -> (positions, vocabulary), by the model's own head."""
        if self._before_head is None:
            return self._project(hidden)
        # That head is part of the model's `forward`, so its layers are made to return `hidden`.
        layers, output = self.network.base_model, self._before_head
        layers.forward = lambda *_, **__: replace(output, last_hidden_state=hidden[None])
        try:
            found: Tensor = self.network(inputs_embeds=hidden[None], use_cache=False).logits[0]
        finally:
            del layers.forward
        return found

    def pad(self, rows: Sequence[Sequence[int]], value: int = 0) -> Tensor:
        """Pad on the right, where causal attention needs no mask."""
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=value)

    def token_losses(self, embeddings: Tensor, targets: Tensor) -> Tensor:
        """The loss on each target, in row order. `targets[i, t]` is what follows position t."""
        if self.start:
            start = self.embed(self.start).expand(len(embeddings), -1, -1)
            embeddings = torch.cat([start, embeddings], dim=1)
            targets = nn.functional.pad(targets, (len(self.start), 0), value=NO_TARGET)
        scored = targets != NO_TARGET
        up_to_the_last = scored.flip(1).cumsum(dim=1).flip(1) > 0
        logits = self.logits(self.hidden(embeddings, up_to_the_last, output_mask=scored))
        return nn.functional.cross_entropy(
            logits, targets[scored].to(self.device), reduction="none"
        )

    def require_fit(self, positions: int, what: str, cure: str) -> None:
        if positions > self.context:
            raise LowshotError(
                f"{what} needs {positions} positions, and the language model has "
                f"{self.context}. {cure}"
            )
