"""Animals from a prompt to the posed rig."""

import numpy as np
import pytest
from scenes import joint, last_frame, snapshot

from benchmarks.animal_motion import CHECKS, PROMPTS, record, skate
from motion_avatar_addon import api, cli
from motion_avatar_addon.core.plan import Step
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.core.vocabulary import ACTIONS, BODY_PLAN_OF
from motion_avatar_addon.motion.animal.features import ANIMAL, ANIMAL_PLANS
from motion_avatar_addon.motion.animal.measures import measure
from motion_avatar_addon.motion.animal.performer import animal
from motion_avatar_addon.motion.animal.repertoire import actions_of
from motion_avatar_addon.motion.animal.rules import animal_rules, bridged, suited
from motion_avatar_addon.motion.generator import generate_motion
from motion_avatar_addon.runtime.store import shipped_models
from motion_avatar_addon.training.zoogen.synth.synthesiser import synthesise

ANIMALS = [species for species, body_plan in BODY_PLAN_OF.items() if body_plan != "biped"]


def test_every_action_comes_to_one_that_the_species_has_a_rule_for():
    skeleton = standard_skeleton("quadruped", True)
    take = ANIMAL.encode(synthesise(skeleton, "wolf", "walk", np.random.default_rng(0)))
    measures = set(measure(skeleton, take[None]))
    for species in (*ANIMALS, *ANIMAL_PLANS):
        book = animal_rules(species, skeleton)
        steps, warnings = suited([Step(action, action) for action in ACTIONS], species)
        assert len(warnings) == len(ACTIONS) - len(actions_of(species))
        for step in steps:
            rule = book.rule_for(step)
            assert step.action in actions_of(species)
            assert {*rule.ranges, *rule.prefers} <= measures


def test_the_steps_that_go_without_saying_are_added():
    steps = [Step(action, action) for action in ("sit", "walk", "glide", "eat")]
    whole = ["sit", "stand up", "walk", "take off", "glide", "land", "eat"]
    assert [step.action for step in bridged(steps, "eagle")] == whole


def test_a_fox_does_what_it_is_asked_with_planted_feet(scene):
    armature = api.rig([api.generate_avatar("a red fox", triangles=4000, texture_size=256)])
    assert api.body_plan(armature) == "quadruped"
    takes = {
        action: record(armature, f"a fox {words}", 0) for action, words in PROMPTS.items() if action != "fly"
    }
    assert [label for label, (action, check) in CHECKS.items() if action in takes and not check(takes)] == []
    assert skate(takes["walk"]) <= 2
    assert min(take.lowest.min() for take in takes.values()) > -0.018


@pytest.mark.parametrize(
    ("prompt", "body_plan"),
    [
        ("an eagle takes off and glides", "bird"),
        ("a raptor runs", "theropod"),
        ("a dragon walks, then roars", "winged_quadruped"),
        ("a cobra slithers", "serpent"),
        ("a shark swims", "fish"),
        ("an ant walks", "hexapod"),
        ("a spider runs", "octopod"),
    ],
)
def test_each_body_plan_is_created_and_travels_where_it_faces(scene, prompt, body_plan):
    armature = api.create(prompt, triangles=4000, texture_size=256)
    assert api.body_plan(armature) == body_plan
    x, y, _ = joint(armature, "Hips", last_frame(armature)) - joint(armature, "Hips", 1)
    assert -y > max(0.5 * armature.children[0].dimensions.y, 2 * abs(x))


def test_an_action_that_does_not_suit_is_swapped_and_said(tmp_path, capsys):
    assert cli.main(["create", "a shark sits", "-o", str(tmp_path / "shark.fbx"), "--triangles", "4000"]) == 0
    assert "The shark cannot sit" in capsys.readouterr().out


def test_a_mouse_steps_faster_than_an_elephant():
    def strides_a_second(species):
        performer = animal(species, standard_skeleton("quadruped", True))
        clip = generate_motion([Step("walk", "walks")], 6, performer=performer)
        return np.count_nonzero(np.diff((clip.contacts[:, 0, 1] > 0.5).astype(int)) > 0) / clip.seconds

    assert strides_a_second("sand mouse") > 2 * strides_a_second("elephant") > 0


def test_a_model_for_people_is_refused_for_an_animal(scene):
    before = snapshot()
    with pytest.raises(api.MotionAvatarError, match="not for animals"):
        api.create("a cat walks", triangles=4000, texture_size=256, model=shipped_models() / "human-motion")
    assert snapshot() == before


def test_the_commands_make_data_then_train_tune_and_score(scene, tmp_path, capsys):
    armature = api.create("a wolf walks", triangles=4000, texture_size=256)
    (tmp_path / "clips").mkdir()
    api.export(armature, tmp_path / "clips/wolf_walk.glb")
    zoo, toy = str(tmp_path / "zoo"), ["--scale", "0.0003"]
    assert cli.main(["zoogen", "-o", zoo, "--clips", "160", "--workers", "1"]) == 0
    assert cli.main(["train", "animals", "--data", zoo, "--run", str(tmp_path / "new"), *toy]) == 0
    tuning = ["--clips", str(tmp_path / "clips"), "--data", zoo, "--run", str(tmp_path / "tuned"), *toy]
    assert cli.main(["train", "animals", *tuning]) == 0
    for name in ("new", "tuned"):
        performer = animal("wolf", standard_skeleton("quadruped", True), tmp_path / name / "weights")
        assert np.isfinite(generate_motion([Step("walk", "walks")], 2, performer=performer).positions).all()
    assert cli.main(["evaluate", "animals", "--data", zoo, "--run", str(tmp_path / "new"), *toy]) == 0
    table = capsys.readouterr().out
    assert all(word in table for word in ("| plan quadruped", "), real |", "), refined |", "FID"))
