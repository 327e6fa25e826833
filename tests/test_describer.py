"""Descriptions: the measured ways, the reading of captions, training, and the shipped weights."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch

from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.plan import Step
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.core.vocabulary import BODY_PLAN_OF
from motion_avatar_addon.motion.animal.features import ANIMAL
from motion_avatar_addon.motion.animal.performer import animal
from motion_avatar_addon.motion.animal.repertoire import actions_of
from motion_avatar_addon.motion.describer import ways
from motion_avatar_addon.motion.describer.describing import describe, describe_with
from motion_avatar_addon.motion.describer.network import BRIEF, unrolled
from motion_avatar_addon.motion.describer.phrases import lineage, phrases_for
from motion_avatar_addon.motion.features import FPS, HUMAN
from motion_avatar_addon.motion.generator import generate_motion
from motion_avatar_addon.motion.model import model_for
from motion_avatar_addon.motion.momask.autoencoder import Autoencoder, AutoencoderConfig
from motion_avatar_addon.training.motion.corpus import Corpus, Segment
from motion_avatar_addon.training.motion.describer import score_people, train_describer
from motion_avatar_addon.training.motion.phrasing import Lesson, said_of_person


def of_person(features):
    model = model_for(HUMAN)
    return describe(features, model.folder, model.momask.autoencoder)


def track(*parts):
    """Each part is its seconds, its degrees to the left, and its velocity."""
    return np.concatenate(
        [
            np.tile([np.radians(angle) / (seconds * FPS), *np.divide(velocity, FPS)], (seconds * FPS, 1))
            for seconds, angle, velocity in parts
        ]
    )


@pytest.fixture(scope="module")
def walk():
    return HUMAN.encode(generate_motion([Step("walk", "walks forward", direction="forward")], 4))


@pytest.mark.parametrize("seed", range(5))
def test_runs_are_the_best_of_all_paths(seed):
    scores, cost = np.random.default_rng(seed).normal(size=(6, 3)), 0.7

    def worth(path):
        return scores[range(6), path].sum() - cost * sum(a != b for a, b in pairwise(path))

    found = [choice for choice, start, stop in ways.runs(scores, cost) for _ in range(start, stop)]
    assert worth(found) == pytest.approx(max(map(worth, product(range(3), repeat=6))))


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([(3, 0, (0, -1)), (3, 0, (0, 1))], ["forward", "backward"]),
        ([(3, 0, (0.6, 0))], ["sideways to the left"]),
        ([(3, 0, (0, 0))], ["on the spot"]),
        ([(8, -360, (0, -1))], ["in a circle to the right"]),
        ([(2, 0, (0, -1)), (1, 90, (0, -1)), (2, 0, (0, -1))], ["forward and turns left"]),
        ([(2, 0, (0, -1)), (1, 180, (0, -0.3)), (2, 0, (0, -1))], ["forward and turns around"]),
    ],
)
def test_a_path_is_put_in_words(parts, words):
    assert [way.says for way in ways.path(track(*parts))] == words


@pytest.mark.parametrize(
    ("text", "keys", "side"),
    [
        ("A person walks forward, turns around and sits down.", ("walk", "sit down"), ""),
        ("a man standing still throws a punch with his left hand", ("punch",), "left"),
        ("someone walks with a limp", ("limp",), ""),
        ("a person stands still.", ("idle",), ""),
        ("sit chair stand up", ("stand up",), ""),
        ("mixamo com", (), ""),
    ],
)
def test_captions_are_read_as_phrases(text, keys, side):
    assert said_of_person(text) == (keys, side)


def test_the_tables_are_trees_that_hold_every_animals_actions():
    for phrases in map(phrases_for, (HUMAN, ANIMAL)):
        assert all(not phrases[lineage(phrases, key)[-1]].under for key in phrases)
    animals = [species for species, plan in BODY_PLAN_OF.items() if plan != "biped"]
    assert {action for species in animals for action in actions_of(species)} <= phrases_for(ANIMAL).keys()


def test_only_a_loop_is_repeated():
    cycle = np.sin(np.linspace(0, 2 * np.pi, 13))[:, None] * np.ones(HUMAN.width)
    assert len(unrolled(HUMAN, cycle)) >= BRIEF
    assert np.allclose(unrolled(HUMAN, cycle)[12:24], cycle[:12])
    assert len(unrolled(HUMAN, np.linspace(0, 1, 13)[:, None] * np.ones(HUMAN.width))) == 13


def test_training_learns_what_the_scores_reward(wander, tmp_path):
    torch.manual_seed(0)
    autoencoder = Autoencoder(AutoencoderConfig(HUMAN.width, width=32))
    motions = [HUMAN.encode(wander(0, 16, size)).astype(np.float32) for size in (0.02, 1.2)]
    lessons = [Lesson(own, (key,)) for own, key in zip(motions, ("clap", "dance"), strict=True)]
    model = train_describer(lessons, autoencoder, 25, tmp_path / "describer.pt")
    assert [describe_with(model, own, autoencoder).name for own in motions] == ["Clap", "Dance"]

    rows = [(0, "a person claps", "test"), (16, "a person dances", "test"), (0, "someone sits down", "train")]
    segments = tuple(Segment("", start, start + 16, (text,), split, False) for start, text, split in rows)
    flags = np.zeros(32, bool)
    table = score_people(Corpus(np.concatenate(motions), flags, flags, flags, segments), model, autoencoder)
    assert table["describer"]["BLEU-1"] == pytest.approx(100)
    assert [row["right action"] for row in table.values()] == [1, 0, 0]


def test_a_walk_is_named_however_long_it_is(walk):
    long = np.tile(walk[20:60], (60, 1))
    long[:, 0] -= long[:, 0].mean()  # or the stretch's slight turn would add up to a curve
    for features in (walk[20:44], walk, long):
        description = of_person(features)
        assert (description.sentence, description.name) == ("a person walks forward", "Walk forward")


def test_actions_come_in_order_and_sides_follow_a_mirror(walk):
    kick = HUMAN.encode(generate_motion([Step("kick", "kicks with the left leg", side="left")]))
    assert [of_person(own).name for own in (kick, HUMAN.mirrored(kick))] == ["Kick left", "Kick right"]
    both = of_person(np.concatenate([walk, kick]))
    assert both.sentence == "a person walks forward, then kicks with the left leg"
    assert both.name == "Walk and kick"


def test_a_single_frame_is_a_pose(wander):
    rest = HUMAN.encode(wander(0, 2, 0))[:1] * ~HUMAN.mask(["step", "foot_steps"])
    rest[:, HUMAN.columns["contacts"]] = 1
    assert of_person(rest).name == "T-pose"


@pytest.mark.parametrize("features", [np.zeros((0, HUMAN.width)), np.full((9, HUMAN.width), np.nan)])
def test_no_motion_is_refused(features):
    with pytest.raises(MotionAvatarError, match="no motion"):
        of_person(features)


@pytest.mark.parametrize(("species", "action", "name"), [("horse", "run", "Gallop"), ("wolf", "sit", "Sit")])
def test_an_animal_is_described_in_its_kinds_words(species, action, name):
    performer, model = animal(species, standard_skeleton("quadruped", True)), model_for(ANIMAL)
    features = ANIMAL.encode(generate_motion([Step(action, f"{action}s")], performer=performer))
    description = describe(features, model.folder, model.momask.autoencoder, performer.body, species)
    assert description.name == name
    assert description.sentence.startswith(f"a {species} ")
