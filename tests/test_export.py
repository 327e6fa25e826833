"""Exported files, read by something other than Blender."""

import json
import struct

import numpy as np
import pytest
import ufbx
from numpy.testing import assert_allclose
from PIL import Image
from scenes import joint, snapshot

from motion_avatar_addon import api
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.scene.files import import_character, start_empty
from motion_avatar_addon.scene.objects import meshes_of


@pytest.fixture
def character(scene):
    scene.cursor.location = (4, 4, 0)
    api.generate_avatar("a boy")
    armature = api.create("a knight waves")
    api.animate(armature, "walks forward", seconds=2, start=20)
    return armature


def test_a_glb_holds_the_character_and_only_its_action(character, tmp_path):
    before = snapshot()
    api.export(character, tmp_path / "a.glb")
    assert snapshot() == before
    data = (tmp_path / "a.glb").read_bytes()
    document = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    assert [len(document[kind]) for kind in ("meshes", "skins", "images", "animations", "scenes")] == [1] * 5
    times = [
        document["accessors"][sampler["input"]]["max"][0] for sampler in document["animations"][0]["samplers"]
    ]
    assert max(times) == pytest.approx(2)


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


@pytest.mark.parametrize("preset", ["unity", "unreal", "godot"])
def test_another_reader_finds_the_character_in_the_fbx(character, tmp_path, preset):
    x, y, z = joint(character, "Head", 20) - character.location
    before = snapshot()
    api.export(character, tmp_path / "Zoë's knight.fbx", preset)
    assert snapshot() == before
    assert [path.name for path in tmp_path.iterdir()] == ["Zoë's knight.fbx"]
    with ufbx.load_file(str(tmp_path / "Zoë's knight.fbx")) as file:
        assert [node.name for node in file.nodes if node.bone and not node.parent.bone] == ["Root"]
        assert {node.name for node in file.nodes if node.bone} == set(standard_skeleton().names)
        [take] = file.anim_stacks
        assert take.name == "Walks forward"
        assert take.time_end - take.time_begin == pytest.approx(2)
        assert file.textures[0].content.startswith(b"\x89PNG")
        assert file.textures[0].filename.endswith(".png")
        assert len(file.skin_deformers) == 1
        assert file.meshes[0].num_vertices == len(meshes_of(character)[0].data.vertices)
        head = file.find_node("Head").world_transform.T
        assert_allclose(head[:3, 3] * file.settings.unit_meters, (x, z, -y), atol=1e-3)
        assert np.linalg.det(head[:3, :3]) == pytest.approx(1e6 if preset == "unreal" else 1, rel=1e-3)


def test_the_fbx_plays_the_same_motion(character, tmp_path):
    wanted = [joint(character, "LeftHand", frame) - character.location for frame in (20, 40, 68)]
    api.export(character, tmp_path / "a.fbx")
    start_empty()
    armature = api.rig(import_character(tmp_path / "a.fbx"))
    first = round(armature.animation_data.action.frame_range[0])
    assert_allclose(
        [joint(armature, "LeftHand", first + offset) for offset in (0, 20, 48)], wanted, atol=1e-3
    )
