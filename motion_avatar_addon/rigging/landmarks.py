"""The points that the network looks for: the same list for every body plan, so that they learn together."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..core.arrays import Bools, Floats
from ..core.lines import resampled, shares_along
from ..core.skeleton import BODY_PLANS, CHAINS, PARENT_OF, opposite, standard_skeleton

_IN_USE = {name for plan in BODY_PLANS for name in standard_skeleton(plan, True).chain_points()} - {"Root"}
_EVERY = [(name, place) for name in CHAINS if name in _IN_USE for place in range(len(CHAINS[name]) + 1)]

COUNT = len(_EVERY)
CHAIN_OF = tuple(name for name, _ in _EVERY)
SPANS = {name: slice(at, at + len(CHAINS[name]) + 1) for at, (name, place) in enumerate(_EVERY) if not place}
TWINS = np.array([_EVERY.index((opposite(name), place)) for name, place in _EVERY])
# The landmark at the far end of each one's bone; a tip has no bone, and names itself.
ONWARD = np.array([min(at + 1, SPANS[name].stop - 1) for at, name in enumerate(CHAIN_OF)])
_AT_BONE = {bone: SPANS[name].start + place for name in SPANS for place, bone in enumerate(CHAINS[name])}
PARENTS = np.array(
    [
        at - 1 if place else _AT_BONE.get(PARENT_OF[CHAINS[name][0]], -1)
        for at, (name, place) in enumerate(_EVERY)
    ]
)
CURVES = ("Spine", "Neck", "Tail")  # their joints have no anatomy to mark them, so landmarks lie evenly


@dataclass(frozen=True)
class Opinion:
    """What the network makes of a body."""

    body_plan: str
    landmarks: Floats  # [COUNT, 3]; meaningless on chains that the body lacks
    present: set[str]  # the chains that it seems to have
    grain: float  # the size of a patch


def to_landmarks(chains: Mapping[str, Floats]) -> Floats:
    """[COUNT, 3], NaN on the chains that the body lacks."""
    landmarks = np.full((COUNT, 3), np.nan)
    for name in SPANS.keys() & chains.keys():
        line, count = chains[name], len(CHAINS[name]) + 1
        exact = len(line) == count and name not in CURVES
        landmarks[SPANS[name]] = line if exact else resampled(line, np.linspace(0, 1, count))
    return landmarks


def to_chain(line: Floats, name: str, body_plan: str) -> Floats:
    """The joints that the body plan has along a line of landmarks, and the tip."""
    standard = standard_skeleton(body_plan, True).chain_points()[name]
    exact = len(line) == len(standard) and name not in CURVES
    return line if exact else resampled(line, shares_along(standard))


@cache
def among(*names: str) -> Bools:
    """Which landmarks lie on chains whose names end in one of these."""
    return np.array([name.endswith(names) for name in CHAIN_OF])
