"""What retargeting has to know of the flesh around a skeleton: its soles and its girth."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..core.arrays import Floats, unit
from ..core.skeleton import SIDES, Skeleton
from .mapping import map_bones
from .transfer import leg_length

MOST_VERTICES = 30_000
DIRECTIONS = unit(
    np.array(list(product((-1, -0.3, 0, 0.3, 1), (-1, -0.5, -0.15, 0, 0.15, 0.5, 1), (-1, -0.3, 0, 0.5))))
)


@dataclass(frozen=True)
class Leg:
    thigh: int
    shin: int
    foot: int
    toe: int | None
    ball: Floats  # at rest, like the points below
    sole: Floats  # [N, 3], the outermost points that move with the foot
    toe_sole: Floats  # and those that move with the toe


@dataclass(frozen=True)
class Body:
    """A humanoid that stands at the origin and faces -Y."""

    skeleton: Skeleton
    bones: dict[str, int]
    leg_length: float
    legs: tuple[Leg, ...]
    trunk: Floats  # [N, 3], the surface from the thighs to the chest, without the arms


def measure_body(skeleton: Skeleton, vertices: Floats) -> Body:
    """`vertices` may be empty, for a rig with no mesh."""
    bones = map_bones(skeleton)
    legs = tuple(_leg(skeleton, bones, side, vertices) for side in SIDES)
    return Body(skeleton, bones, leg_length(skeleton), legs, _trunk(skeleton, bones, vertices))


def _leg(skeleton: Skeleton, bones: dict[str, int], side: str, vertices: Floats) -> Leg:
    foot, toe = bones[side + "Foot"], bones.get(side + "ToeBase")
    ankle, length = skeleton.heads[foot], leg_length(skeleton)
    ball = skeleton.heads[toe] if toe is not None else ankle * (1, 1, 0) + (0, -0.15 * length, 0)
    low = vertices[vertices[:, 2] < max(0.9 * ankle[2], 0.03 * length)]
    near = np.linalg.norm((low - (ankle + ball) / 2)[:, :2], axis=1) < 0.12 * length + np.linalg.norm(
        ball - ankle
    )
    points = low[near & (low[:, 0] * ankle[0] > 0)]
    if len(points) < 3:
        points = np.array([1.4 * ankle - 0.4 * ball, ball, 1.4 * ball - 0.4 * ankle]) * (1, 1, 0)
    ahead = (points - ball)[:, :2] @ (ball - ankle)[:2] > 0
    under_ball = ball[None] * (1, 1, 0)
    sole, toe_sole = (
        _outermost(np.concatenate([part, under_ball])) for part in (points[~ahead], points[ahead])
    )
    return Leg(bones[side + "UpLeg"], bones[side + "Leg"], foot, toe, ball, sole, toe_sole)


def _outermost(points: Floats) -> Floats:
    return points[np.unique((points @ DIRECTIONS.T).argmax(0))]


def _trunk(skeleton: Skeleton, bones: dict[str, int], vertices: Floats) -> Floats:
    """What lies nearer the spine or a thigh than an arm, allowing for the trunk being the thicker."""
    points = vertices[:: len(vertices) // MOST_VERTICES + 1]

    def joint(name: str) -> Floats:
        return skeleton.heads[bones[name]]

    def distance(start: Floats, end: Floats) -> Floats:
        along = ((points - start) @ (end - start) / np.square(end - start).sum()).clip(0, 1)
        return np.linalg.norm(points - start - along[:, None] * (end - start), axis=1)

    to_arms, to_core = [], [distance(joint("Hips"), (joint("LeftArm") + joint("RightArm")) / 2)]
    for side in SIDES:
        shoulder, elbow, wrist = (joint(side + name) for name in ("Arm", "ForeArm", "Hand"))
        to_arms += [distance(shoulder, elbow), distance(elbow, 1.9 * wrist - 0.9 * elbow)]
        to_core.append(distance(joint(side + "UpLeg"), joint(side + "Leg")))
    return points[np.min(to_core, 0) < 1.8 * np.min(to_arms, 0)]
