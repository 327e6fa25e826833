"""Game clips' names, loops, and wording that the model alone would misread."""

import numpy as np
import pytest

from motion_avatar_addon.core.plan import Plan, Step
from motion_avatar_addon.core.vocabulary import ACTIONS
from motion_avatar_addon.motion.animal.repertoire import nearest_action
from motion_avatar_addon.planner.moves import named_move
from motion_avatar_addon.planner.reader import read_prompt
from motion_avatar_addon.planner.wording import split_words

NO_MODEL = object()
CLIPS = {
    "idle": ("idle", "idles"),
    "walk": ("walk", "walks"),
    "run": ("run", "runs"),
    "sword attack": ("attack", "attacks with a sword"),
    "Attack_Axe_02": ("attack", "attacks with an axe"),
    "attack": ("attack", "attacks"),
    "get hit": ("get hit", "gets hit"),
    "hit reaction": ("get hit", "gets hit"),
    "die": ("die", "dies"),
    "Death01": ("die", "dies"),
    "block": ("crouch", "blocks"),
    "DodgeLeft": ("crouch", "dodges to the left"),
    "roll": ("cartwheel", "rolls"),
    "cast a spell": ("gesture", "casts a spell"),
    "shoots a pistol": ("attack", "shoots a pistol"),
    "bow attack": ("attack", "shoots a bow"),
    "bow": ("bow", "bows"),
    "back flip": ("jump", "does a backflip"),
    "walk back slow": ("walk", "walks backwards slowly"),
}


@pytest.mark.parametrize("name", CLIPS)
def test_a_clips_name_is_a_verb_phrase_without_the_model(name):
    plan = read_prompt(name, planner=NO_MODEL)
    [step] = plan.steps
    assert ((step.action, step.text), plan.subject, plan.warnings) == (CLIPS[name], "", ())
    assert named_move(step.text).text == step.text


@pytest.mark.parametrize(
    "name", ["idle", "attack", "sword attack", "get hit", "hit reaction", "die", "death"]
)
def test_any_animal_can_do_what_every_game_needs(name):
    [step] = read_prompt(name, planner=NO_MODEL).steps
    assert all(nearest_action(kind, step.action) == step.action for kind in ("wolf", "snake", "shark", "ant"))


@pytest.mark.parametrize(
    "text", ["left punch", "turn 90", "jump x2", "walk, run", "jump jump", "sword", "", "7"]
)
def test_what_says_more_or_less_than_a_name_is_left_to_the_model(text):
    assert named_move(text) is None


def test_any_mix_of_words_is_a_known_action_or_nothing():
    words = " ".join([*CLIPS, "é _ 3 {} with , left fast bow"]).split()
    random = np.random.default_rng(0)
    moves = [named_move(" ".join(random.choice(words, random.integers(1, 4)))) for _ in range(3000)]
    assert {move.action for move in moves if move} <= set(ACTIONS)
    assert 300 < sum(move is not None for move in moves) < 2700


@pytest.mark.parametrize(
    ("prompt", "rest"),
    [
        ("walk cycle", "walk"),
        ("looping run", "run"),
        ("Idle_Loop", "idle"),
        ("a fox runs in a seamless loop, then sits", "a fox runs , then sits"),
        ("a man cycles", None),
        ("rides a cycle", None),
        ("does a loop the loop", None),
        ("runs a loop around the track", None),
    ],
)
def test_a_loop_is_taken_out_of_the_words(prompt, rest):
    wording = split_words(prompt)
    assert (wording.loop, " ".join(word.text for word in wording.words)) == (bool(rest), rest or prompt)


@pytest.mark.parametrize(
    ("prompt", "species", "actions"),
    [
        ("dragon asleep", "dragon", ["sleep"]),
        ("tiger asleep under a tree", "tiger", ["sleep"]),
        ("a running fox", "fox", ["run"]),
        ("duck and cover", "human", ["crouch"]),
        ("duck, then roll", "human", ["crouch", "cartwheel"]),
        ("duck quacks", "bird", ["roar"]),
        ("wolf walk cycle", "wolf", ["walk"]),
    ],
)
def test_a_word_that_may_be_a_name_or_a_verb(prompt, species, actions):
    plan = read_prompt(prompt)
    assert (plan.species, [step.action for step in plan.steps]) == (species, actions)


@pytest.mark.parametrize(
    ("said", "actions", "loop"),
    [
        ("add a bow", ["run", "kick", "bow"], False),
        ("include a clap", ["run", "kick", "clap"], False),
        ("make the kick a roll", ["run", "cartwheel"], False),
        ("make it loop", ["run", "kick"], True),
    ],
)
def test_a_follow_up_keeps_the_steps_that_it_does_not_name(said, actions, loop):
    plan = read_prompt(
        said, previous=Plan(subject="a man", steps=(Step("run", "runs"), Step("kick", "kicks")))
    )
    assert ([step.action for step in plan.steps], plan.loop) == (actions, loop)
