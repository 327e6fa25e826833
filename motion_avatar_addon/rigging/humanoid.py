"""Fit the biped skeleton to a solid in its own frame: measured where the mesh shows a joint, by
human proportions where clothes hide it."""

from dataclasses import astuple, replace
from typing import TypeVar

import numpy as np

from ..core.arrays import Floats, unit
from ..core.errors import MotionAvatarError
from ..core.skeleton import SIDES, Skeleton, standard_skeleton
from .arms import Arm, fit_arms
from .legs import Leg, find_footprint, fit_leg, hidden_footprint
from .neck import cut_neck
from .volume import Volume

Limb = TypeVar("Limb", Arm, Leg)

SYMMETRY_TOLERANCE = 0.025  # of the height: limbs that differ by less are made mirror images
DEEPEST_BODY = 0.75  # front to back, over the height
# Hip height over shoulder height, by shoulder height over stature: chibi, toddler, child, adult.
HIPS_BY_SHOULDER_HEIGHT = ([0.5, 0.68, 0.76, 0.81], [0.48, 0.57, 0.63, 0.655])
# A tall hat looks like a chibi's head, but leaves the shoulders narrow for their height.
HIPS_BY_SHOULDER_WIDTH = ([0.135, 0.22], [0.65, 0.48])
SPINE_SHARES = {"Hips": 0.09, "Spine": 0.25, "Spine1": 0.44, "Spine2": 0.65}  # from hip joints to neck


def fit_humanoid(volume: Volume, points: Floats, triangles: Floats) -> Skeleton:
    """`points` [N, 3] are surface samples; `triangles` [T, 3, 3] are those that cross the mirror plane."""
    trunk_depths = volume.centres[volume.mirrored, 1]
    if len(trunk_depths) == 0 or np.ptp(np.quantile(trunk_depths, [0.03, 0.97])) > DEEPEST_BODY:
        raise MotionAvatarError(
            "The mesh is too long for its height to be a humanoid that stands upright along Z."
        )
    arms = _even_out(*fit_arms(volume))
    shoulder = (arms[0].shoulder + arms[1].shoulder) / 2

    halves = [points[points[:, 0] * side > 0] * (side, 1, 1) for side in (1, -1)]
    left_foot, right_foot = (find_footprint(half) or hidden_footprint(half, shoulder) for half in halves)
    if left_foot is None or right_foot is None:
        raise MotionAvatarError("No pair of feet was found; the mesh must be a humanoid standing on both.")
    hip = _hip(volume, triangles, shoulder, (left_foot.heel[0] + right_foot.heel[0]) / 2)
    legs = _even_out(
        fit_leg(volume, halves[0], left_foot, hip, 1), fit_leg(volume, halves[1], right_foot, hip, -1)
    )

    _check_stance(arms, legs)

    heads, tails = _trunk(volume, hip, shoulder, arms[0].radius)
    for name, mirror, arm, leg in zip(SIDES, ((1, 1, 1), (-1, 1, 1)), arms, legs, strict=True):
        collar = np.array(
            [0.22 * arm.shoulder[0], heads["Neck"][1], (arm.shoulder[2] * 2 + heads["Neck"][2]) / 3]
        )
        chains = {
            ("Shoulder", "Arm", "ForeArm", "Hand"): (
                collar,
                arm.shoulder,
                arm.elbow,
                arm.wrist,
                arm.knuckles,
            ),
            ("UpLeg", "Leg", "Foot", "ToeBase"): (leg.hip, leg.knee, leg.ankle, leg.ball, leg.toe),
        }
        for bones, joints in chains.items():
            for bone, head, tail in zip(bones, joints, joints[1:], strict=False):
                heads[name + bone], tails[name + bone] = head * mirror, tail * mirror

    standard = standard_skeleton("biped")
    return replace(
        standard,
        heads=np.array([heads[name] for name in standard.names]),
        tails=np.array([tails[name] for name in standard.names]),
    )


def _check_stance(arms: tuple[Arm, Arm], legs: tuple[Leg, Leg]) -> None:
    """Antlers, fins and wings can pass for arms, but not in the places that arms have."""
    for arm, leg in zip(arms, legs, strict=True):
        if abs(arm.shoulder[1] - leg.ankle[1]) > 0.3 or leg.toe[2] > 0.1:
            raise MotionAvatarError("The mesh does not stand upright on two feet, as a humanoid must.")
        if unit(arm.wrist - arm.shoulder)[2] > 0.7 or arm.shoulder[0] <= 0:
            raise MotionAvatarError("The mesh does not hold two arms out in a T-pose or an A-pose.")
    if abs(arms[0].shoulder[2] - arms[1].shoulder[2]) > 0.1:
        raise MotionAvatarError("One arm lies too close to the body; move it out into an A-pose.")


def _even_out(left: Limb, right: Limb) -> tuple[Limb, Limb]:
    pairs = list(zip(astuple(left), astuple(right), strict=True))
    if max(np.linalg.norm(ours - theirs) for ours, theirs in pairs) > SYMMETRY_TOLERANCE:
        return left, right
    even = type(left)(*((ours + theirs) / 2 for ours, theirs in pairs))
    return even, even


def _section(volume: Volume, height: float, half_width: float) -> tuple[Floats, float]:
    """The middle of the trunk at this height, and the trunk's half width there."""
    layer = volume.layer(height)
    inner = layer[np.abs(volume.centres[layer, 0]) < half_width]
    if len(inner) == 0:
        return volume.core_of(np.arange(len(volume))) * (0, 1, 0) + (0, 0, height), half_width
    centre = np.array([0, volume.core_of(inner)[1], height])
    places = volume.centres[layer]
    row = places[np.abs(places[:, 1] - centre[1]) < 1.5 * volume.size, 0]
    columns = np.unique((np.abs(row) / volume.size).astype(int))
    unbroken = (columns - columns[:1] == np.arange(len(columns))).sum()
    return centre, float(unbroken + columns[:1].sum() - 0.5) * volume.size


def _hip(volume: Volume, triangles: Floats, shoulder: Floats, stance: float) -> Floats:
    """The left hip joint: a little above the crotch, if the crotch is where a crotch can be."""
    by_head = np.interp(shoulder[2], *HIPS_BY_SHOULDER_HEIGHT)
    by_build = np.interp(shoulder[0] / shoulder[2], *HIPS_BY_SHOULDER_WIDTH)
    expected = float(max(by_head, by_build)) * shoulder[2]
    centre, half_width = _section(volume, expected, shoulder[0])
    stoutness = _section(volume, (expected + shoulder[2]) / 2, shoulder[0])[1] / shoulder[2]
    lowest = float(np.interp(stoutness, [0.17, 0.3], [0.9, 0.55])) * expected

    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    level = np.abs(normals[:, 2]) > np.abs(normals[:, 1])
    middles = triangles.mean(1)
    under = level & (np.abs(middles[:, 1] - centre[1]) < 0.4 * half_width)
    heights = triangles[under, :, 2].max(1, initial=0) + max(0.07 * shoulder[2], 0.4 * half_width)
    heights = heights[(heights > lowest) & (heights < 1.1 * expected)]
    height = expected if len(heights) == 0 else heights.min() + 0.5 * (expected - heights.min())

    centre, half_width = _section(volume, height, shoulder[0])
    apart = np.clip(0.52 * half_width, 0.42 * shoulder[0], max(0.6 * shoulder[0], min(stance, shoulder[0])))
    return centre + np.array([apart, 0, 0])


def _trunk(
    volume: Volume, hip: Floats, shoulder: Floats, arm_radius: float
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Heads and tails of the bones from Root to Head."""
    torso = shoulder[2] - hip[2]
    lowest = shoulder[2] + 0.6 * arm_radius
    highest = lowest + min(0.42 * (1 - lowest), 0.28 * torso)
    back = _section(volume, lowest + 0.1 * torso, 0.4 * shoulder[0])[0][1]
    cut = cut_neck(volume, np.array([0, back, lowest]), np.array([0, back, highest]), 2 * shoulder[0])
    skull = cut.centre * (0, 1, 1) + cut.normal * min(0.5 * cut.radius, 0.06 * torso)
    skull[1] += 0.25 * (_section(volume, skull[2] + 0.35 * (1 - skull[2]), shoulder[0])[0][1] - skull[1])
    neck_height = min(shoulder[2] + 0.13 * torso, (shoulder[2] + skull[2]) / 2)
    neck = np.array([0, (back + skull[1]) / 2, neck_height])

    heads = {"Root": hip * (0, 1, 0)}
    for name, share in SPINE_SHARES.items():
        straight = hip * (0, 1, 1) + share * (neck - hip * (0, 1, 1))
        heads[name] = (straight + _section(volume, straight[2], 0.6 * shoulder[0])[0]) / 2
    heads |= {"Neck": neck, "Head": skull}
    tails = dict(zip(heads, list(heads.values())[1:], strict=False))
    tails["Root"] = heads["Root"] + (0, 0.14, 0)
    tails["Head"] = np.array([0, skull[1], max(1.0, skull[2] + 0.02)])
    return heads, tails
