"""Our residual VQ-VAE. Every layer runs at the token rate, which is what makes it cheap on a CPU."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from .quantiser import FRAMES_PER_TOKEN, ResidualQuantiser


@dataclass(frozen=True)
class AutoencoderConfig:
    features: int
    width: int = 320
    encoder_blocks: int = 2
    decoder_blocks: int = 4
    levels: int = 6
    codes: int = 512
    code_width: int = 32
    body_plans: int = 0  # told apart by a body's first numbers, so that each has all the codes to itself


class Block(nn.Module):
    """A residual convolution over three neighbouring tokens."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Linear(3 * width, width)
        self.out = nn.Linear(width, width)
        nn.init.zeros_(self.out.weight)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.out(gelu(self.mix(with_neighbours(self.norm(x)))))


class Autoencoder(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, config: AutoencoderConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("mean", torch.zeros(config.features))
        self.register_buffer("scale", torch.ones(config.features))
        self.read = nn.Linear(FRAMES_PER_TOKEN * config.features, config.width)
        self.encoder_blocks = nn.Sequential(*(Block(config.width) for _ in range(config.encoder_blocks)))
        self.narrow = nn.Linear(config.width, config.code_width)
        self.quantiser = ResidualQuantiser(config.levels, config.codes, config.code_width)
        self.widen = nn.Linear(config.code_width, config.width)
        self.decoder_blocks = nn.Sequential(*(Block(config.width) for _ in range(config.decoder_blocks)))
        self.write = nn.Linear(config.width, 2 * FRAMES_PER_TOKEN * config.features)
        if config.body_plans:
            self.plans = nn.Parameter(0.5 * torch.randn(2, config.body_plans, config.width))

    def encode(self, features: Tensor, body: Tensor | None = None) -> Tensor:
        """[B, frames, features] to unquantised latents [B, frames / 4, code_width]."""
        x = self._told(self.read(self.patches(features)), body, 0)
        return self.narrow(self.encoder_blocks(x)).float()

    def patches(self, features: Tensor) -> Tensor:
        return ((features - self.mean) / self.scale).unflatten(1, (-1, FRAMES_PER_TOKEN)).flatten(2)

    def decode(self, latents: Tensor, body: Tensor | None = None) -> Tensor:
        """Each token writes its own frames and two on either side; cross-fading them hides the token grid."""
        spans = self.write(self.decoder_blocks(self._told(self.widen(latents), body, 1)))
        spans = spans.unflatten(2, (4, 2, -1))
        before, early, late, after = spans.unbind(2)
        fade = torch.tensor([[0.375], [0.125]], device=spans.device, dtype=spans.dtype)
        early = early.lerp(_previous(after, edge=early), fade)
        late = late.lerp(_next(before, edge=late), fade.flip(0))
        return torch.cat([early, late], 2).flatten(1, 2) * self.scale + self.mean

    def _told(self, x: Tensor, body: Tensor | None, half: int) -> Tensor:
        return x if body is None else x + (body[:, : self.config.body_plans] @ self.plans[half])[:, None]


def with_neighbours(x: Tensor) -> Tensor:
    return torch.cat([_previous(x), x, _next(x)], -1)


def _previous(x: Tensor, edge: Tensor | None = None) -> Tensor:
    return torch.cat([(x if edge is None else edge)[:, :1], x[:, :-1]], 1)


def _next(x: Tensor, edge: Tensor | None = None) -> Tensor:
    return torch.cat([x[:, 1:], (x if edge is None else edge)[:, -1:]], 1)
