"""Loading a language model, and refusing one on which lowshot's shortcuts would be wrong."""

from pathlib import Path

import torch
import transformers
from torch import Tensor

from lowshot.core.errors import LowshotError
from lowshot.metavl.model.kv_cache import KVCache
from lowshot.metavl.model.language_model import LanguageModel, load_network
from lowshot.metavl.model.tokenizer import Tokenizer
from lowshot.training.devices import Compute

# Above this, frozen weights are held in the compute precision, which halves GPT-J's 24 GB.
LARGE_MODEL_BYTES = 4 * 10**9

_TEXT, _MOST_TOKENS = "the bus is red and it is in the street", 10
# The error that rounding explains, as a share of the spread of the logits.
_TOLERANCES = {torch.float32: 2e-3, torch.bfloat16: 0.15}
_PINNED = "install the versions of torch and transformers that lowshot is tested with."


def _cached_logits(model: LanguageModel, tokens: list[int]) -> Tensor:
    """In two pieces, the first beside a longer row where the model allows padding."""
    first, rest = model.embed(tokens[:2]), model.embed(tokens[2:])
    rows = [first] if model.minds_padding else [first, rest]
    cache = KVCache(model, len(rows))
    opening = cache.extend(rows, outputs=None)[: len(first)]
    return model.logits(torch.cat([opening, cache.branch([0]).extend([rest], outputs=None)]))


@torch.no_grad()
def load_language_model(
    folder: Path, dtype_if_large: torch.dtype = torch.float32, compute: Compute | None = None
) -> LanguageModel:
    """On the job's device. There, in the job's precision, its loss and its cached logits are first
    compared with those of the stock model on the CPU, for one text."""
    is_large = sum(file.stat().st_size for file in folder.iterdir()) > LARGE_MODEL_BYTES
    dtype, compute = dtype_if_large if is_large else torch.float32, compute or Compute()
    network, tokenizer = load_network(folder, dtype), Tokenizer(folder)
    start, tokens = tokenizer.start, tokenizer.encode(_TEXT)[:_MOST_TOKENS]
    given, following = torch.tensor([start + tokens[:-1]]), torch.tensor(tokens[1:])
    stock = network(input_ids=given, use_cache=False).logits[0, len(start) :].float()
    model = LanguageModel(network, start).to(compute.device)
    cure = f"Use a model of another type than {network.config.model_type}"
    with compute.autocast():
        losses = model.token_losses(model.embed(tokens[:-1])[None], following[None]).cpu()
        try:
            cached = _cached_logits(model, tokens[:-1]).cpu()
        except (IndexError, RuntimeError, TypeError) as error:  # as when it is given no keys
            raise LowshotError(
                f"the cache of transformers {transformers.__version__} fails on {folder} "
                f"({error}). {cure}, or {_PINNED}"
            ) from error
    errors = {
        "loss": losses - torch.nn.functional.cross_entropy(stock, following, reduction="none"),
        "cached logits": cached.log_softmax(1) - stock.log_softmax(1),
    }
    tolerance = max(_TOLERANCES[dtype], _TOLERANCES[compute.dtype]) * stock.std(dim=1).mean()
    for name, difference in errors.items():
        if not (size := difference.abs().mean()) <= tolerance:
            raise LowshotError(
                f"lowshot cannot run {folder} rightly: its {name} would differ from the stock "
                f"model's by {size:.2g} nats a token. {cure}, or {_PINNED}"
            )
    return model
