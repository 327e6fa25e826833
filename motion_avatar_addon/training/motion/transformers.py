"""Training MoMask's masked transformer, residual transformer and length estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ...core.arrays import Bools, Ints
from ...motion.animal.features import ANIMAL_PLANS
from ...motion.momask.autoencoder import Autoencoder
from ...motion.momask.length import MOST_TOKENS, LengthEstimator
from ...motion.momask.quantiser import FRAMES_PER_TOKEN
from ...motion.momask.small import DRAWN_LEVELS, MaskedTransformer, ResidualTransformer
from ...motion.text import TEXT_WIDTH, Text, encode_text
from ...runtime.device import device
from ..loop import Schedule, fit
from .corpus import Corpus
from .examples import Examples

BATCH = 64
GROUPS = 3  # a batch runs as this many groups of like length, to save padding
UNCAPTIONED = 0.12  # of a batch: it trains the unconditional pass, and the joins between steps
WORD_DROPOUT = 0.08
WRONG_TOKENS = 0.06  # of the visible ones, as the sampler makes mistakes too
NAMELESS, BODY_NOISE = 0.15, 0.07
LEVEL_ODDS = (0.48, 0.32, 0.09, 0.06, 0.05)  # of each residual level: the lower hold more of the motion


@dataclass(frozen=True)
class Batch:
    codes: Tensor  # [B, T, levels]
    valid: Tensor  # [B, T]
    text: Text


class Tokens:
    """The examples as codes and text states."""

    def __init__(self, corpus: Corpus, examples: Examples, autoencoder: Autoencoder) -> None:
        self.corpus, self.examples = corpus, examples
        self.codebooks = autoencoder.quantiser.codebooks
        self.text = encode_text(examples.texts)
        self.anywhere = np.flatnonzero(corpus.unbroken(20 * FRAMES_PER_TOKEN))
        runs = pairwise([0, *(np.flatnonzero(corpus.breaks) + 1)])
        sides = 1 + int(examples.mirrored.any())
        self.codes = torch.cat(
            [_tokenise(corpus, autoencoder, start, stop, sides) for start, stop in runs], 1
        )

    def losses(self, groups: nn.Module, random: np.random.Generator) -> dict[str, Tensor]:
        return groups(self.draw(random))

    def draw(self, random: np.random.Generator) -> list[Batch]:
        rows = self.examples.draw(random, BATCH)
        starts, frames = self.examples.starts[rows], self.examples.frames[rows]
        blank = random.random(BATCH) < UNCAPTIONED
        roaming = blank & (random.random(BATCH) < 0.5) & (len(self.anywhere) > 0)
        starts[roaming] = random.choice(self.anywhere, roaming.sum())
        frames[roaming] = random.integers(10, 21, roaming.sum()) * FRAMES_PER_TOKEN
        trims = random.integers(0, FRAMES_PER_TOKEN + frames // 16, (2, BATCH))
        starts, lengths = starts + trims[0], ((frames - trims[0] - trims[1] // 2) // FRAMES_PER_TOKEN).clip(2)
        groups = np.array_split(np.argsort(lengths, kind="stable"), GROUPS)
        return [self._batch(rows[group], starts[group], lengths[group], blank[group]) for group in groups]

    def _batch(self, rows: Ints, starts: Ints, lengths: Ints, blank: Bools) -> Batch:
        time = np.arange(lengths.max())
        frames = (starts[:, None] + FRAMES_PER_TOKEN * time).clip(max=self.codes.shape[1] - 1)
        codes = self.codes[self.examples.mirrored[rows, None].astype(int), frames].long()
        text = self.text[self.examples.captions[rows]]
        kept = torch.rand_like(text.present, dtype=torch.float32) > WORD_DROPOUT
        body = self.corpus.bodies_at(starts)
        text = Text(text.states, text.present & kept, None if body is None else _blurred(body)).blanked(
            torch.from_numpy(blank).to(device())
        )
        return Batch(codes, torch.from_numpy(time < lengths[:, None]).to(device()), text)


def _blurred(body: Tensor) -> Tensor:
    """An artist's animal has proportions of its own, and its species may not be known."""
    plan, proportions, species = body.tensor_split([len(ANIMAL_PLANS), -TEXT_WIDTH], 1)
    named = torch.rand_like(species[:, :1]) > NAMELESS
    return torch.cat([plan, proportions + BODY_NOISE * torch.randn_like(proportions), species * named], 1)


@torch.no_grad()
def _tokenise(corpus: Corpus, autoencoder: Autoencoder, start: int, stop: int, sides: int) -> Tensor:
    """[sides, frames, levels]: the codes of the token that starts at each frame, plain and then mirrored."""
    span = -(-(stop - start) // FRAMES_PER_TOKEN) * FRAMES_PER_TOKEN
    phases = corpus.features[
        (start + np.arange(FRAMES_PER_TOKEN)[:, None] + np.arange(span)).clip(max=stop - 1)
    ]
    features = (
        torch.from_numpy(np.concatenate([phases, corpus.layout.mirrored(phases)][:sides]))
        .to(device())
        .float()
    )
    codes = autoencoder.quantiser.encode(autoencoder.encode(features, corpus.bodies_at(np.array([start]))))
    return codes.unflatten(0, (sides, -1)).transpose(1, 2).flatten(1, 2)[:, : stop - start].short()


class Groups(nn.Module):
    """Runs a batch's groups in one call, so that mixed precision casts the weights once."""

    def __init__(self, model: nn.Module, errors: Callable[[nn.Module, Batch], tuple[Tensor, Tensor]]) -> None:
        super().__init__()
        self.model, self.errors = model, errors

    def forward(self, groups: list[Batch]) -> dict[str, Tensor]:
        total, weight = [], []
        for group in groups:
            errors, counted = self.errors(self.model, group)
            weights = (counted / group.valid.sum(1, keepdim=True).sqrt())[
                counted
            ]  # long clips would swamp short
            total.append((errors * weights).sum())
            weight.append(weights.sum())
        return {"cross entropy": torch.stack(total).sum() / torch.stack(weight).sum()}


def hidden_tokens(batch: Batch) -> Tensor:
    """Hide tokens as the sampler will: anywhere, after a known start, or in a gap between known ends."""
    ids, valid = batch.codes[..., 0], batch.valid
    kind, share, first, last = torch.rand(4, len(ids), 1, device=ids.device)
    time, length = torch.arange(ids.shape[1], device=ids.device), valid.sum(1, keepdim=True)
    has_text = batch.text.sentence.any(-1, keepdim=True)
    gap = kind < torch.where(has_text, 0.05, 0.5)
    begin = torch.where(
        gap, first * (length - 4).clamp(min=0), first * length.clamp(max=14) / 2 * (kind > 0.7)
    ).long()
    open_ = valid & (time >= begin) & (~gap | (time < begin + 2 + last * 6))
    count = (open_.sum(1, keepdim=True) * torch.cos(share * torch.pi / 2)).ceil().clamp(min=1)
    order = torch.rand(ids.shape, device=ids.device).masked_fill(~open_, 2).argsort(1).argsort(1)
    return order < count


def masked_errors(model: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    assert isinstance(model, MaskedTransformer)
    ids, valid, hidden = batch.codes[..., 0], batch.valid, hidden_tokens(batch)
    wrong = torch.rand(ids.shape, device=ids.device) < WRONG_TOKENS
    shown = ids.where(~wrong, torch.randint_like(ids, model.mask_id)).masked_fill(hidden, model.mask_id)
    return cross_entropy(model(shown, valid, batch.text)[hidden], ids[hidden], reduction="none"), hidden


def residual_errors(model: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    assert isinstance(model, ResidualTransformer)
    level = 1 + int(torch.multinomial(torch.tensor(LEVEL_ODDS), 1))
    hidden = hidden_tokens(batch) if level < DRAWN_LEVELS else batch.valid
    codes = batch.codes[..., : level + 1].clone()
    codes[..., level].masked_fill_(hidden, model.classes)
    logits = model.complete(codes, batch.valid, batch.text)
    return cross_entropy(logits[hidden], batch.codes[..., level][hidden], reduction="none"), hidden


def train_masked(
    model: MaskedTransformer, tokens: Tokens, steps: int, vigour: float, checkpoint: Path
) -> None:
    fit(
        Groups(model, masked_errors),
        tokens.losses,
        Schedule(steps, 1.5e-3 * vigour, 0.1, muon="layers"),
        checkpoint,
    )


def train_residual(
    model: ResidualTransformer, tokens: Tokens, steps: int, vigour: float, checkpoint: Path
) -> None:
    fit(
        Groups(model, residual_errors),
        tokens.losses,
        Schedule(steps, 2e-3 * vigour, 0.05, muon="layers"),
        checkpoint,
    )


def train_length(model: LengthEstimator, tokens: Tokens, steps: int, checkpoint: Path) -> None:
    examples = tokens.examples
    classes = torch.arange(MOST_TOKENS + 1, device=device())

    def losses(run: nn.Module, random: np.random.Generator) -> dict[str, Tensor]:
        rows = examples.draw(random, 256)
        lengths = torch.from_numpy(examples.frames[rows] / FRAMES_PER_TOKEN).to(classes.device, torch.float32)
        near = (-((classes - lengths[:, None]) ** 2) / 4).softmax(-1)
        return {
            "cross entropy": cross_entropy(run(tokens.text.sentence[examples.captions[rows]].float()), near)
        }

    fit(model, losses, Schedule(steps, weight_decay=0.1), checkpoint)
