"""ZooGen's labels, grounding, multiplying, splits, review and captions, each by itself."""

from dataclasses import replace

import numpy as np
import pytest

from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.motion.animal.features import ANIMAL, body_unit
from motion_avatar_addon.motion.animal.repertoire import actions_of
from motion_avatar_addon.training.zoogen.bodies import stretched
from motion_avatar_addon.training.zoogen.captions import actions_in, caption
from motion_avatar_addon.training.zoogen.dataset import ZooClip
from motion_avatar_addon.training.zoogen.describer import agreeing
from motion_avatar_addon.training.zoogen.grounding import grounded
from motion_avatar_addon.training.zoogen.labels import ANIMALS, Deed, deed_in, species_in, suits
from motion_avatar_addon.training.zoogen.multiply import COLUMNS, joined, steered
from motion_avatar_addon.training.zoogen.patches import recombine
from motion_avatar_addon.training.zoogen.review import failing, fault, measured
from motion_avatar_addon.training.zoogen.settling import settled
from motion_avatar_addon.training.zoogen.sources import Source
from motion_avatar_addon.training.zoogen.splits import split_groups
from motion_avatar_addon.training.zoogen.synth.synthesiser import synthesise

DOG = standard_skeleton("quadruped", True)


def dog(action, seed=0, **options):
    return synthesise(DOG, "dog", action, np.random.default_rng(seed), **options)


def skate(clip):
    """The mean speed of its planted feet, in legs a second."""
    balls = clip.positions[:, [clip.skeleton.chain(leg)[-1] for leg in clip.skeleton.legs], :2]
    down = clip.contacts[..., 1] > 0.5
    slides = np.linalg.norm(np.diff(balls, axis=0), axis=-1)[down[1:] & down[:-1]]
    return slides.mean() * clip.fps / body_unit(clip.skeleton)


@pytest.mark.parametrize(
    ("names", "species"),
    [
        (["PolarBearB"], "polar bear"),
        (["Raptor2", "Walk"], "raptor"),
        (["clips", "FireAnt_Attack"], "fire ant"),
        (["Trex"], "tyrannosaurus"),
        (["SabreToothTiger"], "sabre-toothed tiger"),
        (["Elephant"], "elephant"),
        (["Plant", "Category"], None),
    ],
)
def test_species_from_names(names, species):
    assert species_in(names) == species


@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("Armature|Bat_Flying", "fly"),
        ("HorseALL-RunLoop", "run"),
        ("Idle_HitReact_Left", "get hit"),
        ("lay_to_idle", "stand up"),
        ("Attack_Kick", "kick"),
        ("RunnerRig|Rest Pose", None),
        ("Take 001", None),
    ],
)
def test_actions_from_names(name, action):
    deed = deed_in(name, "quadruped")
    assert (deed and deed.action) == action


def test_a_clip_goes_only_to_species_that_it_suits():
    assert suits("horse", "run", "deer")
    assert suits("fox", "walk", "lion")
    assert not suits("horse", "run", "turtle")
    assert not suits("shark", "swim", "dolphin")


@pytest.mark.parametrize(("action", "variant"), [("walk", None), ("trot", None), ("walk", "walk: backwards")])
def test_the_stride_of_a_gait_keyed_in_place_is_recovered(action, variant):
    clip = dog(action, seconds=4, variant=variant)
    travel = np.linspace(clip.path("Hips")[0], clip.path("Hips")[-1], len(clip)) * (1, 1, 0)
    features, cyclic = grounded(
        replace(clip, positions=clip.positions - travel[:, None]), Deed(action), False
    )

    def stride(features):
        landings = np.flatnonzero(np.diff(features[:, COLUMNS["contacts"].start]) > 0)
        return features[landings[0] : landings[-1], 2].sum() / (len(landings) - 1)

    assert cyclic
    assert stride(np.tile(features[:-1], (3, 1))) == pytest.approx(stride(ANIMAL.encode(clip)), rel=0.2)
    found = measured(Deed(action), ANIMAL.decode(features, DOG), features)
    assert found.manner == ("backwards" if variant else "")


@pytest.mark.parametrize("seed", range(4))
def test_feet_stay_planted_when_a_walk_is_turned_and_moved_to_another_body(seed):
    random = np.random.default_rng(seed)
    body, rate = stretched(DOG, random), random.choice([-1, 1]) * random.uniform(0.4, 1)
    features = steered(ANIMAL.encode(dog("walk", seed, seconds=3)), np.full(61, rate), 0.03)
    clip = settled(features, body, True)
    assert skate(clip) < 0.03 < skate(ANIMAL.decode(features, body))
    assert measured(Deed("walk"), clip, ANIMAL.encode(clip)).side == ("left" if rate > 0 else "right")


def test_a_transition_has_no_jump_and_no_slide():
    first, second = (ANIMAL.encode(dog(action, seconds=3)) for action in ("walk", "sit"))
    features, meeting = joined(first, second)
    clip = settled(features, DOG, True)
    assert meeting == len(first) - 5
    assert fault(clip, ANIMAL.encode(clip), True) is None
    assert np.linalg.norm(np.diff(clip.path("Head"), axis=0), axis=1).max() < 0.15 * body_unit(DOG)


def test_patches_make_new_motion_out_of_the_clips_own_poses():
    times = np.arange(120)[:, None]
    example = np.sin(times * [0.3, 0.3, 0.11, 0.11] + [0, 1.57, 0, 1.57])
    first, second = (recombine(example, 150, np.random.default_rng(seed)) for seed in (0, 1))
    assert first.shape == (150, 4)
    assert np.abs(first - second).mean() > 0.1
    assert np.median(np.linalg.norm(first[:, None] - example, axis=-1).min(1)) < 0.3
    assert np.allclose(first[[0, -1]], example[[0, -1]])


@pytest.mark.parametrize("action", ["walk", "jump", "eat", "die", "turn"])
def test_the_review_passes_an_action_and_fails_standing_still_for_it(action):
    for clip, passes in ((dog(action), True), (dog("idle"), False)):
        assert (failing(measured(Deed(action), clip, ANIMAL.encode(clip)), clip) is None) == passes


def test_the_review_drops_a_sunken_or_sliding_clip():
    clip = dog("idle")
    drift = np.arange(len(clip))[:, None, None] * np.array([0.02, 0, 0])
    for offset, complaint in ((np.array([0, 0, -0.2]), "ground"), (drift, "slide")):
        assert complaint in fault(replace(clip, positions=clip.positions + offset), ANIMAL.encode(clip), True)


@pytest.mark.parametrize("seed", range(10))
def test_a_split_never_takes_the_last_artists_clip_of_an_action_that_has_rivals(seed):
    counts = {"walk": 2, "run": 1, "idle": 4, "eat": 2, "die": 3, "jump": 1}
    sources = [
        Source("", "dog", Deed(action), f"{pack}/{action}", "", True, DOG, np.zeros((2, 1)))
        for action, count in counts.items()
        for pack in range(count)
    ]
    splits = split_groups(sources, seed)
    assert set(splits.values()) == {"train", "val", "test"}
    assert {group.partition("/")[2] for group, split in splits.items() if split == "train"} == set(counts)
    assert splits["0/walk"] == splits["1/walk"] == "train"


def test_every_action_of_every_species_has_twelve_captions_at_every_pace():
    random = np.random.default_rng(0)
    for species in ANIMALS:
        for action in actions_of(species):
            plain, slow = (caption(species, [Deed(action, pace=pace)], random) for pace in ("", "slow"))
            assert len(set(plain)) == len(set(slow)) == 12
            assert actions_in(plain[0]) == {action}
            assert "slow" in slow[0]


def test_captions_keep_the_order_of_two_actions():
    texts = caption("horse", [Deed("run"), Deed("rear up")], np.random.default_rng(0))
    assert "gallops, then rears up" in texts
    assert not any(text.startswith("rears") for text in texts)


@pytest.mark.parametrize(
    ("sentence", "kept"),
    [
        ("A fox is running to the left.", "is running to the left"),
        ("The fox sprints.", "sprints"),
        ("A fox runs to the right.", None),
        ("A fox runs slowly.", None),
        ("A fox is walking.", None),
        ("A fox runs and jumps.", None),
        ("A fox is not running.", None),
        ("A dog runs.", None),
        ("", None),
    ],
)
def test_a_models_caption_must_agree_with_the_measurements(sentence, kept):
    clip = ZooClip("", 0, 40, "fox", "quadruped", 0, ("run",), "run left fast", "train", True, "", (), (), ())
    assert agreeing(sentence, clip) == kept
