"""The synthesiser's motion, measured on the clips that it returns, and each species' repertoire."""

from functools import cache

import numpy as np
import pytest

from motion_avatar_addon.avatar.animal.builder import animal_skeleton
from motion_avatar_addon.core.clip import forward_kinematics, headings
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.rotations import inverse, rotate, to_rotvec
from motion_avatar_addon.core.skeleton import BODY_PLANS, assemble_skeleton, standard_skeleton
from motion_avatar_addon.core.vocabulary import ACTIONS, BODY_PLAN_OF
from motion_avatar_addon.motion.animal.repertoire import actions_of, implied_pace, kinds_of, nearest_action
from motion_avatar_addon.training.zoogen.synth.synthesiser import synthesise, variants_of

PLANS = [plan for plan in BODY_PLANS if plan != "biped"]
SPECIES = [species for species, plan in BODY_PLAN_OF.items() if plan != "biped"]
ONE_OF_EACH_KIND = list({kinds_of(species): species for species in SPECIES}.values())
WALKERS = [species for species in ONE_OF_EACH_KIND if "walk" in actions_of(species)]


@cache
def skeleton_of(species):
    return standard_skeleton(species, optional=True) if species in PLANS else animal_skeleton(species)


def make(species, action, seed=0, **options):
    return synthesise(skeleton_of(species), species, action, np.random.default_rng(seed), **options)


def size(clip):
    return np.ptp(np.vstack([clip.skeleton.heads[1:], clip.skeleton.tails[1:]]), axis=0).max()


def tips(clip):
    return clip.positions + rotate(clip.rotations, clip.skeleton.tails - clip.skeleton.heads)


def balls(clip):
    return clip.positions[:, [clip.skeleton.chain(leg)[3] for leg in clip.skeleton.legs]]


def speed(clip):
    return np.linalg.norm(clip.path("Root")[-1] - clip.path("Root")[0]) / clip.seconds


def down(clip, leg):
    return clip.contacts[:, clip.skeleton.legs.index(leg), 1] > 0.5


def together(clip, first, second):
    return (down(clip, first) == down(clip, second)).mean()


@pytest.mark.parametrize("species", ONE_OF_EACH_KIND)
def test_every_move_is_rigid_smooth_and_above_the_ground(species):
    skeleton, rng = skeleton_of(species), np.random.default_rng(0)
    for action in actions_of(species):
        assert variants_of(species, action)[0].name == action
        for move in variants_of(species, action):
            clip = synthesise(skeleton, species, action, rng, rng.uniform(0.65, 1.45), variant=move.name)
            assert clip.fps == 20 and 2 <= clip.seconds <= 6, move.name
            assert clip.contacts.shape == (len(clip), len(skeleton.legs), 2)
            assert np.allclose(clip.rotations @ inverse(clip.rotations), np.eye(3), atol=1e-6), move.name
            placed = {0: clip.path("Root"), 1: clip.path("Hips")}
            assert np.allclose(forward_kinematics(skeleton, clip.rotations, placed), clip.positions)
            assert tips(clip)[..., 2].min() > -0.01 * size(clip), move.name
            assert np.abs(headings(clip.turn("Root"), 0.01)[0]) < 1e-6
            jumps = np.linalg.norm(to_rotvec(inverse(clip.rotations[:-1]) @ clip.rotations[1:]), axis=-1)
            assert jumps.max() < 2.2, move.name


def test_every_action_has_a_nearest_one_that_the_species_can_do():
    for species in [*SPECIES, *PLANS]:
        able = actions_of(species)
        assert all(nearest_action(species, action) in able for action in ACTIONS)
        assert all(nearest_action(species, action) == action for action in able)
    assert nearest_action("shark", "sit") == "idle"
    assert nearest_action("ostrich", "fly") == "run"
    assert nearest_action("snake", "run") == "slither"
    assert implied_pace("snake", "run") > 1 == implied_pace("horse", "run")


def test_what_a_species_cannot_do_is_refused():
    with pytest.raises(MotionAvatarError, match="shark"):
        make("shark", "sit")
    with pytest.raises(MotionAvatarError, match="moonwalk"):
        make("horse", "walk", variant="moonwalk")


def test_a_seed_decides_the_clip():
    first, again, other = (make("wolf", "walk", seed, seconds=3).positions for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.allclose(first, other, atol=0.01)


def test_motion_scales_with_the_skeleton():
    skeleton = standard_skeleton("quadruped")
    giant = assemble_skeleton({name: 50 * points for name, points in skeleton.chain_points().items()})
    small, large = (synthesise(body, "dog", "jump", np.random.default_rng(0)) for body in (skeleton, giant))
    assert np.allclose(50 * small.positions, large.positions, atol=1e-4)


@pytest.mark.parametrize("species", WALKERS)
def test_walks_plant_their_feet_and_are_slower_than_runs(species):
    walk = make(species, "walk", turn=1.0)
    planted = walk.contacts[..., 1] > 0.5
    assert planted.mean(0).min() > 0.4 and planted.mean(0).max() < 0.9
    slide = np.linalg.norm(np.diff(balls(walk), axis=0), axis=-1)[planted[1:] & planted[:-1]]
    assert slide.mean() * walk.fps * 1.8 / size(walk) < 0.005
    slow, fast = (speed(make(species, "walk", pace=pace)) for pace in (0.65, 1.45))
    assert 0 < 1.5 * slow < fast < speed(make(species, "run"))


def test_footfalls_follow_the_animal():
    trot, pace = make("horse", "trot"), make("camel", "run", variant="run: pace")
    assert together(trot, "LeftLeg", "RightFrontLeg") > 0.9 > 0.3 > together(trot, "LeftLeg", "LeftFrontLeg")
    assert together(pace, "LeftLeg", "LeftFrontLeg") > 0.85
    assert together(make("rabbit", "run"), "LeftLeg", "RightLeg") > 0.9
    ant = make("ant", "walk")
    assert together(ant, "LeftLeg", "RightMidLeg") > 0.85 > 0.4 > together(ant, "LeftLeg", "LeftMidLeg")
    assert not make("horse", "run").contacts.any((1, 2)).all()
    assert make("elephant", "run").contacts.any((1, 2)).all()


def test_travel_goes_the_way_that_it_should():
    def gone(clip):
        return (clip.path("Root")[-1] - clip.path("Root")[0]) / size(clip)

    assert gone(make("dog", "walk"))[1] < -1
    assert gone(make("dog", "walk", variant="walk: backwards"))[1] > 1
    assert abs(gone(make("crab", "walk"))[0]) > 1
    assert gone(make("cat", "climb"))[1] < -0.5 and np.ptp(make("cat", "climb").path("Hips")[:, 2]) > 0.3


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("turn", [1.5, -2.5])
def test_turns_are_as_large_as_asked(plan, turn):
    for action in ("turn", nearest_action(plan, "walk")):
        assert headings(make(plan, action, turn=turn).turn("Root"), 0.01)[-1] == pytest.approx(turn, abs=0.05)


@pytest.mark.parametrize("species", WALKERS)
def test_jumping_eating_and_dying(species):
    jump, eat, die = (make(species, action) for action in ("jump", "eat", "die"))
    hips = jump.skeleton.head("Hips")[2]
    assert balls(jump)[..., 2].min(1).max() > 0.2 * hips
    assert jump.contacts[[0, -1], :, 1].all()
    assert np.allclose(
        balls(jump)[0], jump.skeleton.heads[[jump.skeleton.chain(leg)[3] for leg in jump.skeleton.legs]]
    )
    mouth = tips(eat)[:, eat.skeleton.index("Head"), 2]
    assert mouth.min() < 0.9 * mouth[0]
    assert die.path("Hips")[-1, 2] < die.path("Hips")[0, 2] and die.turn("Hips")[-1, 2, 2] < 0.3


@pytest.mark.parametrize("species", [species for species in SPECIES if "fly" in actions_of(species)])
def test_flight_beats_the_wings_and_gains_height(species):
    fly, land = make(species, "fly"), make(species, "land")
    wing = fly.skeleton.chain("LeftWing")
    span = np.linalg.norm(fly.skeleton.tails[wing[-1]] - fly.skeleton.heads[wing[0]])
    assert np.ptp(tips(fly)[:, wing[-1], 2] - fly.positions[:, wing[0], 2]) > 0.7 * span
    assert fly.path("Hips")[-1, 2] > fly.path("Hips")[0, 2] and not fly.contacts.any()
    assert not land.contacts[0].any() and land.contacts[-1, :, 1].all()
    assert abs(tips(land)[-1, wing[-1], 0] - land.path("Hips")[-1, 0]) < 0.6 * span


def test_a_snake_follows_its_own_track():
    clip = make("snake", "slither", turn=1.0, seconds=6)
    track = clip.resample(200).path("Spine2")[:, :2]
    later = clip.path("Tail5")[len(clip) // 2 :, :2]
    assert np.linalg.norm(later[:, None] - track, axis=-1).min(1).max() < 0.02 * size(clip)


@pytest.mark.parametrize(("species", "across", "along"), [("shark", 0, 2), ("dolphin", 2, 0)])
def test_fish_beat_their_tails_sideways_and_whales_up_and_down(species, across, along):
    clip = make(species, "swim")
    stroke = np.ptp(clip.path("Tail5") - clip.path("Hips"), axis=0)
    assert stroke[across] > 4 * stroke[along]
