"""Loading a language model, and refusing one on which lowshot's shortcuts would be wrong."""

from pathlib import Path

import torch
from torch import Tensor

from lowshot.core.errors import LowshotError
from lowshot.metavl.model.kv_cache import KVCache
from lowshot.metavl.model.language_model import LanguageModel, load_network
from lowshot.metavl.model.tokenizer import Tokenizer

# Above this, frozen weights are held in the compute precision, which halves GPT-J's 24 GB.
LARGE_MODEL_BYTES = 4 * 10**9

_TEXT, _MOST_TOKENS = "the bus is red and it is in the street", 10
# The error that rounding explains, as a share of the spread of the logits.
_TOLERANCES = {torch.float32: 2e-3, torch.bfloat16: 0.15}


def _cached_logits(model: LanguageModel, tokens: list[int]) -> Tensor:
    """In two pieces, the first beside a longer row where the model allows padding."""
    first, rest = model.embed(tokens[:2]), model.embed(tokens[2:])
    rows = [first] if model.minds_padding else [first, rest]
    cache = KVCache(model, len(rows))
    opening = cache.extend(rows, outputs=None)[: len(first)]
    return model.logits(torch.cat([opening, cache.branch([0]).extend([rest], outputs=None)]))


@torch.no_grad()
def load_language_model(folder: Path, dtype_if_large: torch.dtype = torch.float32) -> LanguageModel:
    """Its loss and its cached logits are first compared with the stock model's, on one text."""
    is_large = sum(file.stat().st_size for file in folder.iterdir()) > LARGE_MODEL_BYTES
    dtype = dtype_if_large if is_large else torch.float32
    network, tokenizer = load_network(folder, dtype), Tokenizer(folder)
    start, tokens = tokenizer.start, tokenizer.encode(_TEXT)[:_MOST_TOKENS]
    given, following = torch.tensor([start + tokens[:-1]]), torch.tensor(tokens[1:])
    stock = network(input_ids=given, use_cache=False).logits[0, len(start) :].float()
    model = LanguageModel(network, start)
    losses = model.token_losses(model.embed(tokens[:-1])[None], following[None])
    errors = {
        "loss": losses - torch.nn.functional.cross_entropy(stock, following, reduction="none"),
        "cached logits": _cached_logits(model, tokens[:-1]).log_softmax(1) - stock.log_softmax(1),
    }
    for name, error in errors.items():
        if not (size := error.abs().mean()) <= _TOLERANCES[dtype] * stock.std(dim=1).mean():
            raise LowshotError(
                f"lowshot cannot run {folder} rightly: its {name} would differ from the stock "
                f"model's by {size:.2g} nats a token. Use a model of another type than "
                f"{network.config.model_type}."
            )
    return model
