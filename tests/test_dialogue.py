"""Follow-ups and the list of steps, on characters in a scene."""

import json
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from scenes import posed, snapshot

import motion_avatar_addon
from motion_avatar_addon import api
from motion_avatar_addon.scene.objects import meshes_of
from motion_avatar_addon.scene.revising import REPLACED
from motion_avatar_addon.scene.saved import RECORD
from motion_avatar_addon.ui.steps import MOTION_AVATAR_PT_plan, MOTION_AVATAR_UL_steps


@pytest.fixture
def fox(scene):
    return api.create("a fox trots", seed=3, generator="built-in", triangles=2000, texture_size=256)


@pytest.fixture
def sidebar(scene):
    motion_avatar_addon.register()
    yield scene.motion_avatar
    motion_avatar_addon.unregister()


class Layout:
    """Stands in for a window's. It keeps the labels, and checks that what is drawn exists."""

    def __init__(self):
        self.labels = []

    def __getattr__(self, name):
        def draw(*arguments, text="", icon="NONE", **options):
            function = bpy.types.UILayout.bl_rna.functions[name]
            assert set(options) <= set(function.parameters.keys())
            assert icon in bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items
            if name == "prop":
                assert hasattr(*arguments)
            self.labels.append(text)
            return self

        return draw


def drawn(scene):
    wide = SimpleNamespace(width=2000)
    system = SimpleNamespace(system=SimpleNamespace(ui_scale=1))
    context = SimpleNamespace(scene=scene, active_object=bpy.context.object, region=wide, preferences=system)
    panel, steps = SimpleNamespace(layout=Layout()), bpy.context.object.data.motion_avatar
    MOTION_AVATAR_PT_plan.draw(panel, context)
    MOTION_AVATAR_UL_steps.draw_item(None, context, panel.layout, steps, steps.rows[0], 0, steps, "active")
    return " ".join(panel.layout.labels)


def actions(armature):
    return [step.action for step in api.plan_of(armature).steps]


def test_a_change_of_motion_keeps_the_mesh_and_the_rig_after_saving(fox, tmp_path):
    name, plan = fox.name, api.plan_of(fox)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "fox.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "fox.blend"))
    fox = bpy.data.objects[name]
    assert api.plan_of(fox) == plan
    kept, first = (fox.data, meshes_of(fox)[0].data), fox.animation_data.action
    assert api.revise(fox, "then sit down") == fox
    assert actions(fox) == ["trot", "sit"]
    assert (fox.data, meshes_of(fox)[0].data) == kept and len(bpy.data.objects) == 2
    assert fox.animation_data.action["seed"] == "3"
    assert fox.animation_data.nla_tracks[0].strips[0].action == first


def test_a_change_of_looks_loses_none_of_the_artists_work(fox, scene):
    [old_mesh], action = meshes_of(fox), fox.animation_data.action
    hat = bpy.data.objects.new("Hat", None)
    scene.collection.objects.link(hat)
    hat.parent, hat.parent_type, hat.parent_bone = fox, "BONE", "Head"
    fox.location, fox.rotation_euler.z = (3, 2, 1), 1
    before = posed(fox, 10)

    api.revise(fox, "now a white one")
    [mesh] = meshes_of(fox)
    assert mesh != old_mesh and api.plan_of(fox).looks.colour == "white"
    assert fox.animation_data.action == action
    assert np.abs(posed(fox, 10) - before).max() < 0.01
    assert old_mesh.users_collection[0].name == REPLACED and not old_mesh.visible_get()
    assert old_mesh.find_armature().animation_data.action == action

    api.revise(fox, "make it a wolf")
    plan = api.plan_of(fox)
    assert (plan.species, plan.looks.colour, actions(fox), fox.name) == (
        "wolf",
        "white",
        ["trot"],
        "Wolf Rig",
    )
    assert fox.animation_data.action != action and fox.animation_data.action["seed"] == "3"
    assert (hat.parent, hat.parent_bone, tuple(fox.location)) == (fox, "Head", (3, 2, 1))
    wolf = posed(fox, 1)
    assert abs(wolf[:, 2].min() - 1) < 0.05 and np.abs(wolf.mean(0)[:2] - (3, 2)).max() < 0.5
    assert np.abs(posed(fox, 20) - wolf).max() > 0.2


def test_the_sidebar_edits_the_steps(sidebar, scene):
    sidebar.prompt, sidebar.avatar.generator = "a dog walks in a park", "built-in"
    sidebar.avatar.triangles = 2000
    bpy.ops.motion_avatar.generate()
    dog = bpy.context.object
    steps = dog.data.motion_avatar
    assert [(row.words, row.action) for row in steps.rows] == [("walks", "walk")]
    assert '"in a park" was left out' in drawn(scene)
    steps.rows[0].seconds = 1.5
    bpy.ops.motion_avatar.edit_steps(edit="ADD")
    steps.rows[1].words, steps.rows[1].seconds = "barks", 1.5
    bpy.ops.motion_avatar.edit_steps(edit="UP")
    assert bpy.ops.motion_avatar.apply_steps() == {"FINISHED"}
    assert actions(dog) == [row.action for row in steps.rows] == ["roar", "walk"]
    assert tuple(dog.animation_data.action.frame_range) == (1, 73)

    sidebar.follow_up = "drop the walk"
    assert bpy.ops.motion_avatar.revise() == {"FINISHED"}
    assert ([row.words for row in steps.rows], sidebar.follow_up) == (["barks"], "")
    sidebar.follow_up = "make it a cat"
    assert bpy.ops.motion_avatar.revise() == {"FINISHED"}
    assert "Character: cat" in drawn(scene) and "Show Steps" not in drawn(scene)


def test_refusals_change_nothing(scene):
    mesh = api.generate_avatar("a cat", generator="built-in", triangles=2000, texture_size=256)
    cat = api.rig([mesh], "quadruped")
    with pytest.raises(api.MotionAvatarError, match="no plan"):
        api.revise(cat, "faster")
    api.animate(cat, "walks", seconds=1)
    before, record = snapshot(), cat.data[RECORD]
    for prompt, reason in (
        ("", "empty"),
        ("thank you", "not read as a change"),
        ("make it black", "your own"),
    ):
        with pytest.raises(api.MotionAvatarError, match=reason):
            api.revise(cat, prompt)
    assert (snapshot(), cat.data[RECORD]) == (before, record)
    for text, reason in ((json.dumps({"version": 99}), "newer"), (record[:40], "damaged")):
        cat.data[RECORD] = text
        with pytest.raises(api.MotionAvatarError, match=reason):
            api.revise(cat, "faster")
