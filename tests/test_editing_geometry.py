import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from motion_avatar_addon.core.curves import across_gaps
from motion_avatar_addon.motion.animal.features import ANIMAL
from motion_avatar_addon.motion.features import HUMAN
from motion_avatar_addon.motion.flow.known import Known, sketch
from motion_avatar_addon.motion.inpainting import Canvas, met
from motion_avatar_addon.retarget.grafting import grafted
from motion_avatar_addon.retarget.looping import closed, repeated
from motion_avatar_addon.retarget.paths import Course
from motion_avatar_addon.retarget.puppet import make_puppet
from motion_avatar_addon.retarget.reading import read_clip
from motion_avatar_addon.retarget.root import closes
from motion_avatar_addon.scene.describing import is_nameless

quick = settings(max_examples=25, deadline=None, derandomize=True)
masks = st.lists(st.booleans(), min_size=40, max_size=40).map(np.array)
PERSON = make_puppet(HUMAN.skeleton)


def track(features):
    return HUMAN.track(HUMAN.parts(features))


@quick
@given(masks, st.sampled_from([3, np.inf]), st.sampled_from([0, 2]))
def test_gaps_are_filled_from_the_known_values_alone(known, reach, momentum):
    values, other = np.random.default_rng(0).normal(size=(2, 40, 2))
    filled = across_gaps(values, known, reach, momentum)
    assert_allclose(filled[known], values[known])
    assert_allclose(filled, across_gaps(np.where(known[:, None], values, other), known, reach, momentum))


@quick
@given(masks)
def test_a_take_meets_every_known_pose_in_its_place(wander, known):
    truth, drawn = (HUMAN.encode(wander(seed, 40)) for seed in (1, 2))
    known[0] = True
    ours, theirs = HUMAN.decode(met(HUMAN, drawn, Canvas(truth, known, known))), HUMAN.decode(truth)
    assert_allclose(ours.positions[known], theirs.positions[known], atol=1e-6)


@quick
@given(masks)
def test_the_sketch_goes_through_the_waypoints_and_sees_no_hidden_pose(wander, known):
    known[0] = True
    truth, mask = HUMAN.encode(wander(3, 40)), torch.tensor(known[None])

    def sketched(features):
        columns, loose = torch.zeros(1, HUMAN.width, dtype=torch.bool), torch.tensor([False])
        given = Known(torch.tensor(features[None]).float(), mask, columns, mask, loose)
        return sketch(given, HUMAN, torch.zeros(HUMAN.width))[0][0].numpy()

    for ours, theirs in zip(track(sketched(truth)), track(truth), strict=True):
        assert_allclose(ours[known], theirs[known], atol=1e-4)
    assert_allclose(
        sketched(truth + np.outer(~known, np.arange(HUMAN.width) > 2)), sketched(truth), atol=1e-5
    )


@pytest.mark.parametrize("layout", [HUMAN, ANIMAL])
def test_every_column_belongs_to_one_chain_and_mirrors_to_the_other_side(layout):
    assert (np.sum(list(layout.chains.values()), 0) == 1).all()
    assert (layout.chains["LeftLeg"][layout.mirror[0]] == layout.chains["RightLeg"]).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_graft_keeps_what_is_fixed_and_a_reading_loses_nothing(wander, seed):
    old, fixed = wander(seed), np.random.default_rng(seed).random(60) < 0.3
    reading = read_clip(old, PERSON)
    clip = grafted(PERSON.read(wander(seed + 9)), reading.clip, fixed, PERSON, 0.5)
    back = reading.on_rig(clip.moved(-reading.added), np.arange(60))
    assert_allclose(back.positions[fixed], old.positions[fixed], atol=1e-9)
    assert_allclose(back.rotations[fixed], old.rotations[fixed], atol=1e-9)
    assert np.abs(back.rotations - old.rotations).max() > 0.1


@pytest.mark.parametrize("seed", range(6))
def test_any_motion_closes_and_repeats_without_a_jump(wander, seed):
    clip = closed(PERSON.read(wander(seed, size=0.3)), PERSON)
    moves = np.linalg.norm(np.diff(repeated(clip, 2).positions[:, 1:], axis=0), axis=-1).max(1)
    assert closes(clip)
    assert moves[57:61].max() < 1.5 * moves[5:54].max()


@pytest.mark.parametrize("radius", [0.8, 3, 40])
def test_a_circle_has_its_length_and_turns_once(radius):
    angles = np.linspace(0, 2 * np.pi, 400)
    course = Course.through(radius * np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1), 0.9)
    points, turns = course.at(np.linspace(-1, 2, 50) * course.length)
    assert course.length == pytest.approx(2 * np.pi * radius, rel=1e-3)
    assert_allclose(np.linalg.norm(points, axis=1), radius, atol=0.03)
    assert_allclose(np.diff(turns[:, 0]), 6 * np.pi / 49, atol=0.02)


def test_only_names_that_say_nothing_are_replaced():
    assert all(
        map(is_nameless, ["mixamo.com", "Armature|mixamo.com|Layer0", "Take 001", "05_20", "Action.002"])
    )
    assert not any(map(is_nameless, ["Walk", "Take off", "Idle_01", "Armature|Run", "走る", "Basement"]))
