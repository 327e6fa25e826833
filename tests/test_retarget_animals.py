from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rigs import deformed, placed, renamed, rested, retarget, tubes, varied, with_chains
from scipy.ndimage import gaussian_filter1d

from motion_avatar_addon.core.clip import Clip, forward_kinematics
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.rotations import from_rotvec
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.retarget.legs import ball_path
from motion_avatar_addon.retarget.neutral import neutral_skeleton
from motion_avatar_addon.retarget.puppet import make_puppet
from motion_avatar_addon.retarget.refit import refit
from motion_avatar_addon.retarget.retargeter import play
from motion_avatar_addon.training.zoogen.synth.synthesiser import synthesise

WALKERS = ("quadruped", "bird", "theropod", "winged_quadruped", "hexapod", "octopod")


def motion(skeleton, body_plan, action):
    return synthesise(
        skeleton, body_plan, action, np.random.default_rng(0), seconds=None if action == "die" else 2.5
    )


def sloppy(clip):
    """With errors like a model's: each joint wobbles by 3 degrees, and the hips go too far."""
    wobble = gaussian_filter1d(np.random.default_rng(1).normal(size=clip.positions.shape), 2, axis=0)
    rotations = from_rotvec(0.13 * wobble) @ clip.rotations
    positions = forward_kinematics(clip.skeleton, rotations, {1: clip.path("Hips") * (1, 1.1, 1.03)})
    return replace(clip, rotations=rotations, positions=positions)


def perform(character, action, spoil=sloppy):
    puppet = make_puppet(character.skeleton, character.mesh.vertices, character.skin)
    source = spoil(motion(neutral_skeleton(puppet), puppet.body_plan, action))
    return play(source, make_puppet(source.skeleton), puppet, 24), puppet


def size_of(character):
    return np.ptp(character.mesh.vertices, axis=0).max()


def skate(clip, puppet, size):
    """In cm/s at a size of 1.8 m."""
    balls = np.stack([ball_path(puppet.read(clip), leg)[:, :2] for leg in puppet.legs], 1)
    speeds = np.sort(np.linalg.norm(np.diff(balls, axis=0), axis=-1), 1) * clip.fps
    return speeds[:, : len(puppet.legs) // 2].mean() * 180 / size


@pytest.mark.parametrize("body_plan", WALKERS)
def test_a_sloppy_walk_is_planted_on_any_number_of_legs(body_plan):
    character = placed(tubes(varied(body_plan, 1)), 1.0, 1.3, (2, 0, 0))
    clip, puppet = perform(character, "walk")
    assert skate(clip, puppet, size_of(character)) < 0.5
    assert np.abs(deformed(character, clip)[..., 2].min(1)).max() < 0.01 * size_of(character)
    travel = clip.path("Root")[-1] - clip.path("Root")[0]
    assert travel @ (np.sin(1), -np.cos(1), 0) > 0.95 * np.linalg.norm(travel) > puppet.leg_length
    assert_allclose(clip.path("Root")[:, 2], 0, atol=1e-9)


def test_a_walk_whose_contacts_have_holes_still_stands_on_half_its_feet():
    def holed(clip):
        kept = (
            gaussian_filter1d(np.random.default_rng(0).normal(size=clip.contacts.shape[:2]), 2, axis=0) > -0.1
        )
        return replace(sloppy(clip), contacts=clip.contacts * kept[..., None])

    character = tubes(standard_skeleton("quadruped"))
    assert skate(*perform(character, "walk", holed), size_of(character)) < 2


@pytest.mark.parametrize("legs", [[0, 2, 4], [0, 1, 3, 4], [0, 1, 2, 2.7, 3, 4]])
def test_legs_of_two_to_five_bones_are_planted_and_do_not_flip(legs):
    character = renamed(tubes(with_chains("quadruped", Leg=legs, FrontLeg=legs, Spine=2), 0.02))
    clip, puppet = perform(character, "walk")
    assert skate(clip, puppet, size_of(character)) < 1
    assert (clip.rotations[1:] * clip.rotations[:-1]).sum((2, 3)).min() > 1 + 2 * np.cos(np.radians(50))


@pytest.mark.parametrize("body_plan", [*WALKERS, "serpent", "fish"])
def test_a_dead_body_rests_on_the_ground_and_nothing_goes_through_it(body_plan):
    character = tubes(varied(body_plan, 2))
    clip, puppet = perform(character, "die", lambda clip: clip)
    heights = (deformed(character, clip)[..., 2] - puppet.stance.position[2]) / size_of(character)
    assert heights.min() > -0.01
    assert heights[-1].min() < 0.01


def test_a_head_and_a_tail_bend_out_of_the_ground_and_the_body_stays_down():
    standard = standard_skeleton("winged_quadruped")
    character, still = tubes(standard), motion(standard, "winged_quadruped", "idle")
    rotations = still.rotations.copy()
    for name, pitch in (("Neck", 1.9), ("Tail1", -1.2)):
        rotations[:, standard.below(name)] = from_rotvec(np.array([pitch, 0, 0]))
    drooping = replace(
        still, rotations=rotations, positions=forward_kinematics(standard, rotations, {1: still.path("Hips")})
    )
    assert deformed(character, drooping)[..., 2].min() < -0.5
    clip = retarget(drooping, standard, character.mesh.vertices, 20, skin=character.skin)
    assert deformed(character, clip)[..., 2].min() > -0.01 * size_of(character)
    assert_allclose(clip.path("Hips")[:, 2], still.path("Hips")[:, 2], atol=0.03)


def test_flight_is_left_free():
    character = tubes(standard_skeleton("bird"))
    source = motion(character.skeleton, "bird", "fly")
    clip = retarget(source, character.skeleton, character.mesh.vertices, source.fps, skin=character.skin)
    assert_allclose(clip.path("Hips")[:, 2], source.path("Hips")[:, 2], atol=1e-3)


def test_wings_that_rest_folded_keep_their_shape_on_the_ground_and_open_in_the_air():
    spread = tubes(standard_skeleton("bird"))
    folded = rested(spread, motion(spread.skeleton, "bird", "idle"), 0)
    standing, _ = perform(folded, "walk", lambda clip: clip)
    assert_allclose(standing.turn("LeftWing3"), standing.turn("Spine2"), atol=1e-6)
    gliding, _ = perform(folded, "glide", lambda clip: clip)
    assert np.linalg.norm(gliding.path("LeftWing3") - gliding.path("RightWing3"), axis=1).mean() > 0.55


def test_a_coiled_snake_stretches_out_on_its_belly():
    straight = tubes(standard_skeleton("serpent"), 0.04)
    clip, _ = perform(rested(straight, motion(straight.skeleton, "serpent", "sleep"), -1), "slither")
    assert np.linalg.norm(clip.path("Head") - clip.path("Tail9"), axis=1).min() > 1
    assert clip.positions[:, clip.skeleton.chain("Tail"), 2].max() < 0.08


def test_a_rig_that_rests_in_mid_stride_stands_square():
    square = tubes(standard_skeleton("quadruped"))
    striding = rested(square, motion(square.skeleton, "quadruped", "trot"), 3)
    assert abs((striding.skeleton.head("LeftToeBase") - striding.skeleton.head("RightToeBase"))[1]) > 0.1
    clip, _ = perform(striding, "idle", lambda clip: clip)
    assert np.abs((clip.path("LeftToeBase") - clip.path("RightToeBase"))[:, 1:]).max() < 0.03


def test_travel_scales_with_the_legs():
    source = motion(standard_skeleton("quadruped"), "quadruped", "walk")
    near, far = (
        retarget(source, rig.skeleton, rig.mesh.vertices, 24).path("Root")[-1, 1]
        for rig in (placed(tubes(source.skeleton), scale=scale) for scale in (1, 3))
    )
    assert far == pytest.approx(3 * near, rel=1e-3)


def test_an_artists_walk_in_place_stays_in_place_and_its_feet_go_back_evenly():
    source = motion(standard_skeleton("quadruped"), "quadruped", "walk")
    keyed = replace(source, positions=source.positions - source.path("Root")[:, None], contacts=None)
    character = tubes(varied("quadruped", 3))
    clip = retarget(keyed, character.skeleton, character.mesh.vertices, 20, skin=character.skin)
    assert_allclose(clip.path("Root")[:, :2], clip.path("Root")[:1, :2].repeat(len(clip), 0), atol=1e-9)
    held = clip.contacts[1:, -1, 1] * clip.contacts[:-1, -1, 1] > 0
    steps = np.diff(clip.path("RightToeBase")[:, 1])[held]
    assert held.mean() > 0.4
    assert steps.std() < 0.1 * steps.mean()


def test_motion_for_other_legs_is_refused():
    source = motion(standard_skeleton("bird"), "bird", "walk")
    with pytest.raises(MotionAvatarError, match=r"bird.*quadruped"):
        retarget(source, standard_skeleton("quadruped"), np.empty((0, 3)), 24)


def test_a_refit_to_moved_joints_leaves_the_skin_of_the_feet_where_it_went():
    before = standard_skeleton("quadruped")
    clip = motion(before, "quadruped", "walk")
    heads = before.heads.copy()
    heads[[before.index(name) for name in ("Hips", "LeftLeg", "LeftFoot", "RightFrontLeg")]] += (
        0,
        0.02,
        0.02,
    )
    moved = refit(
        Clip(before, clip.fps, clip.rotations, clip.positions), replace(before, heads=heads), np.empty((0, 3))
    )
    for name in ("LeftToeBase", "RightFrontToeBase", "Root"):
        assert_allclose(moved.path(name), clip.path(name), atol=2e-3)
