"""What a person's parts do from frame to frame. Sides are compared and events are counted on these.

Each is of the left side, and rests at its lowest, so that small movements do not count.
"""

import numpy as np

from ..core.arrays import Bools, Floats
from .features import HUMAN
from .layout import FPS


def joint_path(features: Floats, name: str) -> Floats:
    """[..., T, 3], over the ground under the hips and less the heading."""
    start = HUMAN.columns["positions"].start + 3 * HUMAN.placed.index(HUMAN.skeleton.index(name))
    return features[..., start : start + 3].astype(np.float32)


def signals(features: Floats) -> dict[str, Floats]:
    """Features [N, T, width] to [N, T] for each signal."""

    def joint(name: str) -> Floats:
        return joint_path(features, name)

    def over(values: Floats, rest: float) -> Floats:
        return (values - rest).clip(0)

    def length(vectors: Floats) -> Floats:
        return np.linalg.norm(vectors, axis=-1)

    hand, foot, other_foot = joint("LeftHand"), joint("LeftFoot"), joint("RightFoot")
    reach, forearm = hand - joint("LeftArm"), hand - joint("LeftForeArm")
    soles = [foot[..., 2] - 0.08, other_foot[..., 2] - 0.08]
    soles += [joint(side + "ToeBase")[..., 2] - 0.02 for side in ("Left", "Right")]
    hips = features[..., HUMAN.columns["height"].start]
    tips = np.stack([joint(name) for name in ("Head", "LeftHand", "RightHand", "LeftFoot", "RightFoot")])
    moved = tips[..., :2] - tips[:, :, :1, :2] + features[..., HUMAN.columns["step"]].cumsum(1)
    head = HUMAN.columns["rotations"].start + 6 * HUMAN.turned.index(HUMAN.skeleton.index("Head"))
    gaze = np.arctan2(features[..., head + 1], features[..., head]) + features[..., 0].cumsum(1)
    return {
        "air": over(np.min(soles, 0), 0.02),
        "foot": over(foot[..., 2], 0.16),
        "support": over(other_foot[..., 2] - foot[..., 2], 0),
        "knee": over(-joint("LeftLeg")[..., 2], -0.35),
        "arm": over(length(reach - (0.05, 0, -0.5)), 0.15),
        "punch": over(length(reach[..., :2]), 0.36) * (np.abs(reach[..., 2]) < 0.3),
        "throw": over(length(np.gradient(hand, axis=1)) * FPS, 1.5) ** 2,
        "swing": over(forearm[..., 0], -0.12) * (forearm[..., 2] > 0.08),
        "clap": over(-length(hand - joint("RightHand")), -0.35),
        "lean": over(hips - joint("Neck")[..., 2], -0.47),
        "low": over(-hips, -0.86),
        "gaze": over(gaze - gaze[:, :1].clip(0), 0.1),
        "left": over(moved[..., 0].max(0), 0.05),
        "forward": over(-moved[..., 1].min(0), 0.05),
        "backward": over(moved[..., 1].max(0), 0.05),
        "stride": (other_foot - foot)[..., 1],
        "straddle": (foot - other_foot)[..., 0],
    }


def upper_body() -> Bools:
    """The columns of what is above the hips."""
    above, columns = HUMAN.skeleton.below("Spine"), np.zeros(HUMAN.width, bool)
    columns[HUMAN.columns["rotations"]] = np.isin(HUMAN.turned, above).repeat(6)
    columns[HUMAN.columns["positions"]] = np.isin(HUMAN.placed, above).repeat(3)
    return columns
