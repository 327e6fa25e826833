import json
import os
import subprocess
import sys

import bpy
import pytest
from puppets import artists_person, wriggle
from readers import read

from motion_avatar_addon import api
from motion_avatar_addon.cli import main
from motion_avatar_addon.scene.files import import_character, start_empty


def seconds_in(path):
    start_empty()
    armature = api.rig(import_character(path))
    first, last = armature.animation_data.action.frame_range
    return (last - first) / bpy.context.scene.render.fps


def test_plan_prints_json(capsys):
    assert main(["plan", "an old woman in a red coat walks forward, then waves"]) == 0
    plan = json.loads(capsys.readouterr().out)
    assert (plan["species"], plan["body_plan"]) == ("human", "biped")
    assert [step["action"] for step in plan["steps"]] == ["walk", "wave"]


def test_create_writes_an_animated_file(tmp_path, capsys):
    assert main(["create", "a chef bows", "-o", str(tmp_path / "a.fbx"), "--seconds", "3"]) == 0
    assert "1. Bow" in capsys.readouterr().out
    assert seconds_in(tmp_path / "a.fbx") == pytest.approx(3)


def test_an_obj_is_rigged_and_the_result_animated(scene, tmp_path):
    api.generate_avatar("a man in jeans")
    obj, glb, fbx = (str(tmp_path / f"man.{suffix}") for suffix in ("obj", "glb", "fbx"))
    bpy.ops.wm.obj_export(filepath=obj)
    assert main(["rig", obj, "-o", glb]) == 0
    assert main(["animate", glb, "runs for 2 seconds", "-o", fbx]) == 0
    assert seconds_in(tmp_path / "man.fbx") == pytest.approx(2)


@pytest.mark.parametrize("name", ["none.glb", "junk.glb", "junk.fbx", "junk.obj", "junk.txt"])
def test_a_bad_input_file_is_one_line_and_the_output_stays(tmp_path, capsys, name):
    for file in ("junk.glb", "junk.fbx", "junk.obj", "junk.txt", "out.fbx"):
        (tmp_path / file).write_text("mine")
    assert main(["animate", str(tmp_path / name), "walks", "-o", str(tmp_path / "out.fbx")]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert name in line
    assert (tmp_path / "out.fbx").read_text() == "mine"


def test_a_missing_model_without_a_network_is_one_line(tmp_path):
    script = "import sys; from motion_avatar_addon.cli import main; sys.exit(main())"
    result = subprocess.run(
        [sys.executable, "-c", script, "create", "a man walks", "-o", tmp_path / "a.fbx"],
        env=os.environ
        | {"MOTION_AVATAR_HOME": str(tmp_path), "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "is missing and could not be downloaded" in line
    assert not (tmp_path / "a.fbx").exists()


def test_help_loads_neither_blender_nor_torch():
    script = "import sys; sys.modules.update(bpy=None, torch=None)\n"
    script += "from motion_avatar_addon.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", script, "batch", "--help"], capture_output=True, text=True)
    assert result.stdout.count("non-") == 1, result.stderr


def test_export_picks_clips_and_clip_set_makes_them(scene, tmp_path, capsys):
    armature, _ = artists_person()
    api.export(
        armature, tmp_path / "doll.fbx", clips={"Nod": wriggle(armature, 1), "Sway": wriggle(armature, 2)}
    )
    for chosen, wanted in (([], {"Nod", "Sway"}), (["--clip", "sway"], {"Sway"})):
        assert main(["export", str(tmp_path / "doll.fbx"), "-o", str(tmp_path / "a.glb"), *chosen]) == 0
        assert set(read(tmp_path / "a.glb").takes) == wanted

    api.save_clip_set(
        [api.SetClip("Go", "walks forward for 2 seconds", in_place=True)], tmp_path / "set.json"
    )
    options = ["--set", str(tmp_path / "set.json"), "--format", "glb", "-o", str(tmp_path / "out")]
    assert main(["clip-set", str(tmp_path / "doll.fbx"), *options]) == 0
    assert "Go: 2.00 s, in place at" in capsys.readouterr().out
    assert list(read(tmp_path / "out" / "doll.glb").takes) == ["Go"]
