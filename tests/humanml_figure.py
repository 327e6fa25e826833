"""Our clips as HumanML3D would hold them: 22 joints of a figure with other proportions than ours."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from motion_avatar_addon.core.rotations import rotate

JOINTS = (  # parent, offset from it on our axes, and the bone of ours that turns that offset
    (0, (0.059, 0.018, -0.082), "Hips"),
    (0, (-0.060, 0.014, -0.091), "Hips"),
    (0, (0.004, 0.038, 0.124), "Hips"),
    (1, (0.043, -0.008, -0.391), "LeftUpLeg"),
    (2, (-0.043, 0.005, -0.388), "RightUpLeg"),
    (3, (0.004, -0.027, 0.140), "Spine"),
    (4, (-0.015, 0.037, -0.430), "LeftLeg"),
    (5, (0.019, 0.035, -0.424), "RightLeg"),
    (6, (-0.002, -0.003, 0.057), "Spine1"),
    (7, (0.041, -0.122, -0.060), "LeftFoot"),
    (8, (-0.035, -0.130, -0.062), "RightFoot"),
    (9, (-0.013, 0.033, 0.216), "Spine2"),
    (9, (0.072, 0.019, 0.114), "Spine2"),
    (9, (-0.083, 0.024, 0.112), "Spine2"),
    (12, (0.010, -0.050, 0.089), "Head"),
    (13, (0.128, 0.019, 0.0), "LeftShoulder"),  # lower than in its T-pose, as when the arms hang
    (14, (-0.122, 0.009, 0.0), "RightShoulder"),
    (16, (0.255, 0.023, -0.016), "LeftArm"),
    (17, (-0.260, 0.031, -0.014), "RightArm"),
    (18, (0.266, 0.007, 0.013), "LeftForeArm"),
    (19, (-0.269, 0.006, 0.007), "RightForeArm"),
)


def humanml_joints(clip, noise=0.0, seed=0):
    """[T, 22, 3], Y up. Each coordinate drifts slowly by `noise` metres, and jitters by a fifth of it."""
    joints = np.zeros((len(clip), 22, 3))
    for joint, (parent, offset, bone) in enumerate(JOINTS, 1):
        joints[:, joint] = joints[:, parent] + rotate(clip.turn(bone), np.array(offset))
    joints += ((clip.path("LeftUpLeg") + clip.path("RightUpLeg")) / 2 - joints[:, 1:3].mean(1))[:, None]
    drift, jitter = np.random.default_rng(seed).standard_normal((2, *joints.shape))
    drift = gaussian_filter1d(drift, 4, axis=0)
    joints += noise * (drift / drift.std() + jitter / 5)
    return joints[..., [0, 2, 1]] * (1, 1, -1)
