"""The network that says which phrase each token of a motion shows, and which limb does it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d

from ...core.arrays import Floats
from ..editing import rate_columns, size
from ..layout import FPS, Layout
from ..momask.autoencoder import Block
from .phrases import LIMB_SIDES

SURROUNDINGS = 21  # tokens whose mean the later blocks are told
BRIEF = 2 * FPS  # frames. A loop that is shorter is read several times over
CLOSED = 0.06  # between a loop's ends, in the units of `size`, besides what it moves in a frame or two


@dataclass(frozen=True)
class DescriberConfig:
    phrases: list[str]
    body_plans: int = 0
    code_width: int = 32
    width: int = 192
    blocks: int = 6


class Describer(nn.Module):
    """It is convolutional, so that it reads any length and learns from whole captions when things happen."""

    def __init__(self, config: DescriberConfig) -> None:
        super().__init__()
        self.config = config
        self.read = nn.Linear(config.code_width + config.body_plans, config.width)
        self.blocks = nn.ModuleList(Block(config.width) for _ in range(config.blocks))
        self.surroundings = nn.Sequential(nn.LayerNorm(config.width), nn.Linear(config.width, config.width))
        self.norm = nn.LayerNorm(config.width)
        self.write = nn.Linear(config.width, len(config.phrases) + len(LIMB_SIDES))

    def forward(self, latents: Tensor, valid: Tensor, body: Tensor | None) -> tuple[Tensor, Tensor]:
        """Logits [B, T, phrases] and [B, T, sides]. `valid` [B, T] is false on the padding at the end."""
        if body is not None:
            plans = body[:, None, : self.config.body_plans]
            latents = torch.cat([latents, plans.expand(-1, latents.shape[1], -1)], -1)
        mask = valid[..., None].float()
        x = self.read(latents) * mask
        for depth, block in enumerate(self.blocks):
            if depth == len(self.blocks) // 2:
                x = x + self.surroundings(_nearby(x) / _nearby(mask).clamp(1e-3)) * mask
            x = block(x) * mask
        logits = self.write(self.norm(x)).float()
        return logits[..., : -len(LIMB_SIDES)], logits[..., -len(LIMB_SIDES) :]


def _nearby(x: Tensor) -> Tensor:
    return avg_pool1d(x.transpose(1, 2), SURROUNDINGS, 1, SURROUNDINGS // 2).transpose(1, 2)


def unrolled(layout: Layout, features: Floats) -> Floats:
    """A brief loop, or a single pose, repeated until it is long enough to read."""
    if len(features) >= BRIEF:
        return features
    gaps = size(layout, (np.roll(features, -1, 0) - features) * ~rate_columns(layout))
    usual = np.median(gaps)
    if gaps[-1] > CLOSED + 2 * usual:
        return features
    cycle = features[:-1] if gaps[-1] < usual / 2 else features
    return np.tile(cycle, (BRIEF // len(cycle) + 1, 1))
