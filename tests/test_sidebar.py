"""The operators, run as a script runs them."""

import bpy
import numpy as np
import pytest
from scenes import posed, snapshot

import motion_avatar_addon
from motion_avatar_addon import api
from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.scene import prompting, rigging, work
from motion_avatar_addon.scene.work import Request
from motion_avatar_addon.ui.operators import status


@pytest.fixture
def settings(scene):
    motion_avatar_addon.register()
    yield scene.motion_avatar
    motion_avatar_addon.unregister()


def test_generate_then_export(settings, tmp_path):
    settings.prompt, settings.fixed_length, settings.seconds = "a boy in a green cap jumps", True, 3
    assert bpy.ops.motion_avatar.generate() == {"FINISHED"}
    assert "green cap" in settings.reading
    assert "1. Jump" in settings.reading
    assert tuple(bpy.context.object.animation_data.action.frame_range) == (1, 73)
    assert bpy.ops.motion_avatar.export(filepath=str(tmp_path / "boy.fbx")) == {"FINISHED"}
    assert (tmp_path / "boy.fbx").read_bytes().startswith(b"Kaydara FBX Binary")


def test_rig_and_animate_takes_loose_parts_in_edit_mode_and_then_keeps_the_rig(settings):
    api.generate_avatar("a woman in a hat")
    bpy.ops.mesh.separate(type="LOOSE")
    assert len(bpy.context.selected_objects) > 2
    bpy.ops.object.mode_set(mode="EDIT")
    for settings.prompt in ("walks forward", "kicks"):
        assert bpy.ops.motion_avatar.rig_and_animate() == {"FINISHED"}
        [armature] = [obj for obj in bpy.data.objects if obj.type == "ARMATURE"]
        assert np.abs(posed(armature, 25) - posed(armature, 1)).max() > 0.2
    assert len(armature.children) == len(bpy.data.objects) - 1


@pytest.mark.parametrize(
    ("button", "reason"), [("generate", "empty"), ("rig_and_animate", "Select"), ("export", "Select")]
)
def test_a_refusal_shows_in_the_panel_and_changes_nothing(settings, button, reason):
    settings.prompt = ""
    before = snapshot()
    with pytest.raises(RuntimeError, match=reason):
        getattr(bpy.ops.motion_avatar, button)()
    assert reason in status.error
    assert snapshot() == before


def test_a_missing_model_while_offline_is_one_sentence(scene, tmp_path, monkeypatch):
    monkeypatch.setenv("MOTION_AVATAR_HOME", str(tmp_path))
    for module in (work, prompting):
        monkeypatch.setattr(module, "may_download", lambda: False)
    before = snapshot()
    with pytest.raises(
        api.ModelMissingError, match=r"^The model \S+ is missing and Blender is offline[^.]*\.$"
    ):
        api.create("a man walks")
    assert snapshot() == before


@pytest.mark.parametrize("meddle", ["delete", "move"])
def test_a_mesh_that_changes_during_the_job_is_left_alone(scene, meddle):
    mesh = api.generate_avatar("a man")
    write = rigging.rig_and_animate([mesh], Request("waves"))(SILENT)
    if meddle == "delete":
        bpy.data.objects.remove(mesh)
    else:
        mesh.location.x += 1
    before = snapshot()
    with pytest.raises(api.MotionAvatarError, match=r"no longer in the scene|changed during the job"):
        write()
    assert snapshot() == before
