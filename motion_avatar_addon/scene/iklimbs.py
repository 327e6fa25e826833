"""Where the bones of an IK limb have to be for it to show a motion. Matrices are in the armature's space.

The solver bends a hidden chain of two bones with a plain hinge, so that it works alike on any rig. Each of
the limb's own bones turns with a follower on that chain or on a control, whose keys hold what a hinge cannot:
the twist of a forearm, or the sideways give of a knee that is nearly straight.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from ..core.arrays import Floats, unit
from ..core.rotations import inverse, rotate

POLE_DISTANCE = 0.7  # from the line between hip and ankle, in limb lengths
BENT = np.radians(8)  # a joint that bends less says little of where it points
BACKWARD = np.radians(110)  # one that points further from its usual way bends away from the pole
FIRST_GUESS = np.radians(20)  # the bend that the solver starts from

Matrices = Mapping[str, Floats]  # by bone: [4, 4] at rest, or [T, 4, 4] posed


@dataclass(frozen=True)
class Limb:
    """Names of bones. An arm's are told as a leg's."""

    bones: tuple[str, ...]  # the rig's own: the thigh and the shin, then any foot, and then any toe
    followers: tuple[str, ...]  # one for each
    control: str  # at the ball of the foot, or else at the ankle
    heel: str  # turns the foot about its ball. Empty without a toe
    pole: str
    socket: str  # the pole turns this, and not the upper bone, which would flip over in a deep fold
    upper: str
    lower: str
    parents: Mapping[str, str]  # of the added bones; empty for none


def joints(limb: Limb, rests: Matrices, poses: Matrices) -> list[Floats]:
    """[T, 3] each: the hip, the knee, the ankle and any ball."""
    heads = [poses[bone][:, :3, 3] for bone in limb.bones]
    if len(heads) == 2:
        shin = limb.bones[1]
        heads.append((poses[shin] @ np.linalg.solve(rests[shin], rests[limb.control][:, 3]))[:, :3])
    return heads


def limb_channels(
    limb: Limb, rests: Matrices, lengths: Mapping[str, float], poses: Matrices
) -> dict[tuple[str, str], Floats]:
    """What the added bones are keyed to, by bone and property. A "rotation" is [T, 3, 3]."""
    hip, knee, ankle, *ball = joints(limb, rests, poses)
    turns = [rotation_of(poses[bone]) @ rests[bone][:3, :3].T for bone in limb.bones]  # from rest
    thigh, shin = (np.linalg.norm(span, axis=1, keepdims=True) for span in (knee - hip, ankle - knee))
    line = unit(ankle - hip)
    hinge, side = _hinge(unit(knee - hip), unit(ankle - knee), turns[0], rests[limb.upper][:3, 0])
    outward = unit(np.cross(hinge, line))
    hinge = np.cross(line, outward)
    along = ((knee - hip) * line).sum(1, keepdims=True)
    bent = (
        hip
        + along * line
        + side[:, None] * np.linalg.norm(knee - hip - along * line, axis=1)[:, None] * outward
    )
    pole = (hip + ankle) / 2 + outward * POLE_DISTANCE * (thigh + shin).mean()

    def carried(name: str, turn: Floats, head: Floats) -> Floats:
        return as_matrices(turn @ rests[name][:3, :3], head)

    def spanning(name: str, head: Floats, tail: Floats) -> Floats:
        axes = np.stack([hinge, unit(tail - head), np.cross(hinge, unit(tail - head))], -1)
        return as_matrices(axes * np.linalg.norm(tail - head, axis=1)[:, None, None] / lengths[name], head)

    placed = {
        limb.control: carried(limb.control, turns[-1], (ball or [ankle])[0]),
        limb.pole: carried(limb.pole, turns[0], pole),
        **dict.fromkeys((limb.socket, limb.upper), spanning(limb.upper, hip, bent)),
        limb.lower: spanning(limb.lower, bent, ankle),
    }
    placed |= {name: poses[bone] for name, bone in zip(limb.followers, limb.bones, strict=True)}
    keyed = [(limb.control, "location"), (limb.pole, "location"), (limb.socket, "location")]
    keyed += [(name, "rotation") for name in (limb.control, *limb.followers)]
    keyed += [(limb.socket, "scale"), (limb.lower, "scale")]
    if ball:
        placed[limb.heel] = carried(limb.heel, turns[2], ball[0])
        keyed += [(limb.heel, "rotation"), (limb.followers[2], "location")]
    known, channels = {**poses, **placed}, {}
    for name, channel in keyed:
        parent = limb.parents[name]
        rest = known[parent] @ np.linalg.solve(rests[parent], rests[name]) if parent else rests[name][None]
        if channel == "scale":  # they inherit their parents' average
            ratio = np.cbrt(np.linalg.det(placed[name]) / np.linalg.det(rest).clip(1e-12))
            channels[name, channel] = np.repeat(ratio[:, None], 3, 1)
        else:
            channels[name, channel] = local(rest, placed[name], channel)
    at_rest = rests[limb.upper][:3, :3].T @ rests[limb.lower][:3, 1]
    guess = -side * FIRST_GUESS - np.arctan2(at_rest[2], at_rest[1])
    return channels | {(limb.lower, "rotation_euler"): guess[:, None]}


def local(rest: Floats, pose: Floats, channel: str) -> Floats:
    """The "location" or "rotation" that takes a bone to `pose` from where its parent leaves it."""
    if channel == "rotation":
        return inverse(rotation_of(rest)) @ rotation_of(pose)
    return rotate(np.linalg.inv(rest[:, :3, :3] + 1e-12 * np.eye(3)), pose[:, :3, 3] - rest[:, :3, 3])


def rotation_of(matrices: Floats) -> Floats:
    """Without the scale. Where there is shear, Y stays, as it does in Blender."""
    x, y = matrices[..., :3, 0], unit(np.add(matrices[..., :3, 1], (0, 1e-12, 0)))
    z = unit(np.cross(np.add(x, (1e-12, 0, 0)), y))
    return np.stack([np.cross(y, z), y, z], -1)


def as_matrices(axes: Floats, heads: Floats) -> Floats:
    matrices = np.tile(np.eye(4), (len(heads), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = axes, heads
    return matrices


def _hinge(thigh: Floats, shin: Floats, turn: Floats, at_rest: Floats) -> tuple[Floats, Floats]:
    """The knee's axis [T, 3], and 1 where it bends towards the pole or -1 where it bends away.

    While the limb is straight the axis stays with the thigh, so the pole never flips.
    """
    normals = np.cross(shin, thigh)
    bends = np.arctan2(np.linalg.norm(normals, axis=1), (thigh * shin).sum(1))
    usual = rotate(inverse(turn), normals).mean(0) + np.sin(BENT / 4) * at_rest
    across = unit(np.cross(thigh, turn @ unit(usual)))
    usual = np.cross(across, thigh)
    angles = np.arctan2((normals * across).sum(1), (normals * usual).sum(1))
    backward = np.abs(angles) > BACKWARD
    trust = (bends / BENT) ** 6
    neighbours = np.convolve(np.ones(len(trust) - 1), (1, 1))
    bands = np.stack([trust + neighbours + 0.01, -np.ones(len(trust))])
    angles = solveh_banded(bands, trust * (angles - np.pi * np.sign(angles) * backward), lower=True)
    hinge = usual * np.cos(angles)[:, None] + across * np.sin(angles)[:, None]
    return hinge, np.where((normals * hinge).sum(1) * np.maximum(bends, 1) < -np.sin(BENT / 2), -1.0, 1.0)
