"""A contrastive model of text and motion, in whose space generated motion is scored."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize
from torch.nn.utils.rnn import pad_sequence

from ...core.arrays import Floats
from ...motion.momask.autoencoder import Block
from ...motion.momask.quantiser import FRAMES_PER_TOKEN
from ...motion.text import TEXT_WIDTH, Text, encode_text
from ...runtime.device import device
from ..loop import Schedule, fit
from .corpus import Corpus
from .examples import Examples

WIDTH = 192
BATCH = 96
TEMPERATURE = 0.08


class Tower(nn.Module):
    """A sequence of vectors to one of length 1: convolutions, then pooling that keeps early from late."""

    def __init__(self, inputs: int, blocks: int) -> None:
        super().__init__()
        self.read = nn.Linear(inputs, WIDTH)
        self.blocks = nn.ModuleList(Block(WIDTH) for _ in range(blocks))
        self.norm = nn.LayerNorm(WIDTH)
        self.out = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(3 * WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, 128)
        )

    def forward(self, sequence: Tensor, valid: Tensor) -> Tensor:
        valid = valid[..., None]
        x = self.read(sequence)
        for block in self.blocks:
            x = block(x * valid)
        x = self.norm(x) * valid
        count = valid.sum(1)
        lateness = 2 * valid.cumsum(1) / count[:, None] - 1
        pooled = torch.cat([x.sum(1) / count, (x * lateness).sum(1) / count, x.amax(1) / 2], -1)
        return normalize(self.out(pooled).float(), dim=-1)


class Evaluator(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("std", torch.ones(features))
        self.motion = Tower(FRAMES_PER_TOKEN * features, 4)
        self.text = Tower(TEXT_WIDTH, 2)

    def embed_motion(self, motions: Sequence[Floats]) -> Tensor:
        whole = [
            torch.from_numpy(motion[: len(motion) - len(motion) % FRAMES_PER_TOKEN]) for motion in motions
        ]
        frames = (pad_sequence(whole, batch_first=True).to(self.mean) - self.mean) / self.std
        patches = frames.unflatten(1, (-1, FRAMES_PER_TOKEN)).flatten(2)
        lengths = torch.tensor([len(motion) // FRAMES_PER_TOKEN for motion in motions])
        return self.motion(patches, (torch.arange(patches.shape[1]) < lengths[:, None]).to(patches.device))

    def embed_text(self, text: Text) -> Tensor:
        return self.text(text.states, text.present)

    def forward(self, motions: Sequence[Floats], text: Text) -> dict[str, Tensor]:
        logits = (self.embed_motion(motions)[:, None] * self.embed_text(text)).sum(-1) / TEMPERATURE
        pairs = torch.arange(len(logits), device=logits.device)
        return {"contrastive": (cross_entropy(logits, pairs) + cross_entropy(logits.T, pairs)) / 2}


def train_evaluator(corpus: Corpus, examples: Examples, steps: int, checkpoint: Path) -> Evaluator:
    """It sees only captions of the training split, and nothing of the generator."""
    torch.manual_seed(0)
    layout = corpus.layout
    model = Evaluator(layout.width)
    text = encode_text(examples.texts)
    sample = corpus.features[np.flatnonzero(corpus.training)[::7]].astype(np.float32)
    sample = np.concatenate([sample, layout.mirrored(sample)])
    model.mean.copy_(torch.from_numpy(sample.mean(0)))
    for columns in layout.columns.values():
        model.std[columns] = float(sample[:, columns].std(0).mean())

    def losses(run: nn.Module, random: np.random.Generator) -> dict[str, Tensor]:
        rows = examples.draw(random, BATCH)
        motions = []
        for start, frames, mirrored in zip(
            examples.starts[rows], examples.frames[rows], examples.mirrored[rows], strict=True
        ):
            early, late = random.integers(0, frames // 8, 2)
            motion = corpus.features[start + early : start + frames - late]
            motions.append(layout.mirrored(motion) if mirrored else motion)
        return run(motions, text[examples.captions[rows]])

    fit(model.to(device()), losses, Schedule(steps, weight_decay=0.1, muon="blocks"), checkpoint)
    return model
