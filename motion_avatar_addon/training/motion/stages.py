"""Training MoMask's four models in turn, for people or for animals. Each resumes from the run folder."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import nn

from ...motion.momask.length import LengthEstimator
from ...motion.momask.small import MaskedTransformer, ResidualTransformer, SmallMoMask
from ...motion.text import TEXT_WIDTH
from ...motion.transformer import TransformerConfig
from ...runtime.weights import save_weights
from .autoencoder import new_autoencoder, train_autoencoder
from .corpus import Corpus
from .examples import Examples
from .transformers import Tokens, train_length, train_masked, train_residual

TUNING_RATE = 0.25  # of the learning rate


def scaled(steps: Mapping[str, int], scale: float) -> dict[str, int]:
    return {stage: max(round(count * scale), 1) for stage, count in steps.items()}


def train_momask(
    corpus: Corpus,
    examples: Examples,
    steps: Mapping[str, int],
    run: Path,
    out: Path,
    start: SmallMoMask | None = None,
) -> None:
    """Write the four weight files to `out`.

    A `start` for the same features is tuned further. Of another, the transformers' trunks are taken over.
    """
    tuned = start if start and start.autoencoder.config.features == corpus.layout.width else None
    autoencoder = tuned.autoencoder if tuned else new_autoencoder(corpus)
    if not tuned:  # new codes would void what the transformers know
        train_autoencoder(autoencoder, corpus, examples, steps["autoencoder"], run / "autoencoder.pt")
    tokens = Tokens(corpus, examples, autoencoder)

    torch.manual_seed(0)
    body = 0 if corpus.bodies is None else corpus.bodies.shape[1]
    masked = MaskedTransformer(TransformerConfig(body=body), tokens.codebooks)
    residual = ResidualTransformer(TransformerConfig(layers=3, body=body), tokens.codebooks)
    model = SmallMoMask(autoencoder, masked, residual, LengthEstimator(TEXT_WIDTH))
    if start:
        for name in (
            ("masked", "residual", "length") if tuned else ("masked.transformer", "residual.transformer")
        ):
            _part(model, name).load_state_dict(_part(start, name).state_dict(), strict=bool(tuned))
    vigour = TUNING_RATE if tuned else 1
    train_length(model.length, tokens, steps["length"], run / "length.pt")
    train_masked(masked, tokens, steps["masked"], vigour, run / "masked.pt")
    train_residual(residual, tokens, steps["residual"], vigour, run / "residual.pt")
    for name, part in vars(model).items():
        save_weights(part, out / f"{name}.safetensors")


def _part(model: SmallMoMask, name: str) -> nn.Module:
    return nn.ModuleDict(vars(model)).get_submodule(name)
