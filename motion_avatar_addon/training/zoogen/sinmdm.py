"""SinMDM (Raab et al., ICLR 2024): a diffusion model that learns one clip.

It is a shallow U-Net over time with local attention. It sees a second or two, so it cannot replay the clip.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.arrays import Floats
from ..loop import Schedule, fit
from .multiply import SCALES, played
from .sources import Source
from .takes import MOST_FRAMES

DIFFUSION_STEPS = 1000
KNOWN = [0, 1, 2, -3, -2, -1]  # the frames that a gesture keeps


@dataclass(frozen=True)
class Config:
    """The paper's sizes are 256 channels, dropout 0.5, batches of 64 and 60,000 steps."""

    channels: int = 96
    heads: int = 4
    window: int = 3
    dropout: float = 0.1
    batch: int = 16
    crop: int = 64  # frames in a training example
    steps: int = 1500
    sampling_steps: int = 25
    samples: int = 12


class Residual(nn.Module):
    def __init__(self, inputs: int, config: Config) -> None:
        super().__init__()
        width = config.channels
        self.first = nn.Conv1d(inputs, width, 3, padding=1)
        self.level = nn.Linear(width, 2 * width)
        self.dropout = nn.Dropout(config.dropout)
        self.second = nn.Conv1d(width, width, 3, padding=1)
        self.skip = nn.Conv1d(inputs, width, 1) if inputs != width else nn.Identity()

    def forward(self, x: Tensor, level: Tensor) -> Tensor:
        scale, shift = self.level(level)[..., None].chunk(2, 1)
        hidden = _normed(self.first(functional.silu(_normed(x)))) * (1 + scale) + shift
        return self.skip(x) + self.second(self.dropout(functional.silu(hidden)))


class QnA(nn.Module):
    """Attention within a sliding window, by queries that are learnt and shared (Arar et al., CVPR 2022)."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads, self.window = config.heads, config.window
        self.scores = nn.Conv1d(config.channels, config.heads, 1)  # a fixed query times a linear key
        self.offsets = nn.Parameter(torch.zeros(config.heads, 1, config.window))
        self.values = nn.Conv1d(config.channels, config.channels, 1)
        self.out = nn.Conv1d(config.channels, config.channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(_normed(x), (self.window // 2,) * 2, mode="replicate")
        weights = (self.scores(padded).unfold(2, self.window, 1) + self.offsets).softmax(-1)  # [B, H, T, w]
        values = self.values(padded).unflatten(1, (self.heads, -1))  # [B, H, C / H, T + w - 1]
        mixed = [weights[:, :, None, :, k] * values[..., k : k + x.shape[2]] for k in range(self.window)]
        return x + self.out(torch.stack(mixed).sum(0).flatten(1, 2))


class Denoiser(nn.Module):
    """Noisy motion [B, n, T] and its diffusion step [B] to the clean motion."""

    def __init__(self, width: int, config: Config) -> None:
        super().__init__()
        channels = config.channels
        self.level = nn.Sequential(
            nn.Linear(channels, channels), nn.SiLU(), nn.Linear(channels, channels), nn.SiLU()
        )
        self.enter, self.leave = nn.Conv1d(width, channels, 3, padding=1), nn.Conv1d(channels, width, 1)
        self.down = nn.Conv1d(channels, channels, 3, stride=2, padding=1)
        self.blocks = nn.ModuleList(Residual(n * channels, config) for n in (1, 1, 1, 2))
        self.attentions = nn.ModuleList(QnA(config) for _ in self.blocks)

    def forward(self, noisy: Tensor, step: Tensor) -> Tensor:
        angles = step[:, None] * torch.logspace(0, -4, self.enter.out_channels // 2, device=step.device)
        level = self.level(torch.cat([angles.sin(), angles.cos()], 1))

        def stage(number: int, x: Tensor) -> Tensor:
            return self.attentions[number](self.blocks[number](x, level))

        fine = stage(0, self.enter(noisy))
        coarse = stage(2, stage(1, self.down(fine)))
        both = torch.cat([fine, coarse.repeat_interleave(2, 2)[..., : fine.shape[2]]], 1)
        return self.leave(functional.silu(stage(3, both)))


def variations(source: Source, checkpoint: Path, config: Config, seed: int) -> list[Floats]:
    """New motions from the clip, by a model that is trained on it unless `checkpoint` holds one."""
    frames = len(source.features) - 1
    example = played(source.features, source.cyclic, frames + config.crop, 1.0)
    moving, mean = np.ptp(example, axis=0) > 0.01 * SCALES, example.mean(0)
    scale = SCALES[moving] * ((example - mean) / SCALES)[:, moving].std()
    example = (example - mean)[:, moving] / scale
    model, ends = train(example, checkpoint, config, seed), None if source.deed.steady else example[:frames]
    random = np.random.default_rng(seed)
    results = np.tile(mean, (config.samples, MOST_FRAMES if source.deed.steady else frames, 1))
    for result in results:
        result[:, moving] += sample(model, len(result), random, config, ends) * scale
    return list(results)


def train(example: Floats, checkpoint: Path, config: Config, seed: int = 0) -> Denoiser:
    """A model of `example` [T, n], whose columns are centred and on one scale."""
    torch.manual_seed(seed)
    model = Denoiser(example.shape[1], config)
    crops = torch.tensor(example.T, dtype=torch.float32).unfold(1, min(config.crop, len(example)), 1)

    def losses(model: nn.Module, random: np.random.Generator) -> dict[str, Tensor]:
        device = next(model.parameters()).device
        clean = crops[:, random.integers(crops.shape[1], size=config.batch)].transpose(0, 1).to(device)
        step = torch.tensor(random.integers(1, DIFFUSION_STEPS + 1, config.batch), device=device)
        signal = _signal(step)[:, None, None]
        noisy = signal.sqrt() * clean + (1 - signal).sqrt() * torch.randn_like(clean)
        return {"clean": functional.mse_loss(model(noisy, step).float(), clean)}

    fit(model, losses, Schedule(config.steps, rate=2e-3, seed=seed), checkpoint)
    return model.cpu()


@torch.inference_mode()
def sample(
    model: Denoiser, frames: int, random: np.random.Generator, config: Config, ends: Floats | None
) -> Floats:
    """[frames, n], by ancestral sampling over evenly spaced steps. It starts and stops as `ends` does."""

    def noise() -> Tensor:
        return torch.tensor(random.standard_normal((1, model.leave.out_channels, frames), np.float32))

    steps = torch.linspace(DIFFUSION_STEPS, 0, config.sampling_steps + 1)
    motion = noise()
    for step, signal, cleaner in zip(steps, _signal(steps), _signal(steps[1:]), strict=False):
        clean, kept = model(motion, step[None]), signal / cleaner
        if ends is not None:
            clean[0, :, KNOWN] = torch.tensor(ends[KNOWN].T, dtype=clean.dtype)
        mean = cleaner.sqrt() * (1 - kept) * clean + kept.sqrt() * (1 - cleaner) * motion
        motion = mean / (1 - signal) + ((1 - kept) * (1 - cleaner) / (1 - signal)).sqrt() * noise()
    return motion[0].T.double().numpy()


def _signal(step: Tensor) -> Tensor:
    """The share of the variance that is still motion, on a cosine schedule."""
    return torch.cos(step / DIFFUSION_STEPS * torch.pi / 2).square().clamp(min=1e-6)


def _normed(x: Tensor) -> Tensor:
    """Each frame by itself: statistics over time would let the model see the whole clip."""
    return x * x.square().mean(1, keepdim=True).add(1e-5).rsqrt()
