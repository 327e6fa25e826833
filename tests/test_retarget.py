from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rigs import deformed, retarget, tubes

from motion_avatar_addon.core.arrays import unit
from motion_avatar_addon.core.clip import Clip, forward_kinematics
from motion_avatar_addon.core.rotations import about_z, from_rotvec, rotate
from motion_avatar_addon.core.skeleton import SIDES, standard_skeleton
from motion_avatar_addon.motion.features import FPS, HUMAN
from motion_avatar_addon.retarget.carry import transfer

STANDARD = HUMAN.skeleton
NO_MESH = np.empty((0, 3))


def reposed(seed, scale=1.0):
    """The standard skeleton in an A-pose with bent elbows, and with other proportions."""
    random = np.random.default_rng(seed)
    rotations = np.tile(np.eye(3), (1, len(STANDARD.names), 1, 1))
    for side, sign in zip(SIDES, (1, -1), strict=True):
        for name, turn in (
            ("ForeArm", (0, 0, -0.4)),
            ("Arm", (0, random.uniform(0, 1), 0)),
            ("UpLeg", (0, -0.1, 0)),
        ):
            limb = STANDARD.below(side + name)
            rotations[0, limb] = from_rotvec(sign * np.array(turn, float)) @ rotations[0, limb]
    heads = forward_kinematics(STANDARD, rotations, {})[0]
    stretch = scale * random.uniform(0.7, 1.3, 3)
    tails = heads + rotate(rotations[0], STANDARD.tails - STANDARD.heads)
    return replace(STANDARD, heads=heads * stretch, tails=tails * stretch)


def sliding_walk(frames=100):
    """Legs that swing like pendulums under hips that travel too fast for them and too low."""
    phase = np.arange(frames) * 2 * np.pi / 22
    rotations = np.tile(np.eye(3), (frames, len(STANDARD.names), 1, 1))
    contacts = np.zeros((frames, 2, 2))
    for foot, (side, own) in enumerate(zip(SIDES, (phase, phase + np.pi), strict=True)):
        thigh = 0.35 * np.sin(own) - 0.1
        for name, angle in (("UpLeg", thigh), ("Leg", thigh + 0.2 + 0.7 * (-np.cos(own)).clip(0) ** 2)):
            rotations[:, STANDARD.index(side + name)] = from_rotvec(angle[:, None] * (1, 0, 0))
        contacts[:, foot] = (np.cos(own) > -0.15)[:, None]
    return HUMAN.pose(rotations, np.arange(frames)[:, None] * (0, -1.3 / FPS, 0) + (0, 0, 0.88), contacts)


def skate(clip: Clip):
    feet = clip.positions[:, HUMAN.feet, :2]
    return np.linalg.norm(np.diff(feet, axis=0), axis=-1).min(1).mean() * clip.fps


@pytest.mark.parametrize("seed", range(8))
def test_limbs_point_as_the_source_does_from_any_rest_pose(wander, seed):
    source = wander(seed)
    moved = transfer(source, reposed(seed, scale=10.0 ** (seed % 5 - 2)))
    for side in SIDES:
        for start, end in (("Arm", "ForeArm"), ("ForeArm", "Hand"), ("UpLeg", "Leg"), ("Leg", "Foot")):
            ours, theirs = (unit(clip.path(side + end) - clip.path(side + start)) for clip in (moved, source))
            assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize(("seed", "fps", "scale"), [(0, 24, 1), (1, 30, 0.01), (2, 60, 100), (3, 29.97, 1)])
def test_sliding_feet_are_planted_on_the_floor(seed, fps, scale):
    source, skeleton = sliding_walk(), reposed(seed, scale)
    assert skate(source) > 0.15
    clip = retarget(source, skeleton, NO_MESH, fps)
    assert skate(clip) / scale < 0.005
    balls = clip.positions[:, HUMAN.feet[1::2], 2] - skeleton.head("LeftToeBase")[2]
    assert np.abs(balls.min(1)).max() / scale < 0.015
    assert -clip.path("Root")[-1, 1] / scale > 3
    knee_steps = np.linalg.norm(np.diff(clip.path("LeftLeg"), 2, axis=0), axis=1) * fps**2
    assert knee_steps.max() / scale < 120


def test_motion_starts_where_the_rig_stands_and_goes_where_it_faces():
    turn, place = about_z(np.array(2.0)), np.array([3.0, -4, 1])
    skeleton = replace(STANDARD, heads=STANDARD.heads @ turn.T + place, tails=STANDARD.tails @ turn.T + place)
    clip, plain = (retarget(sliding_walk(), rig, NO_MESH, 24) for rig in (skeleton, STANDARD))
    assert_allclose(clip.positions, plain.positions @ turn.T + place, atol=1e-6)
    assert_allclose(clip.path("Root")[0], place, atol=1e-6)
    later = retarget(sliding_walk(), skeleton, NO_MESH, 24, pose=clip[-1:])
    assert_allclose(later.path("Root")[0], clip.path("Root")[-1], atol=1e-6)


def test_in_place_keeps_the_steps_and_drops_the_travel():
    moving, still = (retarget(sliding_walk(), STANDARD, NO_MESH, 24, in_place=flag) for flag in (False, True))
    assert_allclose(still.path("Root"), 0, atol=1e-9)
    assert_allclose(still.rotations, moving.rotations)


def test_hanging_arms_clear_a_wide_body():
    clip = sliding_walk(20)
    rotations = clip.rotations.copy()
    for side, sign in zip(SIDES, (1, -1), strict=True):
        rotations[:, STANDARD.below(side + "Arm")] = from_rotvec(np.array([0, sign * np.pi / 2, 0]))
    angle, height = np.meshgrid(np.linspace(0, 2 * np.pi, 60), np.linspace(0, 1.1, 60))
    barrel = np.stack([0.28 * np.cos(angle), 0.25 * np.sin(angle), height], -1).reshape(-1, 3)
    moved = retarget(HUMAN.pose(rotations, clip.path("Hips"), clip.contacts), STANDARD, barrel, 20)
    assert ((moved.path("LeftHand") - moved.path("Hips"))[:, 0] > 0.28).all()


def test_a_tail_that_the_clip_lacks_follows_through():
    tailed = standard_skeleton("biped", optional=True)
    source = sliding_walk(60)
    stop = np.minimum(np.arange(60), 20)
    halting = replace(
        source,
        rotations=source.rotations[stop],
        positions=source.positions[stop],
        contacts=source.contacts[stop],
    )
    clip = retarget(halting, tailed, NO_MESH, 30)
    stiff = clip.path("Hips") + rotate(clip.turn("Hips"), tailed.head("Tail5") - tailed.head("Hips"))
    swing = np.linalg.norm(clip.path("Tail5") - stiff, axis=1)
    assert 0.01 < swing.max() < 0.4
    assert swing[-1] < 0.1 * swing.max()


def test_a_hand_on_the_floor_stays_out_of_it():
    clip = sliding_walk(10)
    rotations = np.tile(np.eye(3), (10, len(STANDARD.names), 1, 1))
    rotations[:, STANDARD.below("Spine")] = from_rotvec(np.array([2.6, 0, 0]))
    rotations[:, STANDARD.below("LeftArm")] = from_rotvec(np.array([0, np.pi / 2, 0]))
    ape = replace(STANDARD, heads=STANDARD.heads * (1.4, 1, 1), tails=STANDARD.tails * (1.4, 1, 1))
    bowed, body = (
        Clip(ape, FPS, rotations, forward_kinematics(ape, rotations, {}), clip.contacts * 0 + 1),
        tubes(ape, 0.02),
    )
    assert deformed(body, bowed)[..., 2].min() < -0.1
    moved = retarget(bowed, ape, body.mesh.vertices, FPS, skin=body.skin)
    assert deformed(body, moved)[..., 2].min() > -0.01
    assert_allclose(moved.path("Hips")[:, 2], ape.head("Hips")[2], atol=0.02)


def test_a_capture_whose_rest_pose_is_a_heap_is_stood_up():
    source = sliding_walk()
    tumbles = from_rotvec(np.random.default_rng(0).normal(size=(len(STANDARD.names), 3)))
    tumbles[:2] = np.eye(3)
    heads = forward_kinematics(STANDARD, tumbles[None], {})[0]
    names = tuple(name.replace("Root", "Reference") for name in STANDARD.names)
    heap = replace(
        STANDARD, names=names, heads=heads, tails=heads + rotate(tumbles, STANDARD.tails - STANDARD.heads)
    )
    clip = retarget(
        Clip(heap, FPS, source.rotations @ tumbles.swapaxes(1, 2), source.positions), STANDARD, NO_MESH, FPS
    )
    assert (clip.turn("Spine2")[:, 2, 2] > 0.98).all()
    assert clip.path("Root")[-1, 1] < -3
    for start, end in (("LeftArm", "LeftHand"), ("RightUpLeg", "RightLeg")):
        ours, theirs = (unit(each.path(end) - each.path(start)) for each in (clip, source))
        assert (ours * theirs).sum(1).mean() > 0.97
