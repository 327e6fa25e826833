"""The proportions of a neutral skeleton that poses are scaled by."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ....core.arrays import FORWARD, LEFT, UP, Floats, Ints, unit
from ....core.skeleton import SIDES, Skeleton
from .script import Build, entries

SPRAWL = 0.6  # a leg whose foot stands out by more than this share of its length rows instead of swinging


@dataclass(frozen=True, eq=False)
class Legs:
    """Arrays over the legs, in the order of `Skeleton.legs`."""

    pairs: tuple[str, ...]  # "f", "m", "n" or "h", from the front
    bones: Ints  # [L, 4]
    parents: Ints
    joints: Floats  # [L, 5, 3]: hip, knee, ankle, ball and tip
    sides: Floats  # 1 on the left, -1 on the right
    front: Floats  # 1 for a front leg, else 0
    lengths: Floats  # from hip to ball, as it stands
    toes: Floats  # their lengths
    spans: Floats  # [2, L], from hip to ankle, folded and at full stretch
    reaches: Floats  # from hip to ball, at full stretch
    sprawled: Floats  # 1 or 0
    swing_axes: Floats  # [L, 3]: turning about these moves the foot forward,
    splay_axes: Floats  # outward and up,
    flex_axes: Floats  # and folds it under
    foot_share: Floats  # of that fold; a hock cannot bend forward, so a hind leg curls its toes instead
    toe_share: Floats


@dataclass(frozen=True, eq=False)
class Body:
    skeleton: Skeleton
    build: Build
    spine: list[int]
    neck: list[int]
    head: int
    tail: list[int]
    legs: Legs | None
    loose: list[list[int]]  # the chains that come to rest on the ground
    parents: Ints
    offsets: Floats  # [J, 3], from the parent's head
    descent: Floats  # [J, J]: 1 where the column's offset lies on the way from the hips to the row's bone
    spans: Floats  # [J, 3], from each bone's head to its tail
    elevations: Floats  # [J], radians above level; along the tail, looking backwards
    floors: Floats  # [J], the height at which a bone's end rests on the ground
    size: float  # the unit of travel and altitude
    leg: float  # the unit of weight shifts
    pivot: Floats  # the point between the hip joints, about which it pitches
    centre: Floats  # the point on the ground about which it turns
    trunk: float  # from hips to shoulders
    incline: float  # of the trunk, in radians
    drop: float  # how far it sinks from standing to lying on its belly
    girth: float  # the height of its spine when it lies on its side


def elevation(spans: Floats) -> Floats:
    """The angle above the forward direction."""
    return np.arctan2(spans[..., 2], -spans[..., 1])


def _measure_legs(skeleton: Skeleton) -> Legs:
    names = skeleton.legs
    bones = np.array([skeleton.chain(name) for name in names])
    joints = np.concatenate([skeleton.heads[bones], skeleton.tails[bones[:, -1:]]], axis=1)
    stems = [name.removeprefix("Left").removeprefix("Right") for name in names]
    pairs = tuple({"FrontLeg": "f", "MidLeg": "m", "Mid2Leg": "n", "Leg": "h"}[stem] for stem in stems)
    sides = np.array([1.0 if name.startswith("Left") else -1.0 for name in names])
    line = joints[:, 3] - joints[:, 0]
    lengths = np.linalg.norm(line, axis=-1)
    upper, lower, foot, toes = np.linalg.norm(np.diff(joints, axis=1), axis=-1).T
    standing = np.linalg.norm(joints[:, 2] - joints[:, 0], axis=-1)
    folded = np.minimum(np.maximum(upper, lower) - 0.45 * np.minimum(upper, lower), standing)
    stretched = np.maximum(0.98 * (upper + lower), standing)
    front = np.array([pair == "f" for pair in pairs], float)
    askew = np.arccos((unit(joints[:, 3] - joints[:, 2]) * unit(line)).sum(-1).clip(-1, 1))
    foot_share = np.where(front, 1 - 0.35 * askew.clip(0, 1), askew.clip(0.15, 1))
    sprawled = ((np.abs(line[:, 0]) > SPRAWL * lengths) | (len(names) > 4))[:, None]
    raising = np.cross(unit(line * (1, 1, 0)), UP)
    return Legs(
        pairs,
        bones,
        np.array(skeleton.parents)[bones[:, 0]],
        joints,
        sides,
        front,
        lengths,
        toes,
        np.stack([folded, stretched]),
        np.maximum(0.985 * (stretched + foot), lengths),
        sprawled[:, 0].astype(float),
        np.where(sprawled, -sides[:, None] * UP, -LEFT),
        np.where(sprawled, raising, sides[:, None] * FORWARD),
        np.where(sprawled, -0.4 * raising, LEFT),
        foot_share,
        np.where(front, 0.3, 1.3 - foot_share),
    )


@lru_cache(maxsize=256)
def measure(skeleton: Skeleton, species: str) -> Body:
    spine, neck, tail = (skeleton.chain(name) for name in ("Spine", "Neck", "Tail"))
    head, parents = skeleton.index("Head"), np.array(skeleton.parents)
    heads, spans = skeleton.heads, skeleton.tails - skeleton.heads
    back = skeleton.tails[spine[-1]] - heads[spine[0]]
    trunk = float(np.linalg.norm(back))
    elevations = elevation(spans)
    elevations[tail] = np.unwrap(elevation(spans[tail] * (1, -1, 1)))
    lowest = float(heads[spine, 2].min())
    legs = _measure_legs(skeleton) if skeleton.legs else None
    if legs:
        leg = float(legs.lengths.mean())
        size = max(leg, 0.9 * trunk)
        pivot = legs.joints[-1, 0] * (0, 1, 1)
        centre = legs.joints[:, 3].mean(0) * (0, 1, 0)
        # The belly hangs about level with the elbows and knees.
        hip, knee = legs.joints[:, :2, 2].min(0)
        drop = float(np.clip(knee, 0.4 * hip, (0.78 if len(legs.sides) == 2 else 0.64) * hip))
        girth = float(min(max(0.65 * (lowest - drop), 1.3 * legs.joints[:, 0, 0].max()), 0.8 * lowest))
    else:
        size = leg = float(np.linalg.norm(spans[[*spine, *neck, head, *tail]], axis=-1).sum()) / 3
        pivot, centre = heads[spine[0]], heads[spine[0]] * (0, 1, 0)
        drop, girth = 0.0, min(lowest, 0.25 * size)
    floors = np.full(len(heads), 0.3 * girth)
    floors[neck], floors[head] = girth, 0.7 * girth
    floors[skeleton.chain("LeftWing") + skeleton.chain("RightWing")] = 0.6 * girth
    floors = np.minimum(floors, skeleton.tails[:, 2])
    floors[spine] = np.minimum(heads[spine, 2], girth)
    limbs = [skeleton.chain(side + limb) for side in SIDES for limb in ("Wing", "Arm")]
    loose = [chain for chain in ([*neck, head], tail, *limbs) if chain]
    descent = np.zeros((len(heads), len(heads)))
    for bone in range(spine[0] + 1, len(heads)):
        descent[bone] = descent[parents[bone]]
        descent[bone, bone] = 1
    return Body(
        skeleton=skeleton,
        build=Build(**entries(species, "builds")),
        spine=spine,
        neck=neck,
        head=head,
        tail=tail,
        legs=legs,
        loose=loose,
        parents=parents,
        offsets=heads - heads[parents],
        descent=descent,
        spans=spans,
        elevations=elevations,
        floors=floors,
        size=size,
        leg=leg,
        pivot=pivot,
        centre=centre,
        trunk=trunk,
        incline=float(elevation(back)),
        drop=drop,
        girth=girth,
    )
