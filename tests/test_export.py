"""Exported files, read by something other than Blender."""

import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scenes import joint, snapshot
from scipy.spatial.transform import Rotation

from motion_avatar_addon import api
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.scene.files import import_character, start_empty


@pytest.fixture
def character(scene):
    scene.cursor.location = (4, 4, 0)
    api.generate_avatar("a boy")
    armature = api.create("a knight waves")
    api.animate(armature, "walks forward", seconds=2, start=20)
    return armature


def glb_document(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def take_seconds(document):
    [take] = document["animations"]
    times = [document["accessors"][sampler["input"]] for sampler in take["samplers"]]
    return max(time["max"][0] for time in times) - min(time["min"][0] for time in times)


def test_a_glb_holds_the_character_and_only_its_action(character, tmp_path):
    before = snapshot()
    api.export(character, tmp_path / "a.glb")
    assert snapshot() == before
    document = glb_document(tmp_path / "a.glb")
    assert [len(document[kind]) for kind in ("meshes", "skins", "images", "animations", "scenes")] == [1] * 5
    assert take_seconds(document) == pytest.approx(2)


@pytest.mark.parametrize("name", ["missing/a.fbx", "file/a.fbx", "folder.fbx", "a.txt"])
def test_an_unwritable_path_is_refused_and_nothing_changes(character, tmp_path, name):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "folder.fbx").mkdir()
    before = snapshot()
    with pytest.raises(api.MotionAvatarError, match=r"^Cannot (write|export) [^\n]*\.$"):
        api.export(character, tmp_path / name)
    assert snapshot() == before
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder.fbx"]


def test_a_full_disk_leaves_the_old_file(character, tmp_path, monkeypatch):
    from io_scene_fbx import encode_bin

    def fail(path, *_):
        open(path, "w").close()  # noqa: PTH123
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(encode_bin, "write", fail)
    (tmp_path / "a.fbx").write_text("mine")
    with pytest.raises(api.MotionAvatarError, match=r"(?i)no space left"):
        api.export(character, tmp_path / "a.fbx")
    assert (tmp_path / "a.fbx").read_text() == "mine"


def test_the_preview_shows_the_character_moving(character, tmp_path):
    api.animate(character, "jumps", seconds=0.5)
    before = snapshot()
    api.preview(character, tmp_path / "a.gif")
    assert snapshot() == before
    with Image.open(tmp_path / "a.gif") as gif:
        first = np.asarray(gif.convert("L"), float)
        gif.seek(gif.n_frames // 2)
        assert (first < 110).mean() > 0.005
        assert (np.abs(np.asarray(gif.convert("L")) - first) > 50).mean() > 0.002


@pytest.mark.skipif(not shutil.which("assimp"), reason="the assimp command is not installed")
@pytest.mark.parametrize(("preset", "unit"), [("unity", 1), ("unreal", 0.01), ("godot", 1)])
def test_another_reader_finds_the_character_in_the_fbx(character, tmp_path, preset, unit):
    x, y, z = joint(character, "Head", 40) - character.location
    before, path = snapshot(), tmp_path / "Zoë's knight.fbx"
    api.export(character, path, preset)
    assert snapshot() == before
    assert list(tmp_path.iterdir()) == [path]

    subprocess.run(
        ["assimp", "export", path, tmp_path / "read.glb", "-fglb2"], check=True, capture_output=True
    )
    document = glb_document(tmp_path / "read.glb")
    nodes = document["nodes"]
    assert [len(document[kind]) for kind in ("meshes", "skins", "images")] == [1] * 3
    assert "bufferView" in document["images"][0]
    assert document["animations"][0]["name"] == "Walks forward"
    assert take_seconds(document) == pytest.approx(2)
    assert set(standard_skeleton().names) <= {node["name"] for node in nodes}
    assert not any(node["name"].endswith("_end") for node in nodes)

    parents = {child: index for index, node in enumerate(nodes) for child in node.get("children", ())}
    head, index = np.eye(4), [node["name"] for node in nodes].index("Head")
    while index in parents:
        node = nodes[index]
        local = np.eye(4)
        local[:3, :3] = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix() * node.get(
            "scale", 1
        )
        local[:3, 3] = node.get("translation", 0)
        head, index = local @ head, parents[index]
    assert_allclose(head[:3, 3] * unit, (x, z, -y), atol=1e-3)
    assert np.linalg.det(head[:3, :3] * unit) == pytest.approx(1, rel=1e-3)


def test_the_fbx_plays_the_same_motion(character, tmp_path):
    wanted = [joint(character, "LeftHand", frame) - character.location for frame in (20, 40, 68)]
    api.export(character, tmp_path / "a.fbx")
    start_empty()
    armature = api.rig(import_character(tmp_path / "a.fbx"))
    first = round(armature.animation_data.action.frame_range[0])
    assert_allclose(
        [joint(armature, "LeftHand", first + offset) for offset in (0, 20, 48)], wanted, atol=1e-3
    )
