"""Named bones at rest, and the standard skeleton of each body plan."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from .arrays import Floats

SIDES = ("Left", "Right")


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


def opposite(name: str) -> str:
    """The name of the same bone on the other side; a centre bone keeps its own."""
    for side, other in (SIDES, SIDES[::-1]):
        if name.startswith(side):
            return other + name.removeprefix(side)
    return name


@cache
def standard_skeleton(body_plan: str = "biped") -> Skeleton:
    """The body plan's bones at typical proportions; a biped stands in a T-pose with palms down."""
    table = json.loads(Path(__file__).with_name("skeletons.json").read_text(encoding="utf-8"))[body_plan]
    rows = [(name, parent, np.array([head, tail], float)) for name, (parent, head, tail) in table.items()]
    rows += [(opposite(n), opposite(p), ends * (-1, 1, 1)) for n, p, ends in rows if n != opposite(n)]
    names = tuple(name for name, _, _ in rows)
    ends = np.stack([ends for _, _, ends in rows])
    parents = tuple(names.index(parent) if parent else -1 for _, parent, _ in rows)
    return Skeleton(names, parents, ends[:, 0], ends[:, 1])
