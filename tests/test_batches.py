"""Clip sets, batches, and the names that they give files."""

import json
import re
from dataclasses import replace

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from puppets import artists_person, wriggle
from readers import read
from scenes import snapshot

import motion_avatar_addon
from motion_avatar_addon import api
from motion_avatar_addon.cli import main
from motion_avatar_addon.core.names import file_stem, numbered
from motion_avatar_addon.scene.batches import read_prompts

SMALL = {"triangles": 2000, "texture_size": 256}
SET = [api.SetClip("Walk", "walks forward", True, True), api.SetClip("Hop", "jumps", animal_prompt="sits")]


@pytest.fixture
def sidebar(scene):
    motion_avatar_addon.register()
    yield scene.motion_avatar_clips
    motion_avatar_addon.unregister()


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(
        st.text() | st.sampled_from(["../up", "nul", "COM1", "a" * 999, "A", "a", "a 2", "é", "e\u0301"])
    )
)
def test_any_words_give_distinct_names_that_every_system_takes(prompts):
    stems = numbered(map(file_stem, prompts))
    assert len({stem.casefold() for stem in stems}) == len(prompts)
    for stem in stems:
        assert re.fullmatch(r'[^-\s][^\x00-\x1f<>:"/\\|?*.@]*(?<! )', stem)
        assert stem.upper() not in ("NUL", "COM1")
        assert len(stem.encode()) < 100


def test_other_scripts_stay_readable():
    assert file_stem("Zoë: 騎士 / हाथी") == "Zoë 騎士 हाथी"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_list_is_read_as_editors_and_spreadsheets_save_it(tmp_path, ending):
    lines = ["\ufeffa fox trots ", "", "# guards", '"a man\u00a0walks, then waves"', "\t"]
    (tmp_path / "list.txt").write_bytes(ending.join(lines).encode())
    assert read_prompts(tmp_path / "list.txt") == {1: "a fox trots", 4: "a man walks, then waves"}


@pytest.mark.parametrize(("data", "reason"), [("é".encode("utf-16"), "not in UTF-8"), (b" \n", "no prompts")])
def test_a_list_that_cannot_be_read_is_refused(tmp_path, data, reason):
    (tmp_path / "list.txt").write_bytes(data)
    with pytest.raises(api.MotionAvatarError, match=reason):
        api.batch(tmp_path / "list.txt", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_crowd_goes_past_a_bad_line_and_resumes_after_a_cancel_and_an_edit(scene, tmp_path):
    listed, folder = tmp_path / "list.txt", tmp_path / "crowd"
    listed.write_text(f"a man waves\n{'x ' * 999}\na man waves\n")
    folder.mkdir()
    (folder / "Man waves.glb").write_text("mine")
    before, options = snapshot(), {"format": "glb", "seconds": 1, **SMALL}

    def cancel(fraction, label):
        if "3 of 3" in label:
            raise api.CancelledError

    with pytest.raises(api.CancelledError):
        api.batch(listed, folder, progress=api.Progress(cancel), **options)
    listed.write_text("\n" + listed.read_text())
    first, bad, second = api.batch(listed, folder, **options)
    assert [line.state for line in (first, bad, second)] == ["kept", "failed", "made"]
    assert (bad.number, "shorten" in bad.describe()) == (3, True)
    assert snapshot() == before
    assert (folder / "Man waves.glb").read_text() == "mine"
    assert not np.array_equal(read(first.path).vertices(), read(second.path).vertices())

    first.path.unlink()
    assert [line.state for line in api.batch(listed, folder, **options)] == ["made", "failed", "kept"]


def test_the_command_makes_a_library_of_clips_and_says_which_lines_failed(scene, tmp_path, capsys):
    api.export(artists_person()[0], tmp_path / "doll.glb")
    (tmp_path / "list.txt").write_text("walks forward\nruns for 900 seconds\n")
    arguments = ["batch", str(tmp_path / "list.txt"), "--character", str(tmp_path / "doll.glb"), "--in-place"]
    assert main([*arguments, "--format", "glb", "-o", str(tmp_path)]) == 1
    assert "would be replaced" in capsys.readouterr().err

    assert main([*arguments, "-o", str(tmp_path / "out")]) == 1
    printed = capsys.readouterr()
    assert re.search(r"Line 1, made.*in place at [01]\.\d\d m/s", printed.out)
    assert printed.err.endswith("failed: 2.\n")
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"batch.json", "doll.fbx", "doll@Walks forward.fbx"}
    assert not bpy.data.actions


def test_one_click_gives_a_person_and_an_animal_the_same_clips(sidebar, tmp_path):
    person, _ = artists_person()
    own = wriggle(person, 1, size=0.1)
    fox = api.create("a fox sits", seconds=1, **SMALL)
    person.name, fox.name = "CON", "../fox"
    person.select_set(True)
    api.save_clip_set(SET, tmp_path / "set.json")
    bpy.ops.motion_avatar.load_clip_set(filepath=str(tmp_path / "set.json"))
    sidebar.folder, sidebar.format = str(tmp_path / "out"), "glb"
    assert bpy.ops.motion_avatar.apply_clip_set() == {"FINISHED"}

    assert {path.name for path in (tmp_path / "out").iterdir()} == {"CON_.glb", "fox.glb"}
    for path in (tmp_path / "out").iterdir():
        file = read(path)
        assert list(file.takes) == ["Walk", "Hop"]
        start, middle, end = (file.vertices("Walk", share * file.seconds("Walk")) for share in (0, 0.3, 1))
        assert np.abs(end - start).max() < 0.01 < np.abs(middle - start).max()
        assert file.takes["Walk"]["extras"]["speed"] > 0.1
    assert bpy.context.window_manager.motion_avatar_exported.count("loops, in place at") == 2
    assert own in [strip.action for track in person.animation_data.nla_tracks for strip in track.strips]
    assert {action["prompt"] for action in bpy.data.actions if action.get("clip") == "Hop"} == {
        "jumps",
        "sits",
    }


def test_the_list_is_saved_with_the_scene_and_as_a_file(sidebar, tmp_path):
    bpy.ops.motion_avatar.game_set()
    sidebar.rows[0].prompt = "sways à la Zoë"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.motion_avatar.save_clip_set(filepath=str(tmp_path / "set.json"))
    idle, *others = api.load_clip_set()
    assert [clip.name for clip in (idle, *others)] == ["Idle", "Walk", "Run", "Attack", "Hit", "Die"]
    assert api.load_clip_set(tmp_path / "set.json") == [replace(idle, prompt="sways à la Zoë"), *others]


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ([], "not a clip set"),
        ({"clips": []}, "empty"),
        ({"clips": [{"name": "A", "prompt": "waves", "loop": "false"}]}, "true or false"),
        ({"clips": [{"name": "A", "prompt": " "}]}, "needs a name and a prompt"),
        ({"clips": [{"name": name, "prompt": "waves"} for name in "Aa"]}, "two clips called a"),
        ({"version": 2}, "newer"),
    ],
)
def test_a_bad_clip_set_is_refused(tmp_path, document, reason):
    (tmp_path / "set.json").write_text(json.dumps(document), encoding="utf-8-sig")
    with pytest.raises(api.MotionAvatarError, match=reason):
        api.load_clip_set(tmp_path / "set.json")


def test_a_clip_that_is_refused_leaves_every_character_as_it_was(scene, tmp_path):
    person, _ = artists_person()
    before = snapshot()
    with pytest.raises(api.MotionAvatarError, match="900"):
        api.apply_clip_set([person], tmp_path, [SET[1], api.SetClip("Long", "runs for 900 seconds")])
    assert snapshot() == before
    assert not list(tmp_path.iterdir())
