"""Whoever the generator draws motion for: their model, their rules and their body."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from ..core.arrays import Floats
from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..runtime.store import shipped_models
from .features import HUMAN
from .layout import Layout
from .momask.small import SmallMoMask
from .posture import mended, tidy
from .rules import Rulebook, human_rules
from .text import Text, encode_text


@dataclass(frozen=True)
class Performer:
    model: SmallMoMask
    rulebook: Rulebook
    pose: Callable[[Floats], Clip]  # from features
    subject: str = ""  # how the model's captions begin
    body: Tensor | None = None  # [1, n]
    tempo: float = 1.0  # how much faster than the model's own time it moves

    def text(self, *wordings: str) -> Text:
        rows = [_encoded(self.subject + words) for words in wordings]
        text = Text(torch.cat([row.states for row in rows]), torch.cat([row.present for row in rows]))[:]
        return text if self.body is None else replace(text, body=self.body.expand(len(wordings), -1))


@lru_cache(256)
def _encoded(sentence: str) -> Text:
    """Alone, so that its numbers do not depend on what else was asked for."""
    return encode_text([sentence])


@lru_cache(4)
def _load(folder: Path, written: float) -> SmallMoMask:
    return SmallMoMask.load(folder)


def model_for(layout: Layout, shipped: str, own: Path | None) -> SmallMoMask:
    """The artist's own model, or else the shipped one. It stays loaded until it is written again."""
    if own and not (own / "masked.safetensors").is_file():
        raise MotionAvatarError(f"{own} holds no motion model: give the folder that training wrote.")
    folder = own or shipped_models() / shipped
    model = _load(folder, max((path.stat().st_mtime for path in folder.glob("*.safetensors")), default=0))
    if model.autoencoder.config.features != layout.width:
        raise MotionAvatarError(
            f"The motion model in {folder} is not for {'people' if layout is HUMAN else 'animals'}."
        )
    return model


def person(folder: Path | None = None) -> Performer:
    model = model_for(HUMAN, "human-motion", folder)
    return Performer(model, human_rules(), lambda features: tidy(HUMAN.decode(mended(features))), "a person ")
