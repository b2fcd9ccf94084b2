"""Gradient checkpointing: a block's activations are computed again for its backward pass."""

from collections.abc import Iterator
from functools import partial

from torch import nn
from torch.utils.checkpoint import checkpoint

_LISTS = (nn.ModuleList, nn.Sequential)


def _blocks(module: nn.Module) -> Iterator[nn.Module]:
    for child in module.children():
        if isinstance(module, _LISTS) and not isinstance(child, _LISTS) and any(child.children()):
            yield child
        else:
            yield from _blocks(child)


def recompute_blocks(network: nn.Module) -> None:
    """Not transformers' own, which does nothing in a model whose dropout is off."""
    for block in _blocks(network):
        block.forward = partial(checkpoint, block.forward, use_reentrant=False)
