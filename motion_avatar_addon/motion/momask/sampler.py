"""Drawing codes from MoMask's two transformers, in either configuration."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ..text import Text

Noise = Callable[[Tensor], Tensor]  # standard Gumbel noise of a tensor's shape


@dataclass(frozen=True)
class Sampling:
    """The defaults are the published ones."""

    iterations: int = 10
    guidance: float = 4.0
    residual_guidance: float = 5.0
    temperature: float = 1.0
    top_share: float = 0.1  # of the classes can be drawn
    confidence_noise: float = 0.0  # without it the surest tokens, those of standing still, are kept first
    expected_residuals: bool = False  # take each residual level's mean code instead of drawing one


def seeded_noise(seed: int) -> Noise:
    """Drawn on the CPU, so that a seed means the same on every device."""
    generator = torch.Generator().manual_seed(seed % 2**63)

    def gumbel(like: Tensor) -> Tensor:
        uniform = torch.rand(like.shape, generator=generator).clamp(min=1e-20)
        return -(-uniform.log()).log().to(like.device)

    return gumbel


def guided_logits(model: Any, tokens: Tensor, valid: Tensor, text: Text, scale: float) -> Tensor:
    """Classifier-free guidance, with both passes in one batch."""
    if scale == 1:
        return model(tokens, valid, text).float()
    rows = torch.arange(2 * len(tokens), device=tokens.device)
    twice = rows % len(tokens)
    logits = model(tokens[twice], valid[twice], text[twice].blanked(rows >= len(tokens)))
    conditional, unconditional = logits.float().chunk(2)
    return unconditional + scale * (conditional - unconditional)


def fill_masked(
    model: Any, ids: Tensor, valid: Tensor, text: Text, sampling: Sampling, noise: Noise
) -> Tensor:
    """Replace every `model.mask_id` in ids [B, T] with a code. The other tokens stay."""
    masked = (ids == model.mask_id) & valid
    count = masked.sum(1, keepdim=True)
    scores = torch.where(masked, 0.0, math.inf)
    for done in torch.linspace(0, 1, sampling.iterations):  # float32, as the published schedule rounds in it
        again = (count * torch.cos(done * math.pi / 2)).round().clamp(min=1)
        masked = masked & (scores.argsort(dim=1, stable=True).argsort(dim=1) < again)
        ids = ids.masked_fill(masked, model.mask_id)
        logits = guided_logits(model, ids, valid, text, sampling.guidance)
        drawn = _draw(logits, sampling, noise)
        ids = drawn.where(masked, ids)
        scores = logits.log_softmax(-1).gather(-1, drawn[..., None])[..., 0]
        if sampling.confidence_noise:
            scores += sampling.confidence_noise * (1 - float(done)) * noise(scores)
        scores = scores.masked_fill(~masked, math.inf)
    return ids


def add_residuals(
    model: Any, codes: Tensor, valid: Tensor, text: Text, sampling: Sampling, noise: Noise
) -> Tensor:
    """The first levels' codes [B, T, n] to shares [B, T, levels, classes]: how much of each a token holds."""
    shares = one_hot(codes.masked_fill(~valid[..., None], model.classes - 1), model.classes).float()
    for _ in range(codes.shape[2], model.levels):
        logits = guided_logits(model, shares, valid, text, sampling.residual_guidance)
        if sampling.expected_residuals:
            level = logits.softmax(-1)
        else:
            level = one_hot(_draw(logits, sampling, noise), model.classes).float()
        shares = torch.cat([shares, level[:, :, None]], 2)
    return shares


def _draw(logits: Tensor, sampling: Sampling, noise: Noise) -> Tensor:
    least = logits.topk(math.ceil(sampling.top_share * logits.shape[-1])).values[..., -1:]
    return (logits.masked_fill(logits < least, -math.inf) / sampling.temperature + noise(logits)).argmax(-1)
