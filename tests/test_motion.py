"""The shipped motion model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motion_avatar_addon.core.clip import headings
from motion_avatar_addon.core.errors import ModelMissingError, MotionAvatarError
from motion_avatar_addon.core.plan import Step
from motion_avatar_addon.core.vocabulary import ACTIONS
from motion_avatar_addon.motion.features import HUMAN
from motion_avatar_addon.motion.generator import generate_motion
from motion_avatar_addon.motion.measures import measure
from motion_avatar_addon.motion.momask.small import SmallMoMask
from motion_avatar_addon.motion.rules import human_rules
from motion_avatar_addon.motion.timing import share_seconds
from motion_avatar_addon.runtime.store import shipped_models

WALK, WAVE = Step("walk", "walks forward"), Step("wave", "waves with her right hand", side="right")


def height(clip, bone):
    return clip.path(bone)[:, 2]


def travel(clip):
    return clip.path("Hips")[-1] - clip.path("Hips")[0]


def reach(clip, side):
    return np.linalg.norm((clip.path(side + "Hand") - clip.path(side + "Arm"))[:, :2], axis=1)


SIGNS = {
    Step("idle", "stands still"): lambda clip: np.ptp(clip.positions, axis=0).max() < 0.25,
    WALK: lambda clip: 0.6 < -travel(clip)[1] / clip.seconds < 1.8,
    Step("walk", "walks backwards", direction="backward"): lambda clip: travel(clip)[1] > 1,
    Step("run", "runs"): lambda clip: -travel(clip)[1] / clip.seconds > 2,
    Step("jump", "jumps"): lambda clip: clip.positions[:, HUMAN.feet, 2].min(1).max() > 0.1,
    WAVE: lambda clip: height(clip, "RightHand").max() > 1.4 > height(clip, "LeftHand").max(),
    Step("kick", "kicks with the left leg", side="left"): lambda clip: height(clip, "LeftFoot").max() > 0.55,
    Step("punch", "punches"): lambda clip: (
        max(np.ptp(reach(clip, side)) for side in ("Left", "Right")) > 0.15
    ),
    Step("sit", "sits down"): lambda clip: height(clip, "Hips")[0] > 0.8 > 0.72 > height(clip, "Hips")[-1],
    Step("crouch", "crouches"): lambda clip: height(clip, "Hips")[-1] < 0.65,
    Step("turn", "turns right", direction="right"): lambda clip: (
        -2.2 < headings(clip.turn("Hips"), 1)[-1] < -1
    ),
}


@pytest.mark.parametrize("step", SIGNS, ids=lambda step: step.text)
def test_a_step_does_what_it_says(step):
    assert SIGNS[step](generate_motion([step]))


def test_a_seed_repeats_and_another_differs():
    first, again, other = (generate_motion([Step("dance", "dances")], 3, seed) for seed in (1, 1, 2))
    assert np.array_equal(first.positions, again.positions)
    assert np.abs(first.positions - other.positions).mean() > 0.03


def test_steps_come_in_order_without_a_jump_between_them():
    clip = generate_motion([WALK, WAVE])
    assert height(clip, "RightHand")[:40].max() < 1.2 < 1.4 < height(clip, "RightHand")[-40:].max()
    assert -travel(clip[0:40])[1] > 1.2 > np.linalg.norm(travel(clip[-30:]))
    assert np.linalg.norm(np.diff(clip.path("Head"), 2, axis=0), axis=1).max() < 0.04


def test_a_long_walk_fills_its_time_and_keeps_going_straight():
    clip = generate_motion([WALK], seconds=20)
    assert clip.seconds == pytest.approx(20)
    assert all(-travel(clip[start : start + 40])[1] > 1.2 for start in range(0, 360, 40))
    assert abs(travel(clip)[0]) < 0.2 * -travel(clip)[1]


def test_a_long_run_keeps_its_pace():
    clip = generate_motion([Step("run", "runs")], seconds=20)
    first, last = (-travel(part)[1] for part in (clip[0:60], clip[-60:]))
    assert last == pytest.approx(first, rel=0.15)


def test_a_short_length_cuts_one_step_and_refuses_several():
    clip = generate_motion([WALK], seconds=0.5)
    assert clip.seconds == pytest.approx(0.5)
    assert -travel(clip)[1] < 1.1
    with pytest.raises(MotionAvatarError, match="3 steps do not fit in 2 seconds"):
        generate_motion([WALK, WAVE, WALK], seconds=2)


def test_a_long_sit_stays_seated():
    assert height(generate_motion([Step("sit", "sits down", 12)]), "Hips")[100:].max() < 0.78


@settings(max_examples=100, derandomize=True)
@given(
    st.lists(st.tuples(st.none() | st.floats(0.5, 30), st.floats(1.6, 9)), min_size=1, max_size=6),
    st.floats(0.5, 300),
)
def test_the_steps_cover_the_length_asked_for(rows, seconds):
    steps = [Step("walk", "walks", stated) for stated, _ in rows]
    lengths = share_seconds(steps, [natural for _, natural in rows], seconds)
    assert lengths.min() > 0
    assert lengths.sum() == pytest.approx(seconds)


def test_a_stated_length_and_a_count_are_kept_while_the_others_stretch():
    steps = [Step("walk", "walks", 4), WAVE, Step("jump", "jumps twice", count=2)]
    assert share_seconds(steps, [6, 2, 3], 20).tolist() == [4, 13, 3]


def test_every_rule_names_a_known_action_and_known_measures(wander):
    measures = measure(HUMAN.encode(wander(0))[None])
    assert all(rule.action in ACTIONS and set(rule.ranges) <= set(measures) for rule in human_rules().rules)


def test_a_damaged_weight_file_is_named(tmp_path):
    whole = (shipped_models() / "human-motion/autoencoder.safetensors").read_bytes()
    (tmp_path / "autoencoder.safetensors").write_bytes(whole[:5000])
    with pytest.raises(ModelMissingError, match=r"autoencoder\.safetensors is missing or damaged"):
        SmallMoMask.load(tmp_path)
