"""Drawing latents from the flow model: guided by the words down to the pivot, and unguided below it."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...runtime.device import fast_products
from ...runtime.weights import load_weights
from ..momask.length import MOST_TOKENS
from ..text import Text
from .network import PIVOT, FlowConfig, FlowNetwork, Hints

LEVELS = (1.0, 0.9, 0.78, 0.63, 0.45, PIVOT, 0.1, 0.0)
STRIDE = 36  # tokens between the windows of a motion that is longer than any it has learnt


@dataclass(frozen=True)
class Flowing:
    guidance: float = 2.5
    strength: float = 1.0  # the noise level at which it starts. Below 1 it starts from a draft
    temperature: float = 1.0  # scales the noise: the less, the nearer to the most likely motion


def load_flow(folder: Path) -> FlowNetwork:
    return load_weights(folder / "flow.safetensors", lambda config: FlowNetwork(FlowConfig(**config)))


@torch.no_grad()
def flow(
    network: FlowNetwork,
    drafts: Tensor,
    text: Text,
    random: np.random.Generator,
    how: Flowing,
    hints: Hints | None = None,
    valid: Tensor | None = None,
) -> Tensor:
    """The autoencoder's latents, in the shape of `drafts` [B, T, width]."""
    noise = torch.from_numpy(how.temperature * random.standard_normal(drafts.shape, np.float32)).to(drafts)
    valid = torch.ones_like(noise[..., 0], dtype=torch.bool) if valid is None else valid
    levels = [
        how.strength,
        *(level for level in LEVELS if level < how.strength - 0.05 or level == 0 < how.strength),
    ]
    x = network.standard(drafts).lerp(noise, how.strength)
    silence = text.blanked(torch.ones_like(valid[:, 0]))[:]
    spoken = bool(text.sentence.any())
    with fast_products():
        for level, lower in pairwise(levels):
            if hints:
                x = hints.latents.lerp(noise, level).where(hints.settled[..., None], x)
            velocity = _velocity(network, x, level, valid, silence, hints)
            if spoken and level > PIVOT:
                velocity = velocity.lerp(_velocity(network, x, level, valid, text, hints), how.guidance)
            x = x - (level - lower) * velocity
    return network.restored(hints.latents.where(hints.settled[..., None], x) if hints else x)


def _velocity(
    network: FlowNetwork, x: Tensor, level: float, valid: Tensor, text: Text, hints: Hints | None
) -> Tensor:
    """Over overlapping windows, each trusted most in its middle."""
    rows, tokens = valid.shape
    if tokens <= MOST_TOKENS + 3:
        return network(x, x.new_full([rows], level), valid, text, hints)
    count = -(-(tokens - MOST_TOKENS) // STRIDE) + 1
    own = torch.arange(MOST_TOKENS, device=x.device)
    windows = torch.linspace(0, tokens - MOST_TOKENS, count, device=x.device).long()[:, None] + own

    def cut(values: Tensor) -> Tensor:
        return values[:, windows].flatten(0, 1)

    parts = hints and replace(hints, **{name: cut(values) for name, values in vars(hints).items()})
    each = _velocity(
        network, cut(x), level, cut(valid), text[torch.arange(rows).repeat_interleave(count)], parts
    )
    weights = (torch.minimum(own, own.flip(0)) + 0.5).square().repeat(count)[:, None]
    total = torch.zeros_like(x).index_add(
        1, windows.flatten(), each.reshape(rows, len(weights), -1) * weights
    )
    return total / torch.zeros_like(x[0]).index_add(0, windows.flatten(), weights.expand(-1, x.shape[2]))
