from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from motion_avatar_addon.core.clip import Clip, forward_kinematics
from motion_avatar_addon.core.rotations import about_z, from_rotvec
from motion_avatar_addon.core.skeleton import MIRROR, opposite, standard_skeleton
from motion_avatar_addon.motion.animal.features import ANIMAL, ANIMAL_PLANS, body_unit


def flutter(body_plan, seed, frames=60):
    """Every bone turns at random while the body travels, and rises well over the ceiling and comes down."""
    random, skeleton = np.random.default_rng(seed), standard_skeleton(body_plan, True)
    own = from_rotvec(gaussian_filter1d(random.normal(0, 0.6, (frames, len(skeleton.names), 3)), 4, axis=0))
    own[:, 1] = about_z(np.linspace(0, 2, frames)) @ own[:, 1]
    rotations = np.tile(np.eye(3), (*own.shape[:2], 1, 1))
    for bone, parent in list(enumerate(skeleton.parents))[1:]:
        rotations[:, bone] = rotations[:, parent] @ own[:, bone]
    time = np.linspace(0, 1, frames)
    path = np.column_stack([time**2, -3 * time, 0.8 + 3 * np.sin(np.pi * time) ** 2]) * body_unit(skeleton)
    positions = forward_kinematics(skeleton, rotations, {1: skeleton.heads[1] + path})
    return Clip(skeleton, 20, rotations, positions, np.zeros((frames, len(skeleton.legs), 2)))


@pytest.mark.parametrize("body_plan", ANIMAL_PLANS)
@pytest.mark.parametrize("seed", range(3))
def test_features_give_back_the_clip(body_plan, seed):
    clip = flutter(body_plan, seed)
    features = ANIMAL.encode(clip)
    back = ANIMAL.decode(features, clip.skeleton)
    turn = clip.turn("Hips")[0] @ back.turn("Hips")[0].T  # a decoded clip starts heading along -Y
    start = clip.skeleton.head("Hips")
    error = (back.positions[:, 1:] - start) @ turn.T + start - clip.positions[:, 1:]
    assert np.abs(error).max() < 0.02 * body_unit(clip.skeleton)


@pytest.mark.parametrize("body_plan", ANIMAL_PLANS)
def test_features_mirror_and_scale_with_the_body(body_plan):
    clip = flutter(body_plan, 0)
    skeleton, features = clip.skeleton, ANIMAL.encode(clip)
    positions = ANIMAL.decode(features, skeleton).positions
    twins = [skeleton.index(opposite(name)) for name in skeleton.names]
    assert np.allclose(
        ANIMAL.decode(ANIMAL.mirrored(features), skeleton).positions, positions[:, twins] * MIRROR
    )
    larger = replace(skeleton, heads=7 * skeleton.heads, tails=7 * skeleton.tails)
    assert np.allclose(ANIMAL.decode(features, larger).positions, 7 * positions, atol=1e-3)
