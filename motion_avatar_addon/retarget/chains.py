"""A rig read as the standard chains. It may have more bones in a chain than the standard, or fewer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Floats
from ..core.lines import arc_lengths, points_at
from ..core.skeleton import CHAINS, LEGS, standard_skeleton

SPRAWLING = ("hexapod", "octopod")  # their knees point up
AXIS = ("Spine", "Neck", "Head", "Tail")


@dataclass(frozen=True, eq=False)
class Chain:
    """Bone i lies from `points[i]` to `points[i + 1]`, whichever way it points in the rig's hierarchy."""

    bones: tuple[int, ...]
    points: Floats  # [n + 1, 3], at rest
    stations: Floats  # [n + 1], where each point is on the standard chain: 1 is a knee, 2.5 is mid-foot


@dataclass(frozen=True, eq=False)
class RigMap:
    body_plan: str
    heading: float  # radians to the left of -Y
    chains: dict[str, Chain]  # Root's, if there is one, is the bone that carries the travel

    @cached_property
    def bones(self) -> dict[str, int]:
        """Standard names to the rig's bones that begin nearest to them, each bone once."""
        named = {}
        for name, chain in self.chains.items():
            places = np.rint(chain.stations[:-1]).clip(max=chain.stations[-1] - 1).astype(int)
            for bone in np.argsort(-np.abs(chain.stations[:-1] - places), kind="stable"):
                named[CHAINS[name][places[bone]]] = chain.bones[bone]
        return named

    @property
    def legs(self) -> list[str]:
        return [name for name in LEGS if name in self.chains]


def template(body_plan: str, name: str) -> Floats:
    """The points of a standard chain. One that the body plan lacks is a straight line of equal bones."""
    lines = standard_skeleton(body_plan, optional=True).chain_points()
    return lines.get(name, np.arange(len(CHAINS[name]) + 1)[:, None] * np.array([1.0, 0, 0]))


def jointed(bones: Sequence[int], points: Floats, known: Mapping[int, float]) -> Chain:
    """A chain in which the points `known` are at these stations, and the rest lie between by length."""
    arcs = arc_lengths(points) + 1e-9 * np.arange(len(points)) * np.ptp(points, axis=0).max()
    places = sorted(known)
    return Chain(tuple(bones), points, np.interp(arcs, arcs[places], [known[place] for place in places]))


def flexible(body_plan: str, name: str, bones: Sequence[int], points: Floats) -> Chain:
    """A chain whose joints are all alike, such as a tail."""
    standard = arc_lengths(template(body_plan, name))
    count, last = len(standard) - 1, len(bones)
    if last == count:
        return Chain(tuple(bones), points, np.arange(count + 1.0))
    if body_plan == "biped" and name == "Spine" and last > 1:  # the pelvis and the chest are rigid
        return jointed(bones, points, {0: 0, last - 1: count - 1, 1: 1, last: count})
    shares = jointed(bones, points, {0: 0, last: standard[-1]}).stations
    return Chain(tuple(bones), points, np.interp(shares, standard, np.arange(count + 1)))


def standard_points(body_plan: str, name: str, points: Floats, stations: Floats) -> Floats:
    """The standard chain's joints on a line with these stations. A missing one divides a bone as usual."""
    standard = arc_lengths(template(body_plan, name))
    along = np.interp(stations, np.arange(len(standard)), standard)
    line = points_at(standard, along, points)
    for end, inner in ((0, 1), (-1, -2)):  # a shoulder or a hand that the rig lacks continues the line
        pace = (points[end] - points[inner]) / (along[end] - along[inner])
        line += pace * (standard - along[end]).clip(*((0, None) if end else (None, 0)))[:, None]
    return line
