"""The tree of things that can be said of a motion. Whoever is unsure of a phrase says the one above it."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ..features import HUMAN
from ..layout import Layout

LIMB_SIDES = ("left", "right", "both")


@dataclass(frozen=True, eq=False)
class Phrase:
    key: str
    says: str  # after the subject
    name: str = ""  # for an action; by default the key
    under: str = ""  # the key of a wider phrase
    way: str = ""  # what is measured and added: a "path" over the ground, a "leap" or a "turn"
    limb: str = ""  # "hand" or "leg", if it is done with one
    held: list[str] = field(default_factory=list)  # what is said, and the name, if the body is down already
    of: dict[str, list[str]] = field(default_factory=dict)  # the same, for some kinds of animal
    cue: str = ""  # the words by which training finds it in a caption or a clip's name
    weak: int = 0  # it is not taken from a caption that has a less weak one


@cache
def phrases_for(layout: Layout) -> dict[str, Phrase]:
    path = Path(__file__).with_name("people.toml" if layout == HUMAN else "animals.toml")
    return {key: Phrase(key, **row) for key, row in tomllib.loads(path.read_text(encoding="utf-8")).items()}


def lineage(phrases: dict[str, Phrase], key: str) -> list[str]:
    """This key and each wider one."""
    return [key, *lineage(phrases, phrases[key].under)] if key else []
