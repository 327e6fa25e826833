"""What can be measured on a stretch of human motion, in metres, seconds and degrees.

Measures of one side are of the left; mirror the features for the right.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..core.arrays import Bools, Floats
from .features import FPS, HUMAN
from .signals import joint_path


def measure(features: Floats) -> dict[str, Floats]:
    """Features [N, T, width] to one value per stretch for each measure."""

    def part(name: str) -> Floats:
        return features[..., HUMAN.columns[name]].astype(np.float32)

    def joint(name: str) -> Floats:
        return joint_path(features, name)

    def length(vectors: Floats) -> Floats:
        return np.linalg.norm(vectors, axis=-1)

    def rate(values: Floats) -> Floats:
        return np.gradient(values, axis=1) * FPS

    heading = np.degrees(part("turn")[..., 0].cumsum(1))
    velocity, hips = part("step") * FPS, part("height")[..., 0]
    speed = length(uniform_filter1d(velocity, 10, axis=1, mode="nearest"))
    ankles = np.stack([joint("LeftFoot"), joint("RightFoot")])
    balls = np.stack([joint("LeftToeBase"), joint("RightToeBase")])
    hands = np.stack([joint("LeftHand"), joint("RightHand")])
    shoulders = np.stack([joint("LeftArm"), joint("RightArm")])
    knees = np.stack([joint("LeftLeg"), joint("RightLeg")])[..., 2]
    reach = hands - shoulders
    clearance = np.minimum(ankles[..., 2] - 0.08, balls[..., 2] - 0.02)
    trunk = joint("Neck") - np.array([0, 0, 1]) * hips[..., None]
    lean = np.degrees(np.arccos((trunk[..., 2] / length(trunk)).clip(-1, 1)))
    forearm = hands[0] - joint("LeftForeArm")
    raised = (reach[0, ..., 2] > -0.05) & (forearm[..., 2] > 0.1) & (length(hands[0] - joint("Head")) > 0.25)
    swing = np.abs(rate(forearm[..., 0])) * uniform_filter1d(raised.astype(np.float32), 7, axis=1) ** 4
    outward = length(reach[0, ..., :2])
    striking = (np.abs(reach[0, ..., 2]) < 0.2) & (outward > 0.36) & (hands[0, ..., 1] < -0.15)
    head = part("rotations").reshape(*features.shape[:2], -1, 6)[
        :, :, HUMAN.turned.index(HUMAN.skeleton.index("Head"))
    ]
    head_up = head[..., 0] * head[..., 4] - head[..., 1] * head[..., 3]
    apart = length(hands[0] - hands[1])
    limb_speed = length(np.stack([rate(limb) for limb in (*hands, *ankles)])).mean(0)
    return {
        "turn": heading[:, -1],
        "turn_range": np.ptp(heading, axis=1),
        "turn_at_edges": np.maximum(np.abs(heading[:, 4]), np.abs(heading[:, -1] - heading[:, -5])),
        "forward": -velocity[..., 1].mean(1),
        "leftward": velocity[..., 0].mean(1),
        "drift": np.abs(velocity[..., 0].mean(1)),
        "speed": speed.mean(1),
        "least_speed": speed.min(1),
        "hips_start": hips[:, :3].mean(1),
        "hips_end": hips[:, -3:].mean(1),
        "hips_late": hips[:, -12:].max(1),
        "hips_lowest": hips.min(1),
        "hips_highest": hips.max(1),
        "flight": clearance.min(0).max(1),
        "flights": _count_spells(clearance.min(0) > 0.06),
        "kicks": _count_spells(ankles[..., 2].max(0) > 0.45),
        "flight_share": (clearance.min(0) > 0.03).mean(1),
        "off_ground_at_edges": clearance.max(0)[:, [0, 3, -4, -1]].max(1),
        "foot_height": ankles[0, ..., 2].max(1),
        "other_foot_height": ankles[1, ..., 2].max(1),
        "kick_reach": (length(ankles[0, ..., :2]) * (ankles[0, ..., 2] > 0.45)).max(1),
        "feet_ahead": -ankles[..., 1].mean(0)[:, -3:].mean(1),
        "stance": (ankles[0] - ankles[1])[..., 0].mean(1),
        "head_tilt": np.degrees(np.arccos(head_up.clip(-1, 1))).mean(1),
        "knee_end": knees.min(0)[:, -1],
        "lean": lean.max(1),
        "lean_start": lean[:, 0],
        "lean_end": lean[:, -1],
        "hand_height": reach[0, ..., 2].max(1),
        "other_hand_height": reach[1, ..., 2].max(1),
        "hands_at_start": reach[:, :, 0, 2].max(0),
        "hands_lowest": hands[..., 2].min((0, 2)),
        "hand_speed": length(rate(hands[0])).max(1),
        "hurl": (-rate(reach[0, ..., 1]) * (reach[0, ..., 2] > -0.1)).max(1),
        "hand_at_end": reach[0, :, -1, 2],
        "hand_to_head": length(hands[0] - joint("Head")).min(1),
        "wave": swing.sum(1) / FPS,
        "wave_throughout": np.min([half.sum(1) for half in np.array_split(swing, 2, axis=1)], 0) / FPS,
        "punch": (rate(outward) * striking).max(1),
        "punch_ahead": (-reach[0, ..., 1] * striking).max(1),
        "kick_ahead": (-ankles[0, ..., 1] * (ankles[0, ..., 2] > 0.45)).max(1),
        "hand_raised": np.median(reach[0, ..., 2], axis=1),
        "clap": (np.abs(rate(apart)) * (apart < 0.4)).mean(1),
        "energy": limb_speed.mean(1),
    }


def _count_spells(mask: Bools) -> Floats:
    return (np.diff(mask.astype(int), axis=1, prepend=0) > 0).sum(1).astype(np.float32)
