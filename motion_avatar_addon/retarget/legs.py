"""Legs of any number of bones, as a thigh, a shin, a foot and a toe that can be brought to a goal."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import FORWARD, UP, Floats, unit
from ..core.clip import Clip
from ..core.limbs import two_bone_turns
from ..core.rotations import between, rotate
from ..core.skeleton import Skeleton
from .chains import SPRAWLING, Chain

STRICT = 100  # times the usual say that its hinge has in where a knee points
SHARPEST = np.radians(35)  # that such a knee closes to
STRAIGHTEST = 0.992  # of its length that a bent leg is stretched to: the knee snaps beyond it


@dataclass(frozen=True)
class Leg:
    """A leg with one joint in the middle has it for a knee, and one with none has no shin."""

    name: str
    thigh: int
    shin: int | None
    foot: int  # or the last bone of a leg that has no foot
    toe: int | None
    ball: Floats  # at rest: the point that stays planted
    ankle: Floats  # at rest: where the shin ends
    hinge: Floats  # at rest: the knee comes out to where this axis turns the leg
    hinged: bool = True  # it has a foot that turns on its own
    strict: bool = False  # its one joint does the work of two that bend opposite ways, and keeps to its own

    @property
    def end(self) -> int:
        """The bone that carries the ball."""
        return self.foot if self.toe is None else self.toe


def describe_leg(name: str, chain: Chain, body_plan: str) -> Leg:
    """The chain faces -Y."""
    joints = {int(at): place for place, at in enumerate(chain.stations[:-1]) if at in (1, 2, 3)}
    places: list[int | None] = [*joints.values()]
    if places and min(joints) >= (2 if body_plan == "biped" else 3):
        places.insert(0, None)
    shin, foot, toe = (*places, None, None, None)[:3]
    hip, knee, ankle = chain.points[[0, shin or 0, foot or -1]]
    ball = chain.points[joints.get(3, -1)]
    if body_plan == "biped" and foot and 3 not in joints:
        ball = ankle * (1, 1, 0) + 0.15 * np.linalg.norm(hip - ankle) * FORWARD
    hinge = np.cross(ankle - hip, knee - hip)
    if body_plan == "biped" or np.linalg.norm(hinge) < 0.04 * np.sum((ankle - hip) ** 2):  # it is straight
        backward = ("Front" in name) == (1 in joints)  # an elbow or a hock
        bend = UP if body_plan in SPRAWLING else -FORWARD if backward else FORWARD
        hinge = np.cross(ankle - hip, bend)
    return Leg(
        name,
        thigh=chain.bones[0],
        shin=chain.bones[shin] if shin else None,
        foot=chain.bones[foot or -1],
        toe=chain.bones[toe] if toe else None,
        ball=ball,
        ankle=ankle,
        hinge=unit(hinge),
        hinged=foot is not None,
        strict=body_plan != "biped" and not {1, 2} <= joints.keys(),
    )


def carried(clip: Clip, bone: int, point: Floats) -> Floats:
    """[T, 3], where a point that moves with this bone goes."""
    return clip.positions[:, bone] + rotate(clip.rotations[:, bone], point - clip.skeleton.heads[bone])


def ball_path(clip: Clip, leg: Leg) -> Floats:
    return carried(clip, leg.end, leg.ball)


def longest(clip: Clip, leg: Leg) -> Floats:
    """[T], how far the ankle can be from the hip."""
    hip, ankle = clip.positions[:, leg.thigh], carried(clip, leg.foot, leg.ankle)
    knee = hip if leg.shin is None else clip.positions[:, leg.shin]
    stretched = np.linalg.norm(knee - hip, axis=1) + np.linalg.norm(ankle - knee, axis=1)
    return np.maximum(STRAIGHTEST * stretched, np.linalg.norm(ankle - hip, axis=1))


def out_of_reach(clip: Clip, leg: Leg, goal: Floats, rolling: bool = False) -> Floats:
    """How far the hip has to drop for the ball to get to `goal`."""
    hip, length = clip.positions[:, leg.thigh], longest(clip, leg)
    if rolling:
        length = np.maximum(
            length + 0.9 * np.linalg.norm(leg.ball - leg.ankle),
            np.linalg.norm(ball_path(clip, leg) - hip, axis=1),
        )
    else:
        goal = goal + carried(clip, leg.foot, leg.ankle) - ball_path(clip, leg)
    across = np.linalg.norm((goal - hip)[:, :2], axis=1)
    return (hip[:, 2] - goal[:, 2] - np.sqrt((length**2 - across**2).clip(0))).clip(0)


def reach(clip: Clip, leg: Leg, goal: Floats, rolling: bool = True) -> None:
    """Turn the leg's bones in `clip.rotations` so that its ball is at `goal`. The positions are then stale.

    The foot keeps its rotation, unless it is `rolling` and has to stretch out with the rest of the leg.
    """
    hip, ankle, rotations = clip.positions[:, leg.thigh], carried(clip, leg.foot, leg.ankle), clip.rotations
    ankle_goal = goal + ankle - ball_path(clip, leg)
    thigh, shin, foot, toe = (
        _below(clip.skeleton, bone) for bone in (leg.thigh, leg.shin, leg.foot, leg.toe)
    )
    if rolling and np.any(leg.ball != leg.ankle):
        span = np.linalg.norm(ankle_goal - hip, axis=1, keepdims=True)
        straightened = _elbow(hip, goal, ankle_goal, np.minimum(span, longest(clip, leg)[:, None]))
        roll = between(ankle_goal - goal, straightened - goal)
        rotations[:, list(foot - toe)] = roll[:, None] @ rotations[:, list(foot - toe)]
        ankle_goal = straightened
    foot = foot if leg.hinged else set()
    if leg.shin is None:
        turns = (between(ankle - hip, ankle_goal - hip),) * 2
    else:
        if leg.strict:  # from its bend at rest, so that it does not flip over
            rotations[:, list(shin - foot)] = rotations[:, [leg.thigh]]
            ankle = carried(clip, leg.shin, leg.ankle)
            ankle_goal = hip + _no_shorter(ankle_goal - hip, clip.skeleton, leg)
        bend = np.cross(rotate(rotations[:, leg.thigh], leg.hinge), unit(ankle - hip)) * (
            STRICT if leg.strict else 1
        )
        turns = two_bone_turns(hip, clip.positions[:, leg.shin], ankle, ankle_goal, bend)
    for bones, turn in zip((thigh - shin - foot, shin - foot), turns, strict=True):
        rotations[:, list(bones)] = turn[:, None] @ rotations[:, list(bones)]


def _no_shorter(spans: Floats, skeleton: Skeleton, leg: Leg) -> Floats:
    """From the hip to the ankle, lengthened to where the joint is bent as far as it goes."""
    upper, lower = np.linalg.norm(
        np.diff([*skeleton.heads[[leg.thigh, leg.shin or 0]], leg.ankle], axis=0), axis=1
    )
    least = np.sqrt(upper**2 + lower**2 - 2 * upper * lower * np.cos(SHARPEST))
    least = min(least, np.linalg.norm(leg.ankle - skeleton.heads[leg.thigh]))
    return unit(spans) * np.linalg.norm(spans, axis=1, keepdims=True).clip(least)


def _below(skeleton: Skeleton, bone: int | None) -> set[int]:
    return set() if bone is None else set(skeleton.below(skeleton.names[bone]))


def _elbow(start: Floats, end: Floats, near: Floats, distance: Floats) -> Floats:
    """The point at `distance` from `start` that is as far from `end` as `near` is, on the side of `near`."""
    radius, span = (np.linalg.norm(point - end, axis=1, keepdims=True) for point in (near, start))
    line = unit(start - end)
    along = ((radius**2 + span**2 - distance**2) / (2 * span + 1e-12)).clip(-radius, radius)
    aside = unit(near - end - line * ((near - end) * line).sum(1, keepdims=True))
    return end + line * along + aside * np.sqrt(radius**2 - along**2)
