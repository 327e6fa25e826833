"""Whoever the generator draws motion for: their model, their rules and their body."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from ..core.arrays import Floats
from ..core.clip import Clip
from .features import HUMAN
from .layout import FPS
from .model import MotionModel, model_for
from .momask.official import OfficialMoMask, load_official
from .posture import mended, tidy
from .rules import Rulebook, human_rules
from .text import Text, encode_text, silence


@dataclass(frozen=True)
class Performer:
    model: MotionModel
    rulebook: Rulebook
    encode: Callable[[Clip], Floats]  # for a clip at the model's rate
    decode: Callable[[Floats], Clip]
    tidy: Callable[[Clip], Clip] = lambda clip: clip  # undoes the habits of the model's data
    subject: str = ""  # how the model's captions begin
    body: Tensor | None = None  # [1, n]
    tempo: float = 1.0  # how much faster than the model's own time it moves
    method: str = "auto"  # of drawing takes
    official: OfficialMoMask | None = None

    @property
    def fps(self) -> float:
        return FPS * self.tempo

    def pose(self, features: Floats) -> Clip:
        return self.tidy(self.decode(features))

    def text(self, *wordings: str) -> Text:
        """Empty words say nothing."""
        rows = [_encoded(self.subject + words) if words else silence() for words in wordings]
        text = Text(torch.cat([row.states for row in rows]), torch.cat([row.present for row in rows]))[:]
        return text if self.body is None else replace(text, body=self.body.expand(len(wordings), -1))


@lru_cache(256)
def _encoded(sentence: str) -> Text:
    """Alone, so that its numbers do not depend on what else was asked for."""
    return encode_text([sentence])


def person(folder: Path | None = None, method: str = "auto") -> Performer:
    """For the official method, `folder` has its published files."""
    official = load_official(folder) if folder and method == "official" else None
    return Performer(
        model_for(HUMAN, None if official else folder),
        human_rules(),
        HUMAN.encode,
        lambda features: HUMAN.decode(mended(features)),
        (lambda clip: clip) if official else tidy,
        "a person ",
        method=method,
        official=official,
    )
