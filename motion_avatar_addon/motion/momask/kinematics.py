"""HumanML3D's 22 joint positions as rotations of the standard skeleton, by inverse kinematics.

Positions say where a bone points but not how it is twisted. Knees and elbows are hinges, which settles the
twist of a bent limb; a straight one keeps that of the frames around it, follows its foot, or relaxes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d

from ...core.arrays import FORWARD, LEFT, UP, Floats, ramp, unit
from ...core.clip import Clip
from ...core.limbs import two_bone_turns
from ...core.rotations import about_z, between, from_rotvec, inverse, rotate, slerp
from ...core.skeleton import MIRROR, SIDES
from ..features import HUMAN
from ..grounding import grounded

SKELETON = HUMAN.skeleton
PELVIS, WAIST, RIBS, CHEST, NECK, HEAD = 0, 3, 6, 9, 12, 15
HIP, KNEE, ANKLE, TOE, COLLAR, SHOULDER, ELBOW, WRIST = 1, 4, 7, 10, 13, 16, 18, 20  # the right is the next
REST = {  # bones of HumanML3D's figure in its T-pose, made symmetric, on our axes
    (PELVIS, HIP): np.array([0.059, 0.016, -0.086]),
    (PELVIS, WAIST): np.array([0, 0.038, 0.124]),
    (WAIST, RIBS): np.array([0, -0.027, 0.138]),
    (CHEST, NECK): np.array([0, 0.034, 0.212]),
    (NECK, HEAD): np.array([0, -0.05, 0.089]),
}
TOE_OUT = np.radians(17)
FOOT_SLOPES = np.radians([10, 25])  # from ankle to toe when flat on the floor: it differs between captures
KNEE_OUT = 0.013  # metres by which its knee lies outside the line from our hip to its ankle
PALM = from_rotvec(np.radians(25) * LEFT)  # a hand at ease is turned a little palm down
HEAD_TURNING = 0.8  # radians for each unit that the neck points sideways: heads turn more than they tilt
STEADYING = 0.8  # frames over which the trunk is smoothed: on its short bones 1 cm is 5 degrees
STRAIGHT, BENT = np.radians([8, 35])  # between them a limb's plane comes to be trusted
WIDEST_TWIST = np.radians([125, 165])  # from relaxed. Further, it is a joint that bends a little backwards
STIFFNESS, RELAXING, FOOT_TRUST = 0.3, 0.004, 0.1  # the twist's weights, where a bent limb's plane has 1


@dataclass(frozen=True)
class Limb:
    """A left limb. Its lower bone swings about `hinge`."""

    bones: tuple[str, str, str]
    hinge: Floats
    relaxed: Floats  # the middle of the directions that it can point in: it never points the opposite way
    hanging: Floats  # where it points when its hinge is level and square to the body


LEG = Limb(("UpLeg", "Leg", "Foot"), LEFT, np.array([0.1, -0.6, -1]), -UP)
ARM = Limb(("Arm", "ForeArm", "Hand"), -UP, np.array([1, -0.8, -0.6]), LEFT)


def joint_positions(features: Floats) -> Floats:
    """HumanML3D features [T, 263] to its 22 joints [T, 22, 3], Y up."""
    heading = np.exp(2j * (np.cumsum(features[:, 0]) - features[:, 0]))  # the ground plane as x + iz
    steps = np.append(0, features[:-1, 1] + 1j * features[:-1, 2])
    local = np.concatenate([features[:, None, 3:4] * (0, 1, 0), features[:, 4:67].reshape(-1, 21, 3)], axis=1)
    ground = np.cumsum(heading * steps)[:, None] + heading[:, None] * (local[..., 0] + 1j * local[..., 2])
    return np.stack([ground.real, local[..., 1], ground.imag], axis=-1)


def solve(joints: Floats) -> Clip:
    """The clip, with contacts, of joints [T, 22, 3] that are Y up and at FPS, scaled to our legs' length."""
    joints = joints[..., [0, 2, 1]] * (1, -1, 1)
    legs = joints[:, [[HIP, KNEE, ANKLE], [HIP + 1, KNEE + 1, ANKLE + 1]]]
    joints = joints * _length(_heads("Left", LEG)) / np.median(_length(legs))
    rotations = _trunk(gaussian_filter1d(joints - joints[:, :1], STEADYING, axis=0, mode="nearest"))
    to_hips = SKELETON.head("Hips") - SKELETON.head("LeftUpLeg") * (0, 1, 1)
    hips = joints[:, HIP : HIP + 2].mean(1) + rotate(rotations[:, SKELETON.index("Hips")], to_hips)
    trunk = HUMAN.pose(rotations, hips)
    for right, side in enumerate(SIDES):
        sign = 1 - 2 * right
        pelvis, chest, hip = trunk.turn("Hips"), trunk.turn("Spine2"), trunk.path(side + "UpLeg")
        knee, ankle, toe, shoulder, elbow, wrist = (
            joints[:, joint + right] for joint in (KNEE, ANKLE, TOE, SHOULDER, ELBOW, WRIST)
        )
        knee = knee - sign * KNEE_OUT * pelvis[..., 0]
        foot, rest_foot = unit(toe - ankle), _flat_foot(ankle, toe) * (sign, 1, 1)
        toes = _foot_hinge(unit(ankle - knee), foot, rest_foot)
        thigh, shin = _limb(side, LEG, pelvis, hip, (hip, knee, ankle), toes)
        arm, forearm = _limb(side, ARM, chest, trunk.path(side + "Arm"), (shoulder, elbow, wrist))
        turns = thigh, shin, _foot(shin, foot, rest_foot, ankle[:, 2]), arm, forearm, forearm @ PALM
        rotations[:, [SKELETON.index(side + bone) for bone in (*LEG.bones, *ARM.bones)]] = np.stack(turns, 1)
    return grounded(rotations, hips)


def _trunk(joints: Floats) -> Floats:
    """Rotations [T, J, 3, 3] with the limbs at rest. With no joint above it, the head follows the neck."""

    def span(start: int, end: int) -> Floats:
        return joints[:, end] - joints[:, start]

    rise = joints[:, WAIST] - joints[:, HIP : HIP + 2].mean(1)
    pelvis = _aimed(REST[PELVIS, WAIST] - REST[PELVIS, HIP] * (0, 1, 1), LEFT, rise, span(HIP + 1, HIP))
    across = span(SHOULDER + 1, SHOULDER) + span(COLLAR + 1, COLLAR)
    chest = _aimed(REST[CHEST, NECK], LEFT, span(CHEST, NECK), across)
    waist = _swung(slerp(pelvis, chest, 1 / 3), REST[WAIST, RIBS], span(WAIST, RIBS))
    sideways = (unit(span(NECK, HEAD)) * chest[..., 0]).sum(-1)
    neck = _swung(chest @ about_z(HEAD_TURNING * sideways), REST[NECK, HEAD], span(NECK, HEAD))
    turns = {"Hips": pelvis, "Spine": waist, "Spine1": slerp(waist, chest, 0.5), "Spine2": chest}
    rotations = np.tile(np.eye(3), (len(joints), len(SKELETON.names), 1, 1))
    for bone, turn in (turns | {"Neck": neck, "Head": neck}).items():
        rotations[:, SKELETON.index(bone)] = turn
    return rotations


def _limb(
    side: str, limb: Limb, parent: Floats, root: Floats, seen: tuple[Floats, ...], hint: Floats | None = None
) -> tuple[Floats, Floats]:
    """The upper and lower bone's rotations, from `root` on our body to the last of the three joints seen.

    `hint` is another guess at the hinge, as long as it is trusted.
    """
    flip = MIRROR if side == "Right" else np.ones(3)
    rest_hinge = limb.hinge * flip * flip.prod()  # an axis mirrors the other way
    upper, lower = unit(seen[1] - seen[0]), unit(seen[2] - seen[1])
    middle = limb.relaxed * flip
    relaxed = rotate(
        _swung(parent @ between(limb.hanging * flip, middle), limb.hanging * flip, upper), rest_hinge
    )
    bend = np.arccos((upper * lower).sum(-1).clip(-1, 1))
    plane = unit(np.cross(upper, lower)) * ramp(np.minimum(bend, np.pi - bend), STRAIGHT, BENT)[:, None]
    hinge = _steady_hinge(upper, relaxed, [plane] if hint is None else [plane, hint])

    bones = np.diff(_heads(side, limb), axis=0)
    upper_turn = _aimed(bones[0], rest_hinge, upper, hinge)
    lower_turn = _swung(from_rotvec(hinge * bend[:, None]) @ upper_turn, bones[1], lower)
    joint = root + rotate(upper_turn, bones[0])
    end = joint + rotate(lower_turn, bones[1])
    # Near straight, a centimetre of reach is 15 degrees of bend: there the angle is kept, not the distance.
    reach, wanted = np.linalg.norm(end - root, axis=1), np.linalg.norm(seen[2] - root, axis=1)
    reach += (wanted - reach) * ramp(bend, BENT, 2.5 * BENT)
    goal = root + unit(seen[2] - root) * reach[:, None]
    turns = two_bone_turns(root, joint, end, goal, np.cross(upper, hinge))
    return turns[0] @ upper_turn, turns[1] @ lower_turn


def _steady_hinge(bone: Floats, relaxed: Floats, guesses: list[Floats]) -> Floats:
    """The hinge whose twist about `bone` best fits the guesses, changes slowly, and stays near `relaxed`.

    The twist is an angle from relaxed and never wraps, so it cannot flip.
    """
    quarter = np.cross(bone, relaxed)
    cosine, sine = ((np.array(guesses) * axis).sum(-1) for axis in (relaxed, quarter))
    angles = np.arctan2(sine, cosine)
    weights = np.hypot(sine, cosine) * ramp(np.abs(angles), *WIDEST_TWIST[::-1])
    diagonal = weights.sum(0) + RELAXING + 2 * STIFFNESS
    diagonal[[0, -1]] -= STIFFNESS
    twist = solveh_banded([np.full(len(bone), -STIFFNESS), diagonal], (weights * angles).sum(0))[:, None]
    return np.cos(twist) * relaxed + np.sin(twist) * quarter


def _flat_foot(ankle: Floats, toe: Floats) -> Floats:
    """Where a left foot points at rest. It slopes as it does while this take stands on it."""
    slopes = np.arcsin(unit(ankle - toe)[:, 2])
    still = np.linalg.norm(np.gradient(ankle, axis=0), axis=1) < 0.01
    flat = slopes[still & (ankle[:, 2] < min(ankle[:, 2].min() + 0.03, 0.15)) & (slopes > 0)]
    slope = np.clip(np.median(flat), *FOOT_SLOPES) if len(flat) else FOOT_SLOPES[1]
    return np.cos(slope) * rotate(about_z(TOE_OUT), FORWARD) - np.sin(slope) * UP


def _foot_hinge(shin: Floats, foot: Floats, rest_foot: Floats) -> Floats:
    """The knee's hinge if it points where the toes do. A pointed foot says little."""
    trust = FOOT_TRUST * ramp(np.linalg.norm(np.cross(shin, foot), axis=1), 0.4, 0.8)
    return rotate(_aimed(-UP, rest_foot, shin, foot), LEFT) * trust[:, None]


def _foot(shin: Floats, foot: Floats, rest_foot: Floats, height: Floats) -> Floats:
    """It rolls with the shin, except that on the floor its sole is level."""
    carried, level = _swung(shin, rest_foot, foot), _aimed(rest_foot, UP, foot, UP)
    near = ramp((carried * level).sum((-1, -2)), *(1 + 2 * np.cos(np.radians([60, 30]))))
    heel_down = ramp(np.abs(foot[:, 2] - rest_foot[2]), 0.4, 0.15) * ramp(height, 0.2, 0.13)
    return slerp(carried, level, near * heel_down)


def _aimed(rest: Floats, rest_beside: Floats, line: Floats, beside: Floats) -> Floats:
    """The rotations that take `rest` to `line`, and `rest_beside` as near to `beside` as that allows."""
    return _axes(line, beside) @ inverse(_axes(rest, rest_beside))


def _axes(line: Floats, beside: Floats) -> Floats:
    x, z = unit(line), unit(np.cross(line, beside))
    return np.stack([x, np.cross(z, x), z], -1)


def _swung(rotations: Floats, rest: Floats, line: Floats) -> Floats:
    """`rotations`, turned further by the shortest arc that makes the bone `rest` point along `line`."""
    return between(rotate(rotations, rest), line) @ rotations


def _heads(side: str, limb: Limb) -> Floats:
    return np.array([SKELETON.head(side + bone) for bone in limb.bones])


def _length(chains: Floats) -> Floats:
    return np.linalg.norm(np.diff(chains, axis=-2), axis=-1).sum(-1)
