"""Rotations from HumanML3D's joint positions."""

import numpy as np
import pytest
from humanml_figure import humanml_joints

from motion_avatar_addon.core.arrays import unit
from motion_avatar_addon.core.rotations import about_z, from_rotvec, inverse, to_rotvec
from motion_avatar_addon.motion.features import HUMAN
from motion_avatar_addon.motion.momask.kinematics import solve

SKELETON, FRAMES = HUMAN.skeleton, 80
TIME = np.linspace(0, 1, FRAMES)[:, None]
LIMBS = [
    SKELETON.index(side + bone) for side in ("Left", "Right") for bone in ("UpLeg", "Leg", "Arm", "ForeArm")
]


def posed(**local):
    """A clip from the left side's and the trunk's rotation vectors in degrees, which the right mirrors."""
    rotations = np.tile(np.eye(3), (FRAMES, len(SKELETON.names), 1, 1))
    for bone, name in enumerate(SKELETON.names[1:], 1):
        turn = np.radians(local.get(name.removeprefix("Left").removeprefix("Right"), np.zeros(3)))
        mirror = (1, -1, -1) if name.startswith("Right") else 1
        rotations[:, bone] = rotations[:, SKELETON.parents[bone]] @ from_rotvec(turn * mirror)
    return HUMAN.pose(rotations, np.tile(SKELETON.head("Hips"), (FRAMES, 1)))


def degrees(first, second):
    return np.degrees(np.linalg.norm(to_rotvec(inverse(first) @ second), axis=-1))


@pytest.mark.parametrize("seed", range(6))
def test_bent_limbs_get_their_twist_back_in_any_orientation(seed):
    random = np.random.default_rng(seed)

    def swaying(low, high):
        return random.uniform(low, high) * (1 - TIME) + random.uniform(low, high) * TIME

    clip = posed(
        Hips=swaying([-180] * 3, [180] * 3),
        UpLeg=swaying((-90, -30, -30), (20, 5, 30)),
        Leg=swaying((45, 0, 0), (120, 0, 0)),
        Arm=swaying((-50, -60, -80), (40, 70, 10)),
        ForeArm=swaying((0, 0, -110), (0, 0, -45)),
    )
    errors = degrees(clip.rotations, solve(humanml_joints(clip)).rotations)
    assert errors[:, SKELETON.index("Hips")].max() < 4
    assert errors[:, LIMBS].max() < 16


def test_limbs_that_straighten_and_bend_backwards_do_not_flip():
    bend = 22 + 38 * np.cos(4 * np.pi * TIME)
    clip = posed(Arm=(0, 75, 0), ForeArm=bend * (0, 0, -1), Leg=bend * (1, 0, 0))
    rotations = solve(humanml_joints(clip, noise=0.005)).rotations
    assert degrees(rotations[1:], rotations[:-1]).max() < 15
    assert degrees(clip.rotations, rotations)[:, LIMBS].max() < 30


def test_a_straight_arm_circles_without_flipping():
    rotations = solve(humanml_joints(posed(Arm=(0, 80, 0)), noise=0.005)).rotations
    assert degrees(rotations[1:], rotations[:-1]).max() < 5
    clip, arm = posed(Arm=(0, 70, 0)), SKELETON.below("LeftArm")
    clip.rotations[:, arm] = from_rotvec(TIME * (2 * np.pi, 0, 0))[:, None] @ clip.rotations[:, arm]
    rotations = solve(humanml_joints(clip)).rotations
    assert degrees(rotations[1:], rotations[:-1]).max() < 15


def test_a_straight_leg_turns_out_with_its_foot():
    clip = posed(UpLeg=(0, 0, 40))
    assert degrees(clip.turn("LeftLeg"), solve(humanml_joints(clip)).turn("LeftLeg")).max() < 8


def test_any_size_stands_on_the_floor_with_both_feet_down():
    joints = humanml_joints(posed())
    for clip in (solve(joints), solve(0.7 * joints + (0, 0.05, 0))):
        assert np.abs(clip.positions[:, HUMAN.feet] - SKELETON.heads[HUMAN.feet]).max() < 0.025
        assert clip.contacts.all()


def test_feet_that_were_fitted_with_raised_toes_stand_flat():
    solved = solve(humanml_joints(posed(Foot=(-12, 0, 0))))
    assert degrees(solved.turn("LeftFoot"), np.eye(3)).max() < 5


def test_a_raised_foot_is_no_contact_and_heading_carries_over():
    clip = posed()
    clip.rotations[:, SKELETON.below("LeftLeg")] = from_rotvec(np.array([1.5, 0, 0]))
    solved = solve(humanml_joints(HUMAN.pose(about_z(np.array(2.0)) @ clip.rotations, clip.path("Hips"))))
    assert (solved.contacts == [[0, 0], [1, 1]]).all()
    assert degrees(solved.turn("Hips"), about_z(np.array(2.0))).max() < 4


def test_nonsense_still_gives_rotations():
    rotations = solve(unit(np.random.default_rng(0).standard_normal((40, 22, 3)))).rotations
    assert np.allclose(rotations @ inverse(rotations), np.eye(3), atol=1e-6)
