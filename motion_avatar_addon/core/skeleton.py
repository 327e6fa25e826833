"""Named bones at rest. Every body plan's skeleton is a subset of one tree of chains."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats

SIDES = ("Left", "Right")
MIRROR = np.array([-1, 1, 1])


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Parents come before their children; a root's parent is -1."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    heads: Floats  # [J, 3]
    tails: Floats  # [J, 3]

    def index(self, name: str) -> int:
        return self.names.index(name)

    def head(self, name: str) -> Floats:
        return self.heads[self.index(name)]

    def below(self, name: str) -> list[int]:
        """The bone and all its descendants."""
        found = [self.index(name)]
        for bone, parent in enumerate(self.parents):
            if parent in found:
                found.append(bone)
        return found

    def chain(self, name: str) -> list[int]:
        """Those bones of the standard chain `name` that it has."""
        return [self.index(bone) for bone in CHAINS[name] if bone in self.names]

    def chain_points(self) -> dict[str, Floats]:
        """The joints along each standard chain, and its tip: what `assemble_skeleton` takes."""
        chains = {name: bones for name in CHAINS if (bones := self.chain(name))}
        return {name: np.vstack([self.heads[bones], self.tails[bones[-1]]]) for name, bones in chains.items()}

    @property
    def legs(self) -> list[str]:
        """The names of its leg chains, in the order of a clip's contacts."""
        return [name for name in LEGS if self.chain(name)]


def opposite(name: str) -> str:
    """The name of the same bone on the other side; a centre bone keeps its own."""
    for side, other in (SIDES, SIDES[::-1]):
        if name.startswith(side):
            return other + name.removeprefix(side)
    return name


_TABLE = json.loads(Path(__file__).with_name("skeletons.json").read_text(encoding="utf-8"))
_ROWS = _TABLE["chains"] | {
    opposite(name): list(map(opposite, row)) for name, row in _TABLE["chains"].items()
}

CHAINS: dict[str, tuple[str, ...]] = {name: tuple(row[1:]) for name, row in _ROWS.items()}
PARENT_OF: dict[str, str] = {bone: row[place] for row in _ROWS.values() for place, bone in enumerate(row[1:])}
LEGS = tuple(name for name in CHAINS if name.endswith("Leg"))  # the left ones from the front, then the right
BODY_PLANS: tuple[str, ...] = tuple(_TABLE["body_plans"])
OPTIONAL_CHAINS: dict[str, set[str]] = {
    body_plan: {*names, *map(opposite, names)} for body_plan, names in _TABLE["optional"].items()
}


def assemble_skeleton(chains: Mapping[str, ArrayLike]) -> Skeleton:
    """A standard skeleton from the points along its chains: n + 1 points make a chain's first n bones.

    A right chain that is not given mirrors the left one in x = 0. Root goes on z = 0 under the hips.
    """
    points = {name: np.asarray(line, float) for name, line in chains.items()}
    points |= {opposite(name): line * MIRROR for name, line in points.items() if opposite(name) not in points}
    if "Root" not in points:
        reach = np.ptp(np.concatenate(list(points.values())), axis=0).max() / 7
        points["Root"] = points["Spine"][0] * (1, 1, 0) + [[0, 0, 0], [0, reach, 0]]
    order = [name for name in CHAINS if name in points]
    names = tuple(bone for name in order for bone in CHAINS[name][: len(points[name]) - 1])

    def parent(bone: str) -> int:
        above = PARENT_OF[bone]
        return -1 if not above else names.index(above) if above in names else parent(above)

    heads, tails = (np.concatenate([points[name][ends] for name in order]) for ends in np.s_[:-1, 1:])
    return Skeleton(names, tuple(map(parent, names)), heads, tails)


@cache
def standard_skeleton(body_plan: str = "biped", optional: bool = False) -> Skeleton:
    """The body plan's bones at typical proportions, with or without the chains that a body may lack.

    A biped stands in a T-pose with palms down, wings are spread, and a serpent lies straight.
    """
    left_out = set() if optional else OPTIONAL_CHAINS[body_plan]
    chains = _TABLE["body_plans"][body_plan]
    return assemble_skeleton({name: line for name, line in chains.items() if name not in left_out})
