"""Drawing reads nothing from the disk, and memory is given back."""

import io
import os
from unittest.mock import MagicMock

import bpy
import pytest

import motion_avatar_addon
from motion_avatar_addon import ui
from motion_avatar_addon.runtime import memory
from motion_avatar_addon.ui import avatar
from motion_avatar_addon.ui.operators import status
from motion_avatar_addon.ui.preferences import Preferences
from motion_avatar_addon.ui.readiness import _measure, readiness


@pytest.fixture
def enabled(scene):
    motion_avatar_addon.register()
    yield
    motion_avatar_addon.unregister()


class Context:
    """Blender's, with a sidebar."""

    region = MagicMock(width=280)
    preferences = MagicMock(**{"system.ui_scale": 1})

    def __getattr__(self, name):
        return getattr(bpy.context, name)


def drawn(monkeypatch):
    """The buttons of all the panels that show, and of the preferences."""

    def forbidden(*arguments, **_):
        pytest.fail(f"draw touched the disk: {arguments}")

    panel, context = MagicMock(), Context()
    main = ui.panel.MOTION_AVATAR_PT_main.poll(context)
    with monkeypatch.context() as patch:
        for owner, name in ((io, "open"), (os, "stat"), (os, "scandir"), (os, "listdir")):
            patch.setattr(owner, name, forbidden)
        patch.setattr("builtins.open", forbidden)
        for cls in ui.CLASSES:
            shown = issubclass(cls, bpy.types.Panel) and (main or not hasattr(cls, "bl_parent_id"))
            if shown and (not hasattr(cls, "poll") or cls.poll(context)):
                cls.draw(panel, context)
        Preferences.draw(MagicMock(), context)
    return {call.args[0] for call in panel.mock_calls if call[0].endswith(".operator") and call.args}


def test_until_it_is_set_up_the_tab_has_one_button(tmp_path, monkeypatch, request):
    monkeypatch.setenv("MOTION_AVATAR_HOME", str(tmp_path))
    request.getfixturevalue("enabled")
    _measure()
    assert drawn(monkeypatch) == {"motion_avatar.set_up"}
    assert readiness.needs.models == 360


def test_drawing_reads_nothing_from_the_disk(enabled, monkeypatch):
    bpy.context.scene.motion_avatar.prompt = "a fox walks"
    bpy.ops.motion_avatar.generate()
    buttons = drawn(monkeypatch)
    assert {"motion_avatar.generate", "motion_avatar.doctor"} <= buttons
    assert "motion_avatar.set_up" not in buttons
    monkeypatch.setattr(status, "job", MagicMock(cancelled=False, fraction=0.5, label="Working"))
    assert "motion_avatar.cancel" in drawn(monkeypatch)


def test_one_large_model_is_held_and_a_button_or_idleness_frees_it(enabled):
    def second():
        assert not memory._held
        return "second"

    for load in (lambda: "first", second):
        memory.run_large("A model", [load], str, "")
    assert list(memory._held.values()) == ["second"]
    assert bpy.ops.motion_avatar.free_memory() == {"FINISHED"} and not memory._held

    memory.run_large("A model", [second], str, "")
    bpy.context.scene.motion_avatar.prompt = ""
    with pytest.raises(RuntimeError, match="empty"):
        bpy.ops.motion_avatar.generate()
    assert bpy.app.timers.is_registered(avatar._free_when_idle)
    assert avatar._free_when_idle() is None and not memory._held
