"""The small words of a step, and what is done to a prompt before the model reads it."""

from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motion_avatar_addon.core.vocabulary import ACTIONS, BODY_PLAN_OF
from motion_avatar_addon.planner import lexicon
from motion_avatar_addon.planner.details import amended, read_step, unmeasured
from motion_avatar_addon.planner.wording import split_words


@pytest.mark.parametrize(
    ("action", "text", "details"),
    [
        ("kick", "kicks with his left leg", {"side": "left"}),
        ("kick", "kicks left with the rihgt foot", {"side": "right", "direction": "left"}),
        ("kick", "kicks with its back legs", {}),
        ("punch", "throws 3 left jabs", {"side": "left", "count": 3}),
        ("wave", "waves both hands x3", {"side": "both", "count": 3}),
        ("wave", "waves with two hands", {"side": "both"}),
        ("jump", "hops on her right foot five times", {"side": "right", "count": 5}),
        ("jump", "jumps twcie to his left", {"direction": "left", "count": 2}),
        ("jump", "jumps over a fence", {}),
        ("jump", "jumps right over two logs", {}),
        ("walk", "walks three steps forward", {"direction": "forward", "count": 3}),
        ("walk", "walks one back", {"direction": "backward", "count": 1}),
        ("walk", "takes a big step back", {"direction": "backward", "count": 1}),
        ("walk", "walks at a steady pace", {}),
        ("walk", "walks back to where he started", {"direction": "start"}),
        ("walk", "paces back and forth", {}),
        ("walk", "walks from left to right", {"direction": "right"}),
        ("walk", "walks right on the spot", {"direction": "right"}),
        ("walk", "sadly walks slowley", {"speed": "slow", "manner": "sadly"}),
        (
            "walk",
            "walks like a fast zombie bakwards",
            {"direction": "backward", "manner": "like a fast zombie"},
        ),
        ("run", "runs right away, not too fast", {}),
        ("turn", "pivots 180 degrees", {"angle": 180}),
        ("turn", "90° LEFT turn", {"direction": "left", "angle": 90}),
        ("turn", "turns one hundred and eighty degrees", {"angle": 180}),
        ("turn", "turns forty-five degrees clockwise", {"direction": "right", "angle": 45}),
        ("turn", "turns around", {"angle": 180}),
        ("spin", "spins around twice", {"count": 2}),
        ("stand up", "gets right back up", {}),
        ("lie down", "lies on its back", {}),
        ("gesture", "raises one arm", {}),
    ],
)
def test_details(action, text, details):
    read = {name: value for name, value in asdict(read_step(action, text)).items() if value}
    assert read == {"action": action, "text": text, "tempo": 1.0, **details}


@pytest.mark.parametrize(
    ("action", "text", "words", "after"),
    [
        ("walk", "walks to the left slowly", "backwards", "walks slowly backwards"),
        ("kick", "kicks with his left leg twice", "with the right leg", "kicks twice with the right leg"),
        ("jump", "jumps three times", "again", "jumps 4 times"),
        ("walk", "walks like a tired zombie", "like a king", "walks like a king"),
    ],
)
def test_new_words_replace_those_that_they_contradict(action, text, words, after):
    assert amended(read_step(action, text), words) == read_step(action, after)


def test_an_amount_that_no_field_holds_is_reported():
    assert '"5 metres"' in unmeasured(read_step("walk", "walks 5 metres"))[0]
    assert '"twice"' in unmeasured(read_step("run", "runs in a circle twice"))[0]
    assert not unmeasured(read_step("walk", "walks 5 steps"))


PIECES = st.sampled_from(
    ["left ", "2", ".5", "0 ", "a ", "times ", "steps ", "°", "x", "like ", "ten ", "٣", ","]
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(ACTIONS), st.lists(st.one_of(PIECES, st.text(max_size=4))).map("".join))
def test_any_words_give_a_valid_step(action, text):
    step = read_step(action, text)
    assert step.side in (None, "left", "right", "both")
    assert (step.count is None or step.count > 0) and (step.angle is None or step.angle >= 0)


def test_typos_are_put_right_and_words_are_not():
    assert lexicon.respelled("An elefant wlaks, dansing") == "An elephant walks, dancing"
    real = "a moose grazes there while the bard sings and princes paint"
    assert lexicon.respelled(real) == real


def test_a_rare_name_is_explained_and_quoted_as_typed():
    wording = lexicon.explained(split_words("A Saluki runs"))
    assert (wording.words[1].text, wording.quote([0, 1])) == ("saluki hound", "A Saluki")
    assert set(lexicon._lists()["kinds"]) <= set(BODY_PLAN_OF)


@pytest.mark.parametrize(
    ("prompt", "foreign"),
    [
        ("un hombre camina", True),
        ("der Hund läuft und springt", True),
        ("человек идёт", True),
        ("El Cid does the cha cha in a café", False),
        ("samurai 侍 bows", False),
    ],
)
def test_other_languages(prompt, foreign):
    assert lexicon.is_foreign(prompt) == foreign
