"""Rotations, clips and features, as seeded properties."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from motion_avatar_addon.core.arrays import unit
from motion_avatar_addon.core.clip import headings
from motion_avatar_addon.core.rotations import (
    about_z,
    between,
    from_6d,
    from_rotvec,
    rotate,
    slerp,
    to_6d,
    to_rotvec,
)
from motion_avatar_addon.core.skeleton import opposite
from motion_avatar_addon.motion.features import HUMAN

quick = settings(max_examples=25, derandomize=True, deadline=None)
seeds = st.integers(0, 2**32 - 1)
directions = st.tuples(*[st.integers(-2, 2)] * 3).filter(any).map(lambda v: np.array(v, float))


@quick
@given(directions, directions, st.booleans())
def test_between_turns_one_direction_to_another_even_its_opposite(start, end, reverse):
    end = -start if reverse else end
    turn = between(start, end)
    assert_allclose(turn @ unit(start), unit(end), atol=1e-9)
    assert np.linalg.det(turn) == pytest.approx(1)


@quick
@given(seeds)
def test_six_numbers_give_back_the_rotation_and_noise_gives_a_rotation(seed):
    turns = Rotation.random(8, rng=seed).as_matrix()
    assert_allclose(from_6d(to_6d(turns)), turns, atol=1e-9)
    noisy = from_6d(to_6d(turns) + np.random.default_rng(seed).normal(0, 0.2, (8, 6)))
    assert_allclose(noisy @ noisy.swapaxes(1, 2), np.tile(np.eye(3), (8, 1, 1)), atol=1e-9)


@quick
@given(seeds, st.floats(0, 1))
def test_slerp_covers_its_share_of_the_angle(seed, amount):
    start, end = Rotation.random(2, rng=seed).as_matrix()
    whole, part = to_rotvec(start.T @ end), to_rotvec(start.T @ slerp(start, end, amount))
    assert_allclose(part, amount * whole, atol=1e-6)


@pytest.mark.parametrize("tilt", [(0, 0, 0), (np.pi / 2, 0, 0), (-np.pi / 2, 0, 0), (0, 1.4, 0)])
def test_heading_is_found_standing_and_lying(tilt):
    angles = np.linspace(0, 9, 50)
    assert_allclose(headings(about_z(angles) @ from_rotvec(np.array(tilt, float)), 0.01), angles, atol=1e-9)


@quick
@given(seeds)
def test_features_give_back_the_clip_moved_to_the_origin(wander, seed):
    clip = wander(seed)
    decoded = HUMAN.decode(HUMAN.encode(clip))
    back = about_z(headings(clip.turn("Hips"), 3)[0])
    start = clip.path("Hips")[0] * (1, 1, 0)
    assert_allclose(rotate(back, decoded.positions[:, 1:]) + start, clip.positions[:, 1:], atol=1e-9)
    assert_allclose(decoded.contacts, clip.contacts)


@quick
@given(seeds)
def test_mirrored_features_are_those_of_the_mirrored_clip(wander, seed):
    clip, flip = wander(seed), np.diag([-1.0, 1, 1])
    twins = [clip.skeleton.index(opposite(name)) for name in clip.skeleton.names]
    mirror = HUMAN.pose(
        flip @ clip.rotations[:, twins] @ flip, clip.path("Hips") @ flip, clip.contacts[:, ::-1]
    )
    assert_allclose(HUMAN.mirrored(HUMAN.encode(clip)), HUMAN.encode(mirror), atol=1e-9)


@pytest.mark.parametrize("fps", [12, 24, 29.97, 60])
def test_resampling_keeps_the_length_and_the_ends(wander, fps):
    clip = wander(0, frames=121)
    resampled = clip.resample(fps)
    assert len(resampled) == round(6 * fps) + 1
    assert_allclose(resampled.rotations[[0, -1]], clip.rotations[[0, -1]], atol=1e-9)
