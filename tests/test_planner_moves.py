"""Game clips' names, loops, and wording that the model alone would misread."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from motion_avatar_addon.avatar.animal.breeding import unhonoured
from motion_avatar_addon.avatar.animal.builder import build_animal
from motion_avatar_addon.core.plan import Plan, Step
from motion_avatar_addon.core.vocabulary import ACTIONS
from motion_avatar_addon.motion.animal.repertoire import nearest_action
from motion_avatar_addon.planner import moves
from motion_avatar_addon.planner.moves import named_move
from motion_avatar_addon.planner.reader import read_prompt
from motion_avatar_addon.planner.wording import PASSAGE, passages, split_words
from motion_avatar_addon.rigging.autorig import rig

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
    found = [named_move(" ".join(random.choice(words, random.integers(1, 4)))) for _ in range(3000)]
    assert {move.action for move in found if move} <= set(ACTIONS)
    assert 300 < sum(move is not None for move in found) < 2700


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
    assert (bool(wording.loop), " ".join(word.text for word in wording.words)) == (bool(rest), rest or prompt)


@pytest.mark.parametrize(
    ("prompt", "species", "actions"),
    [
        ("dragon asleep", "dragon", ["sleep"]),
        ("tiger asleep under a tree", "tiger", ["sleep"]),
        ("a running fox", "fox", ["run"]),
        ("duck and cover", "human", ["crouch"]),
        ("duck, then roll", "human", ["crouch", "cartwheel"]),
        ("snake attacks", "snake", ["attack"]),
        ("a fly", "bee", []),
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


@pytest.mark.parametrize("seed", range(20))
def test_passages_keep_every_word_and_length_in_order(seed):
    pieces = ["walks", "then", ",", ".", "far", "for 2 seconds", "he", "waves", "away"]
    wording = split_words(" ".join(np.random.default_rng(seed).choice(pieces, 200)))
    parts = passages(wording)

    def telling(words):
        return [word for word in words if word.text not in (",", ".", "then")]

    assert telling(word for part in parts for word in part.words) == telling(wording.words)
    assert sum(len(part.durations) for part in parts) == len(wording.durations)
    assert all(0 < len(part.words) <= PASSAGE for part in parts)
    assert all(0 <= length.position <= len(part.words) for part in parts for length in part.durations)


def test_a_long_prompt_keeps_its_order():
    plan = read_prompt(
        "A tall wizard with a white beard, wearing a blue robe, walks forward slowly for 4 seconds. "
        "He turns 90 degrees to the left and kneels down on one knee. After a moment he stands up again "
        "and casts a spell. Then he jumps over a gap, crouches for 2 seconds, waves with his left hand, "
        "claps three times and finally sits down."
    )
    actions = ["walk", "turn", "kneel", "stand up", "gesture", "jump", "crouch", "wave", "clap", "sit"]
    assert [step.action for step in plan.steps] == actions
    assert [step.seconds for step in plan.steps if step.seconds] == [4, 2]
    assert (plan.subject, len(plan.looks.parts)) == ("A tall wizard", 2)


def test_wings_on_four_legs_fly_and_others_are_warned_of():
    pegasus, snake = read_prompt("a pegasus"), read_prompt("a winged snake")
    assert (pegasus.species, pegasus.body_plan, unhonoured(pegasus)) == ("horse", "winged_quadruped", [])
    rigged = rig(build_animal(pegasus, 0, 4000, 256), body_plan=pegasus.body_plan, heading=0.0)
    wing = np.isin(rigged.skin.bones[:, 0], rigged.skeleton.chain("LeftWing"))
    assert 0.05 < wing.mean() < 0.4
    assert "stay still" in unhonoured(snake)[0]


def test_a_loop_can_be_denied():
    assert not read_prompt("non-looping attack", planner=NO_MODEL).loop
    assert not read_prompt("don't loop it", previous=Plan(loop=True), planner=NO_MODEL).loop


def test_every_name_in_the_table_reaches_its_action():
    table = tomllib.loads(Path(moves.__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for action, phrases in table["plain"].items():
        for name in "|".join(phrases.values()).replace("\n", "|").split("|"):
            assert [step.action for step in read_prompt(name, planner=NO_MODEL).steps] == [action], name
