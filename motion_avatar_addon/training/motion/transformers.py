"""Training MoMask's masked transformer, residual transformer and length estimator."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ...motion.momask.length import MOST_TOKENS, LengthEstimator
from ...motion.momask.quantiser import FRAMES_PER_TOKEN, ResidualQuantiser
from ...motion.momask.small import DRAWN_LEVELS, MaskedTransformer, ResidualTransformer
from ...runtime.device import device
from ..loop import Schedule, fit
from .batches import BATCH, Batch, Groups, Tokens

UNCAPTIONED = 0.12  # of a batch: it trains the unconditional pass, and the joins between steps
WRONG_TOKENS = 0.06  # of the visible ones, as the sampler makes mistakes too
LEVEL_ODDS = (0.48, 0.32, 0.09, 0.06, 0.05)  # of each residual level: the lower hold more of the motion


def hidden_tokens(batch: Batch) -> Tensor:
    """Hide tokens as the sampler will: anywhere, after a known start, or in a gap between known ends."""
    valid = batch.valid
    kind, share, first, last = torch.rand(4, len(valid), 1, device=valid.device)
    time, length = torch.arange(valid.shape[1], device=valid.device), valid.sum(1, keepdim=True)
    has_text = batch.text.sentence.any(-1, keepdim=True)
    gap = kind < torch.where(has_text, 0.05, 0.5)
    begin = torch.where(
        gap, first * (length - 4).clamp(min=0), first * length.clamp(max=14) / 2 * (kind > 0.7)
    ).long()
    open_ = valid & (time >= begin) & (~gap | (time < begin + 2 + last * 6))
    count = (open_.sum(1, keepdim=True) * torch.cos(share * torch.pi / 2)).ceil().clamp(min=1)
    order = torch.rand(valid.shape, device=valid.device).masked_fill(~open_, 2).argsort(1).argsort(1)
    return order < count


def masked_errors(
    quantiser: ResidualQuantiser, model: MaskedTransformer, batch: Batch
) -> tuple[Tensor, Tensor]:
    ids, valid, hidden = quantiser.encode(batch.latents)[..., 0], batch.valid, hidden_tokens(batch)
    wrong = torch.rand(ids.shape, device=ids.device) < WRONG_TOKENS
    shown = ids.where(~wrong, torch.randint_like(ids, model.mask_id)).masked_fill(hidden, model.mask_id)
    return cross_entropy(model(shown, valid, batch.text)[hidden], ids[hidden], reduction="none"), hidden


def residual_errors(
    quantiser: ResidualQuantiser, model: ResidualTransformer, batch: Batch
) -> tuple[Tensor, Tensor]:
    level = 1 + int(torch.multinomial(torch.tensor(LEVEL_ODDS), 1))
    hidden = hidden_tokens(batch) if level < DRAWN_LEVELS else batch.valid
    codes = quantiser.encode(batch.latents)[..., : level + 1]
    wanted = codes[..., level][hidden]
    codes[..., level].masked_fill_(hidden, model.classes)
    return cross_entropy(
        model.complete(codes, batch.valid, batch.text)[hidden], wanted, reduction="none"
    ), hidden


def train_masked(
    model: MaskedTransformer, tokens: Tokens, steps: int, vigour: float, checkpoint: Path
) -> None:
    _train(model, masked_errors, tokens, Schedule(steps, 1.5e-3 * vigour, 0.1, muon="layers"), checkpoint)


def train_residual(
    model: ResidualTransformer, tokens: Tokens, steps: int, vigour: float, checkpoint: Path
) -> None:
    _train(model, residual_errors, tokens, Schedule(steps, 2e-3 * vigour, 0.05, muon="layers"), checkpoint)


def _train(
    model: nn.Module, errors: Callable[..., Any], tokens: Tokens, schedule: Schedule, checkpoint: Path
) -> None:
    examples = tokens.examples.without(~tokens.corpus.training[tokens.examples.starts])

    def losses(groups: nn.Module, random: np.random.Generator) -> dict[str, Tensor]:
        blank, roaming = random.random((2, BATCH)) < [[UNCAPTIONED], [0.5]]
        return groups(
            tokens.batches(random, examples.draw(random, BATCH), blank, blank & roaming, tokens.anywhere)
        )

    fit(Groups(model, partial(errors, tokens.autoencoder.quantiser)), losses, schedule, checkpoint)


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
