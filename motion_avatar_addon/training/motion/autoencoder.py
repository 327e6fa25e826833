"""Training the residual VQ-VAE."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, smooth_l1_loss

from ...motion.animal.features import ANIMAL_PLANS
from ...motion.momask.autoencoder import Autoencoder, AutoencoderConfig
from ...runtime.device import device
from ..loop import Schedule, fit
from .corpus import Corpus
from .examples import Examples

WINDOW = 40  # frames
BATCH = 160
CODE_MEMORY = 0.98


class Training(nn.Module):
    """The autoencoder, with codebooks that follow the running mean of what each code is given."""

    usage: Tensor

    def __init__(self, model: Autoencoder) -> None:
        super().__init__()
        self.model = model
        self.register_buffer("usage", torch.zeros(model.config.levels, model.config.codes))
        self.tuning = bool(model.quantiser.codebooks.any())  # its codes stay, for what has learnt them

    def forward(self, features: Tensor, body: Tensor | None) -> dict[str, Tensor]:
        model, levels = self.model, self.model.config.levels
        latents = model.encode(features, body)
        codes = model.quantiser.encode(latents.detach())
        sums = model.quantiser.vectors(codes).cumsum(-2)  # [B, T, levels, width]
        if not self.tuning:
            self._update_codebooks(latents.detach(), codes, sums)
        # A third of the clips lose their upper levels, so that the lower ones decode well alone.
        batch = torch.arange(len(features), device=features.device)
        last = torch.randint_like(batch, levels - 1).where(batch % 3 == 0, levels - 1)
        decoded = model.decode(latents + (sums[batch, :, last] - latents).detach(), body)
        error = (decoded - features) / model.scale
        change = error.diff(dim=1)
        return {
            "pose": smooth_l1_loss(error, torch.zeros_like(error), beta=0.3),
            "velocity": 1.5 * smooth_l1_loss(change, torch.zeros_like(change), beta=0.3),
            "commitment": 0.02 * mse_loss(latents[:, :, None].expand_as(sums), sums),
        }

    def _update_codebooks(self, latents: Tensor, codes: Tensor, sums: Tensor) -> None:
        for level, (book, usage) in enumerate(zip(self.model.quantiser.codebooks, self.usage, strict=True)):
            given = (latents - sums[:, :, level - 1] if level else latents).flatten(0, 1)
            chosen = codes[..., level].flatten()
            totals = (book * usage[:, None]).lerp(
                torch.zeros_like(book).index_add(0, chosen, given), 1 - CODE_MEMORY
            )
            usage.lerp_(chosen.bincount(minlength=len(book)).float(), 1 - CODE_MEMORY)
            fair_share = len(given) / len(book)
            dead = usage < 0.1 * fair_share
            restarts = given[torch.randint(len(given), (len(book),), device=given.device)]
            book.copy_(restarts.where(dead[:, None], totals / usage.clamp(min=1e-6)[:, None]))
            usage.masked_fill_(dead, 0.3 * fair_share)


def new_autoencoder(corpus: Corpus) -> Autoencoder:
    torch.manual_seed(0)
    layout = corpus.layout
    model = Autoencoder(
        AutoencoderConfig(layout.width, body_plans=0 if corpus.bodies is None else len(ANIMAL_PLANS))
    )
    mean = corpus.features[::7].mean(0, dtype=np.float32)
    model.mean.copy_(torch.from_numpy(mean + layout.mirrored(mean)) / 2)
    for name, scale in layout.scales.items():
        model.scale[layout.columns[name]] = scale
    return model


def train_autoencoder(
    model: Autoencoder, corpus: Corpus, examples: Examples, steps: int, vigour: float, checkpoint: Path
) -> None:
    features = torch.from_numpy(corpus.features).to(device())
    order, signs = (torch.from_numpy(array).to(device()) for array in corpus.layout.mirror)
    signs = signs.float()
    anywhere = np.flatnonzero(corpus.unbroken(WINDOW))

    def losses(training: nn.Module, random: np.random.Generator) -> dict[str, Tensor]:
        # Most windows come from the examples, so that rare actions earn codes of their own.
        rows = examples.draw(random, BATCH * 2 // 3)
        wanted = examples.starts[rows] + random.random(len(rows)) * (examples.frames[rows] - WINDOW).clip(0)
        nearest = anywhere[(np.searchsorted(anywhere, wanted.astype(int), side="right") - 1).clip(0)]
        starts = np.concatenate([nearest, random.choice(anywhere, BATCH - len(rows))])
        batch = features[starts[:, None] + np.arange(WINDOW)].float()
        batch[::2] = batch[::2, :, order] * signs
        return training(batch, corpus.bodies_at(starts))

    fit(
        Training(model),
        losses,
        Schedule(steps, rate=2e-3 * vigour, weight_decay=0.02, muon="blocks"),
        checkpoint,
    )
