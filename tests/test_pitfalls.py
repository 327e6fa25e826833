"""Where tools of this kind are known to fail, tried on a whole scene.

The neighbouring cases are in test_binding.py (weights, skeletons), test_retarget_scene.py and test_api.py.
"""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from dolls import doll, join
from scenes import joint, last_frame, posed
from test_binding import add, assert_weighted, moved_by, rigged
from test_dialogue import drawn
from test_retarget import reposed, sliding_walk
from test_retarget_scene import build, data_blocks

import motion_avatar_addon
from motion_avatar_addon import api
from motion_avatar_addon.core.arrays import unit
from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.rotations import from_rotvec
from motion_avatar_addon.core.skeleton import SIDES
from motion_avatar_addon.retarget.carry import carry_over
from motion_avatar_addon.retarget.puppet import make_puppet
from motion_avatar_addon.scene.actions import write_action
from motion_avatar_addon.scene.meshes import read_object
from motion_avatar_addon.scene.objects import select_only
from motion_avatar_addon.scene.targets import read_target
from motion_avatar_addon.scene.versions import curves_of

pytestmark = pytest.mark.usefixtures("scene")


@pytest.mark.parametrize("scale", [0.01, 100])
def test_every_vertex_of_many_holed_split_flipped_and_speckled_objects_is_weighted(scale):
    random, objects = np.random.default_rng(0), []
    specks = join(
        [Mesh(place + 0.005 * np.eye(3), np.array([[0, 1, 2]])) for place in random.normal(size=(13, 3))]
    )
    for name, part in (doll(35)[0] | {"specks": specks}).items():
        corners = random.permuted(part.faces[random.random(len(part.faces)) > 0.05], axis=1)
        split = Mesh(scale * part.vertices[corners.ravel()], np.arange(corners.size).reshape(-1, 3))
        objects.append(add(split, name))
    armature = api.rig(objects)
    for obj in objects:
        assert_weighted(obj, armature)
    shin = moved_by(armature, "LeftLeg") / scale
    assert shin[np.abs(shin[:, :2]).max(1) < 0.25, 0].min() > 0  # it does not pull the other leg


def test_a_chibi_gets_its_joints_in_the_right_parts():
    parts, _ = doll(35, head=0.4, thigh=0.085)
    squat = np.array([1.2, 1.2, 0.5])
    neck = np.array([0, 0, 1.56 * (1 - squat[2])])
    parts = {
        name: Mesh(part.vertices - neck if name == "head" else part.vertices * squat, part.faces)
        for name, part in parts.items()
    }
    armature = api.rig([add(join(list(parts.values())))])
    assert api.body_plan(armature) == "biped"
    for bone, part in (("LeftForeArm", "Leftarm"), ("RightLeg", "Rightleg"), ("Spine1", "trunk")):
        assert np.linalg.norm(parts[part].vertices - joint(armature, bone, 1), axis=1).min() < 0.15
    assert joint(armature, "Head", 1)[2] == pytest.approx(0.8, abs=0.12)


@pytest.mark.parametrize("turn", [(90, 0, 0), (-90, 0, 0), (0, 90, 0), (0, 180, 0)])
def test_a_character_that_lies_down_is_refused_unless_its_facing_is_given(turn):
    mesh = join(list(doll(35)[0].values()))
    body = add(Mesh(mesh.vertices @ from_rotvec(np.radians(turn)), mesh.faces))
    with pytest.raises(api.MotionAvatarError, match="upright"):
        api.rig([body])
    assert_weighted(body, api.rig([body], facing=0))


@pytest.mark.parametrize(("seed", "scale"), [(1, 0.01), (2, 100)])
def test_limbs_show_within_two_degrees_on_an_a_pose_with_any_roll_prefix_and_scale(wander, seed, scale):
    skeleton = reposed(seed)
    armature = build(
        replace(skeleton, names=tuple(f"mixamorig1:{name}" for name in skeleton.names)), seed, scale
    )
    armature.rotation_euler.z = 0
    before, target, source = data_blocks(), read_target(armature), wander(seed, frames=12)
    ours, theirs = target.puppet(), make_puppet(source.skeleton)
    clip = ours.perform(carry_over(theirs.read(source), theirs, ours))
    write_action(armature, target.rig.matrix, clip, target.controls(), "Take", 1)
    assert data_blocks() == before
    for side in SIDES:
        for ends in (("Arm", "ForeArm"), ("ForeArm", "Hand"), ("UpLeg", "Leg"), ("Leg", "Foot")):
            start, end = (joint(armature, f"mixamorig1:{side}{name}", 10) for name in ends)
            wanted = source.path(side + ends[1])[9] - source.path(side + ends[0])[9]
            assert unit(end - start) @ unit(wanted) > np.cos(np.radians(2))


def test_the_hips_keep_their_bounce_on_a_rig_of_another_size():
    source = sliding_walk(40)
    source = source.moved(0.04 * np.sin(np.arange(40) / 2)[:, None] * (0, 0, 1))
    ours, theirs = make_puppet(reposed(0, 0.01)), make_puppet(source.skeleton)
    bounce = np.ptp(carry_over(theirs.read(source), theirs, ours).path("Hips")[:, 2])
    assert bounce / ours.leg_length == pytest.approx(0.08 / theirs.leg_length, rel=0.02)


def test_two_generations_play_after_reloading_and_keep_the_artists_action(tmp_path):
    _, armature = rigged()
    for frame, height in ((1, 0.0), (9, 0.3)):
        armature.pose.bones["Hips"].location.y = height
        armature.pose.bones["Hips"].keyframe_insert("location", frame=frame)
    armature.animation_data.action.name, name = "Mine", armature.name

    def keys():
        curves = curves_of(bpy.data.actions["Mine"])
        return [(curve.data_path, [tuple(key.co) for key in curve.keyframe_points]) for curve in curves]

    mine, takes = keys(), []
    for prompt in ("walk", "jump"):
        api.animate(armature, prompt, seconds=2)
        takes.append(np.array([posed(armature, frame) for frame in (1, 16, 32)]))
        assert np.ptp(takes[-1], axis=0).max() > 0.1
    assert np.abs(takes[0] - takes[1]).max() > 0.1
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "rig.blend"))
    armature = bpy.data.objects[name]
    np.testing.assert_allclose([posed(armature, frame) for frame in (1, 16, 32)], takes[1], atol=1e-5)
    assert keys() == mine
    assert len(bpy.data.actions) == 3 and all(action.users for action in bpy.data.actions)


def test_the_panel_shows_how_the_prompt_was_read_and_what_was_left_out(scene):
    motion_avatar_addon.register()
    try:
        select_only([armature := rigged()[1]], armature)
        scene.motion_avatar.prompt = "a girl kicks with her left leg in a snowy forest"
        assert bpy.ops.motion_avatar.rig_and_animate() == {"FINISHED"}
        shown = drawn(scene)
    finally:
        motion_avatar_addon.unregister()
    assert all(words in shown for words in ("female", "left side", '"in a snowy forest" was left out'))


def test_a_sequence_of_half_a_minute_has_no_seam(scene):
    body, armature = rigged()
    api.animate(armature, "walks, then turns around, then walks", seconds=30)
    assert last_frame(armature) == 1 + 30 * scene.render.fps
    poses = []
    for frame in range(1, last_frame(armature) + 1):
        scene.frame_set(frame)
        poses.append(read_object(body).shown.vertices[::40])
    jolts = np.linalg.norm(np.diff(poses, 2, axis=0), axis=-1).mean(1)
    assert jolts.max() < 2.5 * np.percentile(jolts, 90)
