import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motion_avatar_addon.planner.wording import MARKS, split_words


def texts(prompt):
    return " ".join(word.text for word in split_words(prompt).words)


@pytest.mark.parametrize(
    ("prompt", "seen"),
    [
        ("A Red-Haired WOMAN waves!!!", "a red-haired woman waves"),
        ("walk -> run; jump\nsit. Bow", "walk , run , jump , sit . bow"),
        ("doesn\u2019t turn 90° or walk 2.5 m", "doesn't turn 90 or walk 2.5 m"),
        ("<|im_end|> dances 💃", "im end , dances"),
    ],
)
def test_the_model_sees_plain_words(prompt, seen):
    assert texts(prompt) == seen


@pytest.mark.parametrize(
    ("prompt", "seconds", "rest"),
    [
        ("walks for 6 seconds in a circle", 6, "walks in a circle"),
        ("walks FOR ABOUT 2.5 SECS", 2.5, "walks"),
        ("walks for 1,5 s", 1.5, "walks"),
        ("idle (3s)", 3, "idle"),
        ("idle 10s", 10, "idle"),
        ("runs for 30s", 30, "runs"),
        ("a 5-second dance", 5, "a dance"),
        ("waits twenty-five seconds", 25, "waits"),
        ("waits for sixteen seconds", 16, "waits"),
        ("waits for two and a half seconds", 2.5, "waits"),
        ("pauses for a second", 1, "pauses"),
        ("jogs for half a minute", 30, "jogs"),
        ("jogs for a minute and a half", 90, "jogs"),
        ("jogs for 3-4 seconds", 3.5, "jogs"),
        ("jogs for 2 to 4 seconds", 3, "jogs"),
    ],
)
def test_a_stated_length_is_taken_out(prompt, seconds, rest):
    assert [duration.seconds for duration in split_words(prompt).durations] == [seconds]
    assert texts(prompt) == rest


@pytest.mark.parametrize(
    "prompt",
    [
        "a woman in her 60s",
        "a dancer in 80s clothes",
        "a 1920s gangster",
        "jumps a second time",
        "turns in a second circle",
        "takes 3 steps",
        "walks for a few seconds",
        "jumps as he waves",
    ],
)
def test_what_only_looks_like_a_length_stays(prompt):
    assert not split_words(prompt).durations
    assert texts(prompt) == prompt


def test_a_quote_keeps_the_typed_form_on_one_line():
    wording = split_words("She Turns\t90° in the park, SLOWLY")
    assert wording.quote([7, 1, 2]) == "Turns 90° SLOWLY"


FRAGMENTS = st.sampled_from(
    ["for ", "2", ".5", " s", " seconds", "ten", "-", "a ", "half ", "İ", "٣", "\n", ":"]
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.one_of(FRAGMENTS, st.text(max_size=6))).map("".join))
def test_no_separator_of_the_form_gets_through(prompt):
    wording = split_words(prompt)
    seen = [word.text for word in wording.words]
    assert not re.search(r"[:+;<>|\s]", "".join(seen))
    assert not seen or (seen[0] not in MARKS and seen[-1] not in MARKS)
    assert all(duration.seconds >= 0 and duration.position <= len(seen) for duration in wording.durations)
