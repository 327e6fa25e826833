"""Species and actions from the names of files and clips, and which species a clip suits."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ...core.plan import TRAVELS
from ...core.vocabulary import BODY_PLAN_OF
from ...motion.animal.repertoire import kinds_of

_TABLE = tomllib.loads(Path(__file__).with_name("labels.toml").read_text(encoding="utf-8"))
ANIMALS = tuple(species for species, body_plan in BODY_PLAN_OF.items() if body_plan != "biped")
STEADY = (*TRAVELS, "climb", "idle", "wag tail", "dance")


@dataclass(frozen=True)
class Deed:
    """One action, and what a caption may say of it."""

    action: str
    manner: str = ""  # such as "howl" for a roar
    side: str = ""  # left or right
    pace: str = ""  # slow or fast
    words: tuple[str, ...] = ()  # verb phrases for this very motion, where its maker has some

    @property
    def label(self) -> str:
        return " ".join(filter(None, (self.action, self.side, self.pace)))

    @property
    def steady(self) -> bool:
        """It has no beginning and no end."""
        return self.action in STEADY or self.manner == "stay"


def words(name: str) -> list[str]:
    """The words of "Fox_HitReact2" are fox, hit and react."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


_SPECIES_OF = {
    "".join(words(name)): species
    for species in BODY_PLAN_OF
    for name in (species, *_TABLE["aliases"].get(species, ()))
}


def species_in(names: Iterable[str]) -> str | None:
    """The species in the first of `names` that holds one. The longest wins: a polar bear is no bear."""
    for name in names:
        parts = words(name)
        runs = ["".join(parts[start : start + size]) for size in (3, 2, 1) for start in range(len(parts))]
        if found := [run for run in runs if run in _SPECIES_OF]:
            return _SPECIES_OF[max(found, key=len)]
    return None


def deed_in(name: str, body_plan: str) -> Deed | None:
    """What a clip called `name` shows. Exporters put the armature's name before a bar."""
    text = " ".join(words(name.rpartition("|")[2]))
    for row in _TABLE["clips"]:
        if body_plan in row.get("plans", [body_plan]) and re.search(row["pattern"], text):
            return Deed(row["action"], row.get("manner", "")) if "action" in row else None
    return None


def kin_of(species: str) -> str:
    return next(kind for kind in kinds_of(species) if kind not in _TABLE["minor_kinds"])


def suits(source: str, action: str, target: str) -> bool:
    """Whether that action, keyed for the species `source`, looks right on `target`."""
    borrowed = _TABLE["borrows"].get(kin_of(target), {}).get(kin_of(source), ())
    return kin_of(source) == kin_of(target) or action in borrowed
