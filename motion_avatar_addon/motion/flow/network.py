"""The network: MoMask's transformer, reading noisy latents and a sketch of what is known."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool1d

from ..layout import Layout
from ..momask.autoencoder import Autoencoder, with_neighbours
from ..momask.quantiser import FRAMES_PER_TOKEN
from ..text import Text
from ..transformer import Transformer, TransformerConfig
from .known import FLAGS, Known, sketch

PIVOT = 0.25  # MotionMix's: below this noise level the words are not read
WAVES = 12  # that describe the noise level


@dataclass(frozen=True)
class FlowConfig(TransformerConfig):
    features: int = 0
    latent: int = 32


@dataclass(frozen=True)
class Hints:
    """What is known, by token. It does not change while a motion is drawn."""

    states: Tensor  # [B, T, width]
    latents: Tensor  # [B, T, latent], of the sketch
    settled: Tensor  # [B, T]: this token and its neighbours are wholly known

    def __getitem__(self, rows: Any) -> "Hints":
        return Hints(self.states[rows], self.latents[rows], self.settled[rows])


class FlowNetwork(nn.Module):
    """Works on latents of variance 1. At noise level t they are (1 - t) * clean + t * noise."""

    centre: Tensor
    spread: Tensor

    def __init__(self, config: FlowConfig) -> None:
        super().__init__()
        self.config = config
        width, latent = config.width, config.latent
        self.register_buffer("centre", torch.zeros(latent))
        self.register_buffer("spread", torch.ones(1))
        self.read = nn.Linear(3 * latent, width)
        self.level = nn.Sequential(nn.Linear(2 * WAVES, width), nn.GELU(), nn.Linear(width, width))
        self.read_sketch = nn.Linear(FRAMES_PER_TOKEN * config.features, width, bias=False)
        self.read_known = nn.Linear(3 * latent + FRAMES_PER_TOKEN * FLAGS, width)
        self.read_columns = nn.Linear(config.features, width, bias=False)
        self.transformer = Transformer(config)
        self.write = nn.Linear(width, 3 * latent)
        for layer in (self.read_sketch, self.read_columns, self.write):
            nn.init.zeros_(layer.weight)
        nn.init.zeros_(self.write.bias)

    def standard(self, latents: Tensor) -> Tensor:
        return (latents - self.centre) / self.spread

    def restored(self, latents: Tensor) -> Tensor:
        return latents * self.spread + self.centre

    def hints(self, known: Known, layout: Layout, autoencoder: Autoencoder, body: Tensor | None) -> Hints:
        with torch.no_grad():
            features, flags = sketch(known, layout, autoencoder.mean)
            latents = self.standard(autoencoder.encode(features, body))
        flags = flags.unflatten(1, (-1, FRAMES_PER_TOKEN)).flatten(2)
        states = self.read_sketch(autoencoder.patches(features) / 4)
        states = states + self.read_known(torch.cat([with_neighbours(latents), flags], -1))
        states = states + self.read_columns(known.columns.float() / 4)[:, None]
        open_ = (~known.frames).unflatten(1, (-1, FRAMES_PER_TOKEN)).any(-1).float()
        return Hints(states.float(), latents, max_pool1d(open_[:, None], 3, 1, 1)[:, 0] == 0)

    def forward(self, noisy: Tensor, level: Tensor, valid: Tensor, text: Text, hints: Hints | None) -> Tensor:
        """The velocity, noise - clean, for `noisy` [B, T, latent] at `level` [B]."""
        level = level[:, None, None]
        size = (level.square() + (1 - level).square()).sqrt()
        angles = level * 1.4 ** torch.arange(WAVES, device=level.device)
        x = self.read(with_neighbours(noisy / size * valid[..., None]))
        x = x + self.level(torch.cat([angles.sin(), angles.cos()], -1))
        hidden = self.transformer(x if hints is None else x + hints.states, valid, text)
        own, of_noisy, of_sketch = self.write(hidden).float().chunk(3, -1)
        # The network corrects the best linear guess, and may do so by scaling what it was given.
        velocity = (2 * level - 1) / size.square() * noisy + own + of_noisy * noisy
        return velocity if hints is None else velocity + of_sketch * hints.latents
