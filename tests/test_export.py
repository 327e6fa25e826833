"""Exported files, read by something other than Blender."""

import io
import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from puppets import artists_person, key_bone, shown, wriggle
from readers import gap, read
from scenes import joint, posed, snapshot

from motion_avatar_addon import api
from motion_avatar_addon.core.bvh import read_bvh
from motion_avatar_addon.formats.humanoid import HIERARCHY
from motion_avatar_addon.scene.files import import_character, start_empty
from motion_avatar_addon.scene.objects import set_frame_rate
from motion_avatar_addon.scene.versions import push_down

MILLIMETRE, FPS = 1e-3, 24
assimp = pytest.mark.skipif(not shutil.which("assimp"), reason="the assimp command is not installed")
FORMATS = ["glb", pytest.param("fbx", marks=assimp)]


@pytest.fixture(scope="module")
def saved_knight(tmp_path_factory):
    start_empty()
    bpy.context.scene.cursor.location = (4, 4, 0)
    armature = api.create("a knight waves", seconds=1, triangles=3000, texture_size=256)
    armature.animation_data.action.name = "Wave"
    api.animate(armature, "walks forward", seconds=2).name = "Walk"
    path = str(tmp_path_factory.mktemp("knight") / "knight.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    return path


@pytest.fixture
def knight(saved_knight):
    bpy.ops.wm.open_mainfile(filepath=saved_knight)
    return next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")


def exported(armature, path, *arguments, **options):
    """The file as it is read. Writing it must leave the scene alone."""
    before = snapshot()
    api.export(armature, path, *arguments, **options)
    assert snapshot() == before
    return read(path)


def assert_plays_as_shown(file, frames, first=1):
    [take] = file.takes
    for frame in frames:
        assert gap(file.vertices(take, (frame - first) / FPS), shown(frame)) < MILLIMETRE


@assimp
@pytest.mark.parametrize("name", ["unity.fbx", "unreal.fbx", "godot.fbx", "godot.glb"])
def test_another_reader_finds_the_posed_vertices_and_nothing_else(knight, tmp_path, name):
    bpy.ops.mesh.primitive_cube_add()
    knight.rotation_euler.z = 1
    file = exported(knight, tmp_path / f"Zoë's {name}", Path(name).stem)
    knight.rotation_euler.z = 0
    if name == "unreal.fbx":  # assimp leaves the file's own centimetres and axes
        file.nodes[file.names.index("RootNode")].pop("matrix", None)  # from 5.4 on, it turns them upright
        file.to_world = np.diag([0.01, 0.01, 0.01, 1])
    assert list(file.takes) == ["Walk"]
    assert file.seconds("Walk") == pytest.approx(2)
    for frame in (1, 20, 49):
        wanted = posed(knight, frame) - knight.location
        assert gap(file.vertices("Walk", (frame - 1) / FPS), wanted) < MILLIMETRE

    assert {node for node in file.names if node != "RootNode"} == {*knight.data.bones.keys(), "Knight"}
    assert file.path("Hips").removeprefix("RootNode/") == "Root/Hips"
    poses = np.linalg.inv(file.to_world) @ file.matrices("Walk", 1)
    assert_allclose(np.linalg.norm(poses[:, :3, :3], axis=1), 1, atol=1e-4)
    assert_allclose(
        (np.linalg.inv(file.to_world) @ file.matrices())[file.names.index("Root")], np.eye(4), atol=1e-6
    )
    [picture] = file.document["images"]
    assert Image.open(io.BytesIO(file.view(picture["bufferView"]))).size == (256, 256)


@pytest.mark.parametrize(("preset", "fps"), [("unity", 24), ("unreal", 30), ("godot", 60)])
def test_an_fbx_declares_its_units_axes_and_rate_so_that_it_imports_as_it_was(knight, tmp_path, preset, fps):
    wanted = [posed(knight, frame) - knight.location for frame in (1, 20, 49)]
    set_frame_rate(fps)
    api.export(knight, tmp_path / "a.fbx", preset)
    start_empty()
    armature = api.rig(import_character(tmp_path / "a.fbx"))
    render = bpy.context.scene.render
    assert render.fps / render.fps_base == pytest.approx(fps, abs=0.01)
    assert tuple(armature.animation_data.action.frame_range) == pytest.approx((1, 49), abs=0.01)
    assert_allclose([posed(armature, frame) for frame in (1, 20, 49)], wanted, atol=MILLIMETRE)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("fps", [29.97, 37])
def test_a_clip_keeps_its_length_at_an_odd_rate(knight, tmp_path, suffix, fps):
    set_frame_rate(fps)
    assert exported(knight, tmp_path / f"a.{suffix}").seconds("Walk") == pytest.approx(48 / fps, rel=1e-4)


def test_a_bvh_has_the_joints_and_can_be_retargeted(knight, tmp_path):
    api.export(knight, tmp_path / "a.bvh")
    clip, names = read_bvh(tmp_path / "a.bvh"), knight.data.bones.keys()
    assert clip.seconds == pytest.approx(2)
    for frame in (1, 30):
        wanted = [joint(knight, name, frame) - knight.location for name in names]
        assert_allclose([clip.path(name)[frame - 1] / 100 for name in names], wanted, atol=MILLIMETRE)
    hand = joint(knight, "LeftHand", 30)
    api.retarget(knight, tmp_path / "a.bvh")
    assert np.linalg.norm(joint(knight, "LeftHand", 30) - hand) < 0.06


@assimp
def test_unity_gets_one_hierarchy_in_a_t_pose_from_any_person(knight, tmp_path):
    files = [exported(knight, tmp_path / "knight.fbx", clips=[])]
    start_empty()
    armature, _ = artists_person(without=("Root", "Spine1", "LeftToeBase", "RightToeBase"))
    files.append(exported(armature, tmp_path / "doll.fbx"))
    assert len({tuple(map(file.path, HIERARCHY)) for file in files}) == 1
    for file in files:
        at = file.joints()
        for side, sign in (("Left", 1), ("Right", -1)):
            for chain, direction in (
                (("Arm", "ForeArm", "Hand", "HandMiddle1", "HandMiddle3"), (sign, 0, 0)),
                (("UpLeg", "Leg", "Foot"), (0, 0, -1)),
            ):
                spans = np.diff([at[side + name] for name in chain], axis=0)
                assert (spans @ direction / np.linalg.norm(spans, axis=1)).min() > 0.9999
            forward, up = (at[side + "HandIndex1"] - at[side + "HandPinky1"])[1:]
            assert abs(up) < -0.01 * forward
        assert abs(file.vertices()[:, 2].min()) < 0.01
    wriggle(armature, 1)
    assert_plays_as_shown(exported(armature, tmp_path / "doll.fbx"), (1, 7))


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_nla_and_constraints_are_baked_to_the_deforming_bones(scene, tmp_path, suffix):
    armature, _ = artists_person(prefix="")
    bpy.ops.object.mode_set(mode="EDIT")
    armature.data.edit_bones.new("Control").tail = (0, 10, 0)
    armature.data.edit_bones["Control"].use_deform = False
    bpy.ops.object.mode_set(mode="OBJECT")
    reach = armature.pose.bones["LeftForeArm"].constraints.new("IK")
    reach.target, reach.subtarget, reach.chain_count = armature, "Control", 2
    wriggle(armature, 1)
    push_down(armature)[1].repeat = 2
    wriggle(armature, 2, last=40)
    push_down(armature)[0].mute = True
    armature.animation_data.action = None
    key_bone(armature, "Control", "location", {5: (40, 120, 20), 20: (30, 150, 30)})
    armature.animation_data.action_blend_type = "COMBINE"
    bpy.ops.object.mode_set(mode="POSE")

    file = exported(armature, tmp_path / f"a.{suffix}", "godot")
    assert_plays_as_shown(file, (1, 9, 17, 25))
    assert file.seconds(*file.takes) == pytest.approx(1)
    assert {*file.names} - {"RootNode"} == {*armature.data.bones.keys(), "Root", "Body"} - {"Control"}


@pytest.mark.parametrize("suffix", FORMATS)
def test_props_modifiers_and_scaled_bones_come_out_as_shown(scene, tmp_path, suffix):
    armature, _ = artists_person(prefix="")
    wriggle(armature, 3)
    key_bone(armature, "LeftLeg", "scale", {1: (1, 1, 1), 13: (1.3, 1.3, 1.3)})
    key_bone(armature, "Head", "scale", {1: (1, 1, 1), 13: (1, 1.4, 0.8)})
    scene.frame_set(6)
    bpy.ops.mesh.primitive_cone_add(vertices=5)
    sword = bpy.context.object
    sword.name, sword.parent, sword.parent_type, sword.parent_bone = "Head", armature, "BONE", "RightHand"
    sword.scale = (-5, 5, 30)
    sword.modifiers.new("Array", "ARRAY")
    bpy.ops.mesh.primitive_cube_add(size=0.5)
    bpy.context.object.parent = sword
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.parent = armature
    bpy.context.object.hide_set(True)
    scene.collection.objects.link(empty := bpy.data.objects.new("Empty", bpy.data.meshes.new("Empty")))
    empty.parent = armature

    file = exported(armature, tmp_path / f"a.{suffix}", "godot")
    assert_plays_as_shown(file, (1, 13))
    [primitive] = file.document["meshes"][file.nodes[file.names.index("Head 2")]["mesh"]]["primitives"]
    triangles = file.array(primitive["indices"]).reshape(-1, 3)
    corners = file.array(primitive["attributes"]["POSITION"])[triangles]
    assert np.linalg.det(corners - corners.mean((0, 1))).sum() > 0  # mirrored, but not inside out


def test_shape_keys_keep_their_drivers_motion_and_every_weight_counts(scene, tmp_path):
    armature, body = artists_person(prefix="")
    for group in body.vertex_groups[:7]:
        group.add(list(range(200)), 0.1, "ADD")
    body.modifiers.new("Triangulate", "TRIANGULATE")
    body.shape_key_add()
    bulge = body.shape_key_add(name="Bulge")
    for point in bulge.data[:300]:
        point.co.y -= 0.1
    driver = bulge.driver_add("value").driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = armature, 'pose.bones["Neck"].rotation_euler[0]'
    nod = wriggle(armature, 1)
    key_bone(armature, "Neck", "rotation_euler", {1: (0, 0, 0), 13: (1, 0, 0)})
    wanted = shown(9)
    assert_plays_as_shown(exported(armature, tmp_path / "a.glb"), (1, 9))

    push_down(armature)
    wriggle(armature, 2)
    assert (
        gap(exported(armature, tmp_path / "b.glb", clips={"Nod": nod}).vertices("Nod", 8 / FPS), wanted)
        < MILLIMETRE
    )
    api.export(armature, tmp_path / "b.fbx", clips=nod)
    start_empty()
    import_character(tmp_path / "b.fbx")
    assert gap(shown(9), wanted) < MILLIMETRE


@pytest.mark.parametrize("edited", [0, 1])
def test_edit_mode_is_exported_and_left_on(scene, tmp_path, edited):
    armature, _ = objects = artists_person()
    wriggle(armature, 1)
    wanted, bpy.context.view_layer.objects.active = shown(7), objects[edited]
    bpy.ops.object.mode_set(mode="EDIT")
    file = exported(armature, tmp_path / "a.glb")
    assert gap(file.vertices(*file.takes, 6 / FPS), wanted) < MILLIMETRE


@pytest.mark.parametrize("suffix", FORMATS)
def test_vertex_colours_survive(scene, tmp_path, suffix):
    armature, body = artists_person()
    for point in body.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT").data:
        point.color = (1, 0, 1, 1)
    file = exported(armature, tmp_path / f"a.{suffix}")
    colours = file.array(file.document["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"])
    assert np.abs(colours - (1, 0, 1, 1)).max() < 1e-3


def test_separate_roughness_and_metal_pictures_are_packed_for_gltf_and_a_missing_one_is_named(
    scene, tmp_path
):
    armature, body = artists_person()
    body.data.uv_layers.new()
    body.data.materials.append(material := bpy.data.materials.new("Steel"))
    material.use_nodes = True
    tree = material.node_tree
    for socket, grey in (("Roughness", 0.2), ("Metallic", 0.8), ("Base Color", 0)):
        node = tree.nodes.new("ShaderNodeTexImage")
        node.image = bpy.data.images.new(socket, 4, 4)
        node.image.pixels = [grey, grey, grey, 1] * 16
        tree.links.new(node.outputs["Color"], tree.nodes["Principled BSDF"].inputs[socket])
    Image.new("RGB", (4, 4)).save(tmp_path / "gone.png")
    node.image = bpy.data.images.load(str(tmp_path / "gone.png"))
    (tmp_path / "gone.png").unlink()
    [warning] = api.export(armature, tmp_path / "a.glb").warnings
    assert "gone.png is missing" in warning
    file = read(tmp_path / "a.glb")
    [picture] = file.document["images"]
    assert Image.open(io.BytesIO(file.view(picture["bufferView"]))).getpixel((1, 1))[1:3] == (51, 204)


def test_in_place_reports_the_speed_that_was_left_out(knight, tmp_path):
    way = np.linalg.norm(joint(knight, "Root", 49) - joint(knight, "Root", 1))
    assert api.export(knight, tmp_path / "a.glb").clips[0].speed is None
    [clip] = api.export(knight, tmp_path / "a.glb", in_place=True).clips
    assert clip.speed == pytest.approx(way / 2, rel=0.03)
    file = read(tmp_path / "a.glb")
    travel = joint(knight, "Root", 40) - knight.location
    assert gap(file.vertices("Walk", 39 / FPS), posed(knight, 40) - knight.location - travel) < MILLIMETRE

    start_empty()  # now it is an artist's clip that says nothing of itself, so its feet have to tell
    armature = api.rig(import_character(tmp_path / "a.glb"))
    assert api.export(armature, tmp_path / "b.glb").clips[0].speed == pytest.approx(clip.speed, rel=0.1)


def test_travel_that_was_keyed_on_the_hips_goes_to_a_root(scene, tmp_path):
    armature, _ = artists_person(prefix="")
    ahead = armature.data.bones["Hips"].matrix_local.to_3x3().inverted().col[2] * 200
    key_bone(armature, "Hips", "location", {1: (0, 0, 0), 25: ahead})
    file = exported(armature, tmp_path / "a.glb")
    assert_plays_as_shown(file, (1, 10))
    assert_allclose(file.joints(*file.takes, 1)["Root"], (0, -2, 0), atol=0.01)


@assimp
@pytest.mark.parametrize(("preset", "joiner", "walk"), [("unity", "@", "Walk"), ("godot", "_", "Walk-loop")])
def test_clips_share_a_file_or_get_one_each(knight, tmp_path, preset, joiner, walk):
    bpy.data.actions["Walk"]["loop"] = True
    whole = exported(knight, tmp_path / "all.fbx", preset, clips="all")
    assert list(whole.takes) == [walk, "Wave"]
    assert list(exported(knight, tmp_path / "one.fbx", preset, clips=["wave"]).takes) == ["Wave"]

    paths = api.export(knight, tmp_path / "K.fbx", preset, clips="all", split=True).paths
    assert [path.name for path in paths] == ["K.fbx", f"K{joiner}Walk.fbx", f"K{joiner}Wave.fbx"]
    model, _, wave = map(read, paths)
    assert (model.takes, list(wave.takes)) == ({}, ["Wave"])
    assert wave.path("LeftHand") == model.path("LeftHand")
    assert_allclose(wave.joints("Wave", 0.5)["LeftHand"], whole.joints("Wave", 0.5)["LeftHand"], atol=1e-4)
    assert b"Vertices" not in paths[2].read_bytes()


@pytest.mark.parametrize("name", ["missing/a.fbx", "file/a.fbx", "folder.fbx", "a.txt"])
def test_an_unwritable_path_is_refused_and_nothing_changes(knight, tmp_path, name):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "folder.fbx").mkdir()
    before = snapshot()
    with pytest.raises(api.MotionAvatarError, match=r"^Cannot (write|export) [^\n]*\.$"):
        api.export(knight, tmp_path / name)
    assert snapshot() == before
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder.fbx"]


def test_a_clip_that_is_not_there_is_refused(knight, tmp_path):
    with pytest.raises(api.MotionAvatarError, match="no clip called Run: it has Walk, Wave"):
        api.export(knight, tmp_path / "a.fbx", clips=["Run"])
    knight.animation_data_clear()
    with pytest.raises(api.MotionAvatarError, match="no animation"):
        api.export(knight, tmp_path / "a.bvh")
    assert not list(tmp_path.iterdir())


def test_a_disk_that_fills_at_the_last_file_leaves_all_the_old_ones(knight, tmp_path, monkeypatch):
    def write(path, data, real=Path.write_bytes):
        real(path, data[:100])
        if "Wave" in path.name:
            raise OSError(28, "No space left on device")

    (tmp_path / "a.fbx").write_text("mine")
    monkeypatch.setattr(Path, "write_bytes", write)
    with pytest.raises(api.MotionAvatarError, match=r"(?i)no space left"):
        api.export(knight, tmp_path / "a.fbx", clips="all", split=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_preview_shows_the_character_moving(knight, tmp_path):
    api.animate(knight, "jumps", seconds=0.5)
    before = snapshot()
    api.preview(knight, tmp_path / "a.gif")
    assert snapshot() == before
    with Image.open(tmp_path / "a.gif") as gif:
        first = np.asarray(gif.convert("L"), float)
        gif.seek(gif.n_frames // 2)
        assert (first < 110).mean() > 0.005
        assert (np.abs(np.asarray(gif.convert("L")) - first) > 50).mean() > 0.002
