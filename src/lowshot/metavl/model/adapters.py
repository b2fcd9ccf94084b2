"""MAGMA's bottleneck adapters, one after each block's MLP."""

import re
from typing import Any

from torch import Tensor, nn

from lowshot.core.errors import LowshotError
from lowshot.metavl.model.language_model import LanguageModel

_INITIAL_STD = 1e-3


class Adapter(nn.Module):
    def __init__(self, width: int, reduction: int) -> None:
        super().__init__()
        self.down = nn.Linear(width, max(1, width // reduction))
        self.up = nn.Linear(self.down.out_features, width)
        # Near zero, so that training starts from the unchanged language model.
        for weight in self.parameters():
            weight.data.normal_(std=_INITIAL_STD).clamp_(-2 * _INITIAL_STD, 2 * _INITIAL_STD)

    def forward(self, hidden: Tensor) -> Tensor:
        change: Tensor = self.up(self.down(hidden).relu())
        return hidden + change

    def after_mlp(self, _: nn.Module, __: object, output: Any) -> Any:
        """A mixture of experts gives its router's scores too."""
        return (self(output[0]), *output[1:]) if isinstance(output, tuple) else self(output)


def attach_adapters(model: LanguageModel, reduction: int) -> nn.ModuleList:
    """Attach by hooks, so that the language model's own weights and names stay as they are."""
    adapters = nn.ModuleList()
    for name, module in model.named_modules():
        if re.search(r"\.\d+\.mlp$", name):
            adapter = Adapter(model.width, reduction)
            module.register_forward_hook(adapter.after_mlp)
            adapters.append(adapter)
    if not adapters:
        raise LowshotError(
            "adapters need a language model whose blocks have an `mlp`. "
            "Set `adapters: false` for this model."
        )
    return adapters
