import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rigs import placed, renamed, tubes, varied, with_chains

from motion_avatar_addon.core.clip import Clip
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.skeleton import (
    BODY_PLANS,
    MIRROR,
    SIDES,
    Skeleton,
    assemble_skeleton,
    opposite,
    standard_skeleton,
)
from motion_avatar_addon.retarget import mapping
from motion_avatar_addon.retarget.chains import standard_points
from motion_avatar_addon.retarget.mapping import map_rig
from motion_avatar_addon.retarget.neutral import neutral_skeleton, to_neutral
from motion_avatar_addon.retarget.puppet import make_puppet
from motion_avatar_addon.retarget.retargeter import play

CONVENTIONS = json.loads(Path(mapping.__file__).with_name("conventions.json").read_text())


def read(character, *hints):
    return map_rig(character.skeleton, character.mesh.vertices, character.skin, *hints)


def puppet_of(character):
    return make_puppet(character.skeleton, character.mesh.vertices, character.skin)


def same_heading(a, b):
    return np.cos(a - b) > np.cos(np.radians(1.1))


@pytest.mark.parametrize("body_plan", BODY_PLANS)
@pytest.mark.parametrize("seed", range(3))
def test_a_rig_with_meaningless_names_is_read_by_its_shape_wherever_it_stands(body_plan, seed):
    random, standard = np.random.default_rng(seed), varied(body_plan, seed)
    heading = random.uniform(-3, 3)
    found = read(placed(renamed(tubes(standard)), heading, 100.0 ** (seed - 1), random.normal(size=3)))
    assert found.body_plan == body_plan
    assert same_heading(found.heading, heading)
    limbs = [name for name in standard.names if name.startswith(SIDES) or name == "Head"]
    assert {name: found.bones.get(name) for name in limbs} == {name: standard.index(name) for name in limbs}


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("prefix", ["", "mixamorig1:", "Bip01 ", "DEF-"])
def test_each_convention_is_read_through_a_prefix(convention, prefix):
    table, standard = CONVENTIONS[convention], standard_skeleton()

    def name(bone, own):
        side = next((side for side in SIDES if own.startswith(side)), "")
        return prefix + table.get(own.removeprefix(side), f"extra{bone}").format(Side=side, s=side[:1])

    rig = renamed(tubes(standard), name).skeleton
    squashed = replace(rig, tails=rig.heads)  # nothing but the names can tell where a limb's bones end
    known = [name for name in standard.names if "Shoulder" in table or "Shoulder" not in name]
    assert map_rig(squashed).bones == {name: standard.index(name) for name in known}


def test_a_horse_with_a_persons_bone_names_is_still_a_horse():
    biped = {"FrontUpLeg": "UpperArm", "FrontLeg": "Forearm", "FrontFoot": "Hand", "FrontToeBase": "Finger0"}
    biped |= {"UpLeg": "Thigh", "Leg": "Calf", "ToeBase": "Toe0", "Hips": "Pelvis"}

    def name(_, own):
        side = next((side for side in SIDES if own.startswith(side)), "")
        return f"Bip01 {side[:1]} {biped.get(own.removeprefix(side), own.removeprefix(side))}"

    standard = standard_skeleton("quadruped", optional=True)
    found = map_rig(renamed(tubes(standard), name).skeleton)
    assert found.body_plan == "quadruped"
    assert found.bones["LeftFrontFoot"] == standard.index("LeftFrontFoot")


@pytest.mark.parametrize(
    "counts",
    [
        {"Spine": 1, "Tail": 1, "Neck": 1},
        {"Spine": 20, "Tail": 20, "Neck": 6},
        {"Leg": [0, 2, 4], "FrontLeg": [0, 1, 4]},
        {"Leg": [0, 1, 2, 2.7, 3, 4], "FrontLeg": [0, 1, 2, 2.7, 3, 4]},
    ],
)
def test_chains_of_any_length_give_the_standard_bones(counts):
    rig = with_chains("theropod" if "Spine" in counts else "quadruped", **counts)
    puppet = puppet_of(renamed(tubes(rig, 0.02)))
    standard = standard_skeleton(puppet.body_plan, optional=True)
    assert puppet.body_plan == ("theropod" if "Spine" in counts else "quadruped")
    assert neutral_skeleton(puppet).names == standard.names
    chains = {name: (chain.points, chain.stations) for name, chain in puppet.mapped.chains.items()}
    resting = assemble_skeleton(
        {name: standard_points(puppet.body_plan, name, *line) for name, line in chains.items()}
    )
    for name in ("Head", "LeftUpLeg", "RightFoot"):
        assert_allclose(resting.head(name), standard.head(name), atol=1e-6)


def test_feet_that_are_ik_controls_join_their_legs_and_poles_are_left_out():
    standard = standard_skeleton("quadruped")
    toes = [bone for bone, name in enumerate(standard.names) if name.endswith("ToeBase")]
    poles = standard.heads[toes] + np.array([0, -1.5, 0.3])
    rig = Skeleton(
        (*standard.names, *"abcd"),
        (*(-1 if bone in toes else parent for bone, parent in enumerate(standard.parents)), 0, 0, 0, 0),
        np.vstack([standard.heads, poles]),
        np.vstack([standard.tails, poles + np.array([0, 0, 0.1])]),
    )
    found = read(renamed(tubes(rig, bare=("Root", *"abcd"))))
    assert [found.chains[leg].bones for leg in found.legs] == [
        tuple(standard.chain(leg)) for leg in standard.legs
    ]


def test_the_artist_can_correct_the_body_plan_a_bone_and_the_facing():
    standard = standard_skeleton("bird")
    bird = renamed(tubes(standard))
    assert read(bird, "theropod").body_plan == "theropod"
    neck, tail = (f"joint{standard.index(name)}" for name in ("Neck1", "Tail2"))
    found = read(bird, None, {"Head": neck, "LeftToeBase": ""})
    assert found.bones["Head"] == standard.index("Neck1")
    assert "LeftToeBase" not in found.bones
    assert same_heading(read(bird, "bird", {"Head": tail}).heading, np.pi)
    for hints, reason in (
        ((None, {"Head": "nob"}), "nob"),
        ((None, {"Nob": ""}), "Nob"),
        (("cube",), "cube"),
    ):
        with pytest.raises(MotionAvatarError, match=reason):
            read(bird, *hints)
    with pytest.raises(MotionAvatarError, match="UpLeg"):
        read(renamed(tubes(standard_skeleton("serpent"))), "quadruped")


@pytest.mark.parametrize("body_plan", ["biped", "quadruped"])
def test_a_rig_mirrored_by_its_scale_still_faces_forward(body_plan):
    standard = standard_skeleton(body_plan)
    found = map_rig(replace(standard, heads=standard.heads * MIRROR, tails=standard.tails * MIRROR))
    assert same_heading(found.heading, 0)
    assert found.bones["LeftFoot"] == standard.index("RightFoot")


@pytest.mark.parametrize("body_plan", BODY_PLANS)
def test_the_neutral_skeleton_is_standard_and_symmetric_and_a_still_clip_stays_still(body_plan):
    character = placed(renamed(tubes(varied(body_plan, 5))), 2.0, 3.0, (1, 2, 3))
    puppet, rig = puppet_of(character), character.skeleton
    neutral = neutral_skeleton(puppet)
    assert neutral.names == standard_skeleton(body_plan, optional=True).names
    twins = [neutral.index(opposite(name)) for name in neutral.names]
    assert_allclose(neutral.heads[twins] * MIRROR, neutral.heads, atol=1e-9)
    still = to_neutral(
        Clip(rig, 20, np.tile(np.eye(3), (2, len(rig.names), 1, 1)), np.stack([rig.heads] * 2)), puppet
    )
    assert_allclose(still.positions[0], neutral.heads, atol=0.04 * puppet.size)


@pytest.mark.parametrize("seed", range(60))
def test_any_tree_of_bones_is_refused_or_can_be_animated(seed):
    random = np.random.default_rng(seed)
    rig = standard_skeleton(BODY_PLANS[seed % 9], optional=True)
    count = random.integers(1, len(rig.names) + 1) if seed % 2 else len(rig.names)
    parents = [
        random.integers(-1, bone) if bone and random.random() < 0.15 else rig.parents[bone]
        for bone in range(count)
    ]
    heads = rig.heads[:count] + random.normal(size=(count, 3)) * random.choice([0, 0.01, 0.3])
    heads[random.random(count) < 0.1] = heads[0]
    tails = heads if seed % 3 == 0 else rig.tails[:count]
    rig = Skeleton(tuple(map(str, range(count))), tuple(map(int, parents)), heads, tails)
    try:
        puppet = make_puppet(
            rig, mapped=map_rig(rig, body_plan=random.choice([None, *BODY_PLANS[: seed % 4 * 3]]))
        )
    except MotionAvatarError:
        return
    neutral = neutral_skeleton(puppet)
    rotations = np.tile(np.eye(3), (5, len(neutral.names), 1, 1))
    clip = play(Clip(neutral, 20, rotations, np.stack([neutral.heads] * 5)), make_puppet(neutral), puppet, 24)
    assert np.isfinite(clip.positions).all()
    assert np.isfinite(clip.rotations).all()
