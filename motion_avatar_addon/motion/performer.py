"""Whoever the generator draws motion for: their model, their rules and their body."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from torch import Tensor

from ..core.arrays import Floats
from ..core.clip import Clip
from ..runtime.store import shipped_models
from .features import HUMAN
from .momask.small import SmallMoMask
from .posture import tidy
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
        text = encode_text([self.subject + words for words in wordings])[:]
        return text if self.body is None else replace(text, body=self.body.expand(len(wordings), -1))


@lru_cache(4)
def _load(folder: Path, written: float) -> SmallMoMask:
    return SmallMoMask.load(folder)


def model_in(folder: Path) -> SmallMoMask:
    """It stays loaded until its files are written again."""
    return _load(folder, max((path.stat().st_mtime for path in folder.glob("*.safetensors")), default=0))


def person(folder: Path | None = None) -> Performer:
    model = model_in(folder or shipped_models() / "human-motion")
    return Performer(model, human_rules(), lambda features: tidy(HUMAN.decode(features)), "a person ")
