"""Beyond each limit, the refusal comes before any slow work."""

import subprocess
import sys
from pathlib import Path

import bpy
import pytest
from dolls import doll, join
from PIL import Image
from scenes import snapshot

from motion_avatar_addon import api
from motion_avatar_addon.core import limits
from motion_avatar_addon.scene.characters import read_character
from motion_avatar_addon.scene.meshes import count_triangles, write_mesh

ROOT = Path(__file__).parents[1]


def no_work(fraction, label):
    raise AssertionError(f"It began: {label}.")


AT_ONCE = api.Progress(no_work)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"prompt": "a" * (limits.LONGEST_PROMPT + 1)}, "1,001 characters"),
        ({"seconds": limits.LONGEST_CLIP + 1}, "not 301"),
        ({"seconds": 0.4}, "not 0.4"),
        ({"triangles": limits.MOST_TRIANGLES + 1}, "not 200,001"),
        ({"texture_size": 8192}, "not 8192"),
        ({"image": "missing.png"}, "no picture"),
    ],
)
def test_a_request_beyond_a_limit(scene, options, reason):
    with pytest.raises(api.MotionAvatarError, match=reason):
        api.create(**{"prompt": "a man walks"} | options, progress=AT_ONCE)


@pytest.mark.parametrize("side", [9000, 15000])
def test_a_picture_that_is_too_large(scene, tmp_path, side):
    Image.new("1", (side, side)).save(tmp_path / "huge.png", compress_level=1)
    with pytest.raises(api.MotionAvatarError, match="80 megapixels"):
        api.generate_avatar("a man", tmp_path / "huge.png", progress=AT_ONCE)


def test_triangles_are_counted_as_the_modifiers_show_them(scene, monkeypatch):
    mesh = join(list(doll()[0].values()))
    body = write_mesh(mesh, "Doll", (0, 0, 0))
    body.modifiers.new("Copies", "ARRAY").count = 3
    assert count_triangles([body]) == 3 * len(mesh.faces)
    monkeypatch.setattr(limits, "MOST_RIGGED_TRIANGLES", 2 * len(mesh.faces))
    before = snapshot()
    with pytest.raises(api.MotionAvatarError, match=f"{3 * len(mesh.faces):,} triangles"):
        api.rig([body], progress=AT_ONCE)
    assert snapshot() == before


def test_a_files_clip_with_a_stray_key_far_away(scene, tmp_path):
    bpy.ops.object.armature_add()
    for frame in (1, 60_000):
        bpy.context.object.pose.bones[0].location.x = frame
        bpy.context.object.pose.bones[0].keyframe_insert("location", frame=frame)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "long.glb"), export_force_sampling=False)
    before = snapshot()
    with pytest.raises(api.MotionAvatarError, match="50,000 or fewer"):
        read_character(tmp_path / "long.glb")
    assert snapshot() == before


def test_the_limits_load_no_library_and_stand_in_the_manual():
    script = "import sys, motion_avatar_addon.core.limits; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    for name, value in vars(limits).items():
        if name.startswith(("MOST", "LONGEST", "SHORTEST", "FEWEST")):
            assert f" {value:,} " in page, name
