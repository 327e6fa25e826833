"""Legs of any number of bones, as a thigh, a shin, a foot and a toe that can be brought to a goal."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import FORWARD, UP, Floats, unit
from ..core.clip import Clip
from ..core.limbs import two_bone_turns
from ..core.rotations import between, rotate
from ..core.skeleton import Skeleton
from .chains import Chain

STRAIGHTEST = 0.992  # of its length that a bent leg is stretched to: the knee snaps beyond it


@dataclass(frozen=True)
class Leg:
    """A leg with one joint in the middle has it for a knee, and one with none has no shin."""

    name: str
    thigh: int
    shin: int | None
    foot: int  # the last bone of a leg that has no foot: it turns with the shin
    toe: int | None
    ball: Floats  # at rest: the point that stays planted
    ankle: Floats  # at rest: where the shin ends
    bend: Floats  # where a straight knee goes
    hinged: bool  # it has a foot that turns on its own

    @property
    def end(self) -> int:
        """The bone that carries the ball."""
        return self.foot if self.toe is None else self.toe


def describe_leg(name: str, chain: Chain, body_plan: str) -> Leg:
    joints = {int(at): place for place, at in enumerate(chain.stations[:-1]) if at in (1, 2, 3)}
    places, bones, points = list(joints.values()), chain.bones, chain.points
    if body_plan == "biped" and 2 in joints and 1 not in joints:
        places.insert(0, -1)
    elif places == [joints.get(3)]:
        places.insert(0, -1)
    shin, foot, toe = (*places, None, None, None)[:3]
    ball = points[joints.get(3, -1)]
    if body_plan == "biped" and 3 not in joints and foot is not None:
        ankle = points[foot]
        ball = ankle * (1, 1, 0) + 0.15 * np.linalg.norm(points[0] - ankle) * FORWARD
    backward = ("Front" in name) == (1 in joints)  # an elbow or a hock
    return Leg(
        name,
        bones[0],
        None if shin in (None, -1) else bones[shin or 0],
        bones[-1 if foot is None else foot],
        None if toe is None else bones[toe],
        ball,
        points[-1 if foot is None else foot],
        UP if body_plan in ("hexapod", "octopod") else -FORWARD if backward else FORWARD,
        foot is not None,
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
        bend = rotate(rotations[:, leg.thigh], leg.bend)
        turns = two_bone_turns(hip, clip.positions[:, leg.shin], ankle, ankle_goal, bend)
    for bones, turn in zip((thigh - shin - foot, shin - foot), turns, strict=True):
        rotations[:, list(bones)] = turn[:, None] @ rotations[:, list(bones)]


def _below(skeleton: Skeleton, bone: int | None) -> set[int]:
    return set() if bone is None else set(skeleton.below(skeleton.names[bone]))


def _elbow(start: Floats, end: Floats, near: Floats, distance: Floats) -> Floats:
    """The point at `distance` from `start` that is as far from `end` as `near` is, on the side of `near`."""
    radius, span = (np.linalg.norm(point - end, axis=1, keepdims=True) for point in (near, start))
    line = unit(start - end)
    along = ((radius**2 + span**2 - distance**2) / (2 * span + 1e-12)).clip(-radius, radius)
    aside = unit(near - end - line * ((near - end) * line).sum(1, keepdims=True))
    return end + line * along + aside * np.sqrt(radius**2 - along**2)
