"""Batches of the autoencoder's latents with their words, which every generator learns from."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...core.arrays import Bools, Ints
from ...motion.animal.features import ANIMAL_PLANS
from ...motion.momask.autoencoder import Autoencoder
from ...motion.momask.quantiser import FRAMES_PER_TOKEN
from ...motion.text import TEXT_WIDTH, Text, encode_text
from ...runtime.device import device
from .corpus import Corpus
from .examples import Examples

BATCH = 64
GROUPS = 3  # a batch runs as this many groups of like length, to save padding
WORD_DROPOUT = 0.08
NAMELESS, BODY_NOISE = 0.15, 0.07


@dataclass(frozen=True)
class Batch:
    latents: Tensor  # [B, T, width]
    valid: Tensor  # [B, T]
    text: Text
    members: Ints  # which of the rows that were asked for
    starts: Ints  # in the corpus's frames
    mirrored: Bools


class Tokens:
    """The examples as latents and text states."""

    def __init__(self, corpus: Corpus, examples: Examples, autoencoder: Autoencoder) -> None:
        self.corpus, self.examples, self.autoencoder = corpus, examples, autoencoder
        self.text = encode_text(examples.texts)
        self.anywhere = np.flatnonzero(corpus.unbroken(20 * FRAMES_PER_TOKEN))
        runs = pairwise([0, *(np.flatnonzero(corpus.breaks) + 1)])
        sides = 1 + int(examples.mirrored.any())
        self.latents = torch.cat([_encode(corpus, autoencoder, *run, sides) for run in runs], 1)

    def batches(
        self, random: np.random.Generator, rows: Ints, blank: Bools, roaming: Bools, among: Ints
    ) -> list[Batch]:
        """These examples, some `blank` of text. Those `roaming` give way to windows that start `among`."""
        starts, frames = self.examples.starts[rows], self.examples.frames[rows]
        roaming = roaming & (len(among) > 0)
        starts[roaming] = random.choice(among, roaming.sum())
        frames[roaming] = random.integers(10, 21, roaming.sum()) * FRAMES_PER_TOKEN
        trims = random.integers(0, FRAMES_PER_TOKEN + frames // 16, (2, len(rows)))
        starts, lengths = starts + trims[0], ((frames - trims[0] - trims[1] // 2) // FRAMES_PER_TOKEN).clip(2)
        groups = np.array_split(np.argsort(lengths, kind="stable"), GROUPS)
        return [self._batch(own, rows[own], starts[own], lengths[own], blank[own]) for own in groups]

    def _batch(self, members: Ints, rows: Ints, starts: Ints, lengths: Ints, blank: Bools) -> Batch:
        time, mirrored = np.arange(lengths.max()), self.examples.mirrored[rows]
        frames = (starts[:, None] + FRAMES_PER_TOKEN * time).clip(max=self.latents.shape[1] - 1)
        latents = self.latents[mirrored[:, None].astype(int), frames].float()
        text = self.text[self.examples.captions[rows]]
        kept = torch.rand_like(text.present, dtype=torch.float32) > WORD_DROPOUT
        body = self.corpus.bodies_at(starts)
        text = Text(text.states, text.present & kept, None if body is None else _blurred(body)).blanked(
            torch.from_numpy(blank).to(device())
        )
        valid = torch.from_numpy(time < lengths[:, None]).to(device())
        return Batch(latents, valid, text, members, starts, mirrored)


def _blurred(body: Tensor) -> Tensor:
    """An artist's animal has proportions of its own, and its species may not be known."""
    plan, proportions, species = body.tensor_split([len(ANIMAL_PLANS), -TEXT_WIDTH], 1)
    named = torch.rand_like(species[:, :1]) > NAMELESS
    return torch.cat([plan, proportions + BODY_NOISE * torch.randn_like(proportions), species * named], 1)


@torch.no_grad()
def _encode(corpus: Corpus, autoencoder: Autoencoder, start: int, stop: int, sides: int) -> Tensor:
    """[sides, frames, width]: the latent of the token that starts at each frame, plain and then mirrored."""
    span = -(-(stop - start) // FRAMES_PER_TOKEN) * FRAMES_PER_TOKEN
    phases = corpus.features[
        (start + np.arange(FRAMES_PER_TOKEN)[:, None] + np.arange(span)).clip(max=stop - 1)
    ]
    features = torch.from_numpy(np.concatenate([phases, corpus.layout.mirrored(phases)][:sides]))
    latents = autoencoder.encode(features.to(device()).float(), corpus.bodies_at(np.array([start])))
    return latents.unflatten(0, (sides, -1)).transpose(1, 2).flatten(1, 2)[:, : stop - start].half()


class Groups(nn.Module):
    """Runs a batch's groups in one call, so that mixed precision casts the weights once.

    `errors(model, group)` gives the errors of the tokens that count, and which those are [B, T].
    """

    def __init__(self, model: nn.Module, errors: Callable[[Any, Batch], tuple[Tensor, Tensor]]) -> None:
        super().__init__()
        self.model, self.errors = model, errors

    def forward(self, groups: list[Batch]) -> dict[str, Tensor]:
        total, weight = [], []
        for group in groups:
            errors, counted = self.errors(self.model, group)
            # Long clips would swamp short ones.
            weights = (counted / group.valid.sum(1, keepdim=True).sqrt())[counted]
            total.append((errors * weights).sum())
            weight.append(weights.sum())
        return {"error": torch.stack(total).sum() / torch.stack(weight).sum()}
