"""Training a motion model's parts in turn, for people or for animals. Each resumes from the run folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import nn

from ...motion.flow.network import FlowConfig, FlowNetwork
from ...motion.model import MotionModel
from ...motion.momask.length import LengthEstimator
from ...motion.momask.small import MaskedTransformer, ResidualTransformer, SmallMoMask
from ...motion.text import TEXT_WIDTH
from ...motion.transformer import TransformerConfig
from ...runtime.weights import save_weights
from .autoencoder import new_autoencoder, train_autoencoder
from .batches import Tokens
from .corpus import Corpus
from .describer import train_describer
from .examples import Examples
from .flow import train_flow
from .phrasing import Lesson
from .transformers import train_length, train_masked, train_residual

TUNING_RATE = 0.3  # of the learning rate


def scaled(steps: Mapping[str, int], scale: float) -> dict[str, int]:
    return {stage: max(round(count * scale), 1) for stage, count in steps.items()}


def train_model(
    corpus: Corpus,
    examples: Examples,
    steps: Mapping[str, int],
    run: Path,
    out: Path,
    start: MotionModel | None = None,
    mix: bool = True,
    phrased: Sequence[Lesson] = (),
) -> None:
    """Write a weight file for each part to `out`.

    A `start` for the same features is tuned further. Of another, the transformers' trunks are taken over.
    """
    tuned = start if start and start.momask.autoencoder.config.features == corpus.layout.width else None
    autoencoder = tuned.momask.autoencoder if tuned else new_autoencoder(corpus)
    vigour = TUNING_RATE if tuned else 1
    if "autoencoder" in steps:
        train_autoencoder(autoencoder, corpus, examples, steps["autoencoder"], vigour, run / "autoencoder.pt")
    tokens = Tokens(corpus, examples, autoencoder)

    momask = tuned.momask if tuned else _new_momask(tokens, start)
    train_length(momask.length, tokens, steps["length"], run / "length.pt")
    train_masked(momask.masked, tokens, steps["masked"], vigour, run / "masked.pt")
    train_residual(momask.residual, tokens, steps["residual"], vigour, run / "residual.pt")
    flow = tuned.flow if tuned else new_flow(tokens, momask.masked)
    train_flow(flow, tokens, steps["flow"], vigour, run / "flow.pt", mix)
    parts: dict[str, nn.Module] = vars(momask) | {"flow": flow}
    if phrased:  # a tuned model needs none: the shipped one describes
        parts["describer"] = train_describer(phrased, autoencoder, steps["describer"], run / "describer.pt")
    for name, part in parts.items():
        save_weights(part, out / f"{name}.safetensors")


def _new_momask(tokens: Tokens, start: MotionModel | None) -> SmallMoMask:
    torch.manual_seed(0)
    bodies, codebooks = tokens.corpus.bodies, tokens.autoencoder.quantiser.codebooks
    body = 0 if bodies is None else bodies.shape[1]
    masked = MaskedTransformer(TransformerConfig(body=body), codebooks)
    residual = ResidualTransformer(TransformerConfig(layers=3, body=body), codebooks)
    if start:
        masked.transformer.load_state_dict(start.momask.masked.transformer.state_dict(), strict=False)
        residual.transformer.load_state_dict(start.momask.residual.transformer.state_dict(), strict=False)
    return SmallMoMask(tokens.autoencoder, masked, residual, LengthEstimator(TEXT_WIDTH))


def new_flow(tokens: Tokens, masked: MaskedTransformer) -> FlowNetwork:
    """It starts from the masked transformer's trunk, which already reads the words."""
    torch.manual_seed(0)
    network = FlowNetwork(FlowConfig(body=masked.config.body, features=tokens.corpus.layout.width))
    network.transformer.load_state_dict(masked.transformer.state_dict())
    latents = tokens.latents[:, ::7].flatten(0, 1).float().cpu()
    network.centre.copy_(latents.mean(0))
    network.spread.fill_((latents - latents.mean(0)).std())
    return network
