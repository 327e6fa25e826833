"""Motion follows a step's side, direction, count, angle, speed, tempo and simultaneous part."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import label

from motion_avatar_addon.core.clip import headings
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.plan import Step
from motion_avatar_addon.core.skeleton import BODY_PLANS
from motion_avatar_addon.core.vocabulary import ACTIONS
from motion_avatar_addon.motion.editing import events, recounted, resampled, spliced
from motion_avatar_addon.motion.features import HUMAN
from motion_avatar_addon.motion.generator import generate_motion
from motion_avatar_addon.motion.staging import WIDEST_TURN, chains_of, staged, unhonoured
from motion_avatar_addon.motion.steering import homed, steered, way_home

WALK, WAVE, SIT = Step("walk", "walks"), Step("wave", "waves"), Step("sit", "sits down")
SEEDED = settings(max_examples=60, derandomize=True, deadline=None)


def height(clip, bone):
    return clip.path(bone)[:, 2]


def turn(clip):
    return np.degrees(np.diff(headings(clip.turn("Hips"), 1)[[0, -1]])[0])


def gliding(frames, seed=0):
    """Features that go forward at 1.2 m/s, and wander."""
    features = np.zeros((frames, HUMAN.width))
    features[:, 0], features[:, 2] = np.random.default_rng(seed).normal(0.005, 0.01, frames), -0.06
    return features


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_side_field_decides_whatever_the_words_say(side):
    clip = generate_motion([Step("kick", "kicks with the left leg", side=side)])
    other = "Right" if side == "left" else "Left"
    assert height(clip, side.capitalize() + "Foot").max() > 0.55 > height(clip, other + "Foot").max()


def test_a_gait_that_the_model_only_knows_forward_goes_backward():
    clip = generate_motion([Step("sneak", "sneaks backwards", direction="backward")])
    assert clip.path("Hips")[-1, 1] > 0.6 and abs(turn(clip)) < 30


@pytest.mark.parametrize("angle", [40, 270])
def test_a_turn_has_its_angle(angle):
    clip = generate_motion([Step("turn", f"turns {angle} degrees right", direction="right", angle=angle)])
    assert turn(clip) == pytest.approx(-angle, abs=15)


def test_a_counted_action_is_done_that_often():
    clip = generate_motion([Step("jump", "jumps four times", count=4)])
    assert label(clip.positions[:, HUMAN.feet, 2].min(1) > 0.1)[1] == 4


@pytest.mark.parametrize("count", [1, 4])
def test_footsteps_are_counted(count):
    clip = generate_motion([Step("walk", "takes some steps forward", direction="forward", count=count)])
    ahead = clip.path("RightFoot")[:, 1] - clip.path("LeftFoot")[:, 1]
    assert label(ahead > 0.2)[1] + label(ahead < -0.2)[1] == count
    assert np.linalg.norm(np.diff(clip.path("Hips")[-4:], axis=0)) < 0.01


def test_it_walks_back_to_the_start():
    clip = generate_motion([WALK, Step("walk", "returns", direction="start")])
    away = np.linalg.norm(clip.path("Hips")[:, :2], axis=1)
    assert away[-1] < 0.25 < 3 < away.max()


def test_it_waves_while_it_walks():
    clip = generate_motion([replace(WAVE, side="left", during=WALK)])
    raised = height(clip, "LeftHand") > 1.35
    assert raised.mean() > 0.3 and height(clip, "RightHand").max() < 1.2
    assert (np.gradient(clip.path("Hips")[:, 1])[raised] * clip.fps < -0.5).all()


def test_tempo_retimes_its_own_step_alone():
    bow = Step("bow", "bows")
    plain, hurried = (generate_motion([replace(WALK, tempo=tempo), bow]) for tempo in (1, 2))
    assert plain.seconds - hurried.seconds == pytest.approx(generate_motion([WALK]).seconds / 2, abs=0.4)
    assert np.allclose(plain.positions[-1], hurried.positions[-1], atol=0.03)


def test_a_stated_time_holds_a_count_or_is_refused():
    clip = generate_motion([Step("jump", "jumps twice", 9, count=2)])
    assert clip.seconds == pytest.approx(9)
    assert label(clip.positions[:, HUMAN.feet, 2].min(1) > 0.1)[1] == 2
    with pytest.raises(MotionAvatarError, match="does not fit in 1 seconds"):
        generate_motion([Step("jump", "jumps nine times", 1, count=9)])


@SEEDED
@given(st.integers(1, 4), st.integers(1, 8), st.integers(12, 30))
def test_any_number_of_events_becomes_any_other(had, wanted, period):
    features = np.zeros((had * period + 12, HUMAN.width))
    features[6:-6, 3] = np.sin(np.pi * np.arange(had * period) / period) ** 4
    result = recounted(HUMAN, features, features[:, 3], wanted, spliced)
    assert len(events(result[:, 3])) == wanted


@SEEDED
@given(st.integers(20, 200), st.integers(5, 400))
def test_retiming_keeps_the_turn_and_the_distance(frames, shown):
    features = gliding(frames)
    result = resampled(HUMAN, features, np.linspace(0, frames - 1, shown))
    assert np.allclose(result[:-1, :3].sum(0), features[:-1, :3].sum(0))


@SEEDED
@given(st.floats(5, 360), st.sampled_from(["left", "right"]), st.integers(0, 99))
def test_steering_gives_any_take_the_angle(angle, side, seed):
    features = steered(Step("turn", "turns", direction=side, angle=angle), gliding(40, seed), np.zeros(40))
    assert np.degrees(features[:, 0].sum()) == pytest.approx(angle if side == "left" else -angle)


@SEEDED
@given(st.integers(50, 120), st.integers(0, 99))
def test_homing_passes_the_start(away, seed):
    features = homed(HUMAN, gliding(2 * away + 80, seed), away)
    assert min(way_home(HUMAN, features[:stop])[0] for stop in range(2 * away, len(features), 2)) < 0.2


STEPS = st.builds(
    Step,
    st.sampled_from(ACTIONS),
    st.just("does it"),
    st.none() | st.floats(0.5, 20),
    side=st.sampled_from([None, "left", "right", "both"]),
    direction=st.sampled_from([None, "forward", "backward", "left", "right", "start"]),
    count=st.none() | st.integers(1, 80),
    angle=st.none() | st.floats(0, 1000),
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.tuples(STEPS, st.none() | STEPS), min_size=1, max_size=3), st.sampled_from(BODY_PLANS))
def test_any_steps_can_be_staged_and_keep_their_time(pairs, body_plan):
    steps = [replace(step, during=during) for step, during in pairs]
    parts = staged(steps, body_plan)
    assert all(chains_of(part.during, body_plan) for part in parts if part.during)
    assert all(part.angle <= WIDEST_TURN for part in parts if part.action == "turn")
    assert all(sentence.endswith(".") for step in steps for sentence in unhonoured(step, body_plan))
    if all(step.seconds for step in steps):
        assert sum(part.seconds for part in parts) == pytest.approx(sum(step.seconds for step in steps))


def test_a_seated_person_waves_from_the_seat_and_rises_to_walk():
    parts = staged([SIT, WAVE, WALK], "biped")
    assert [part.action for part in parts] == ["sit", "sit", "stand up", "walk"]
    assert parts[1].during == WAVE


@pytest.mark.parametrize(
    ("step", "body_plan", "words"),
    [
        (Step("kick", "kicks", angle=45), "biped", "45 degrees"),
        (Step("jump", "jumps home", direction="start"), "biped", "back to the start"),
        (Step("slither", "slithers three steps", count=3), "serpent", "not counted"),
        (Step("run", "runs", during=SIT), "biped", "same limbs"),
        (replace(WALK, during=WAVE), "quadruped", "same limbs"),
        (Step("fly", "flies"), "biped", "guess"),
    ],
)
def test_what_cannot_be_honoured_is_said(step, body_plan, words):
    [sentence] = unhonoured(step, body_plan)
    assert words in sentence and step.text in sentence


def test_what_is_honoured_draws_no_warning_and_needs_no_torch():
    assert not unhonoured(replace(WALK, count=3, direction="left", speed="slow", during=WAVE))
    script = "import sys, motion_avatar_addon.motion.staging; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
