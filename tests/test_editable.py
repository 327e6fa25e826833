import subprocess
import sys

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from rigs import renamed, tubes, with_chains
from scenes import posed, snapshot
from test_binding import BODY, crouch, edit, rigged
from test_retarget_scene import GENERATE, animate, build

from motion_avatar_addon import api, register, unregister
from motion_avatar_addon.core.rotations import inverse, to_rotvec
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.retarget.puppet import make_puppet
from motion_avatar_addon.retarget.retargeter import play
from motion_avatar_addon.scene import layers
from motion_avatar_addon.scene.actions import write_action
from motion_avatar_addon.scene.armatures import body_bones, rest_record
from motion_avatar_addon.scene.characters import read_character
from motion_avatar_addon.scene.editable import make_editable
from motion_avatar_addon.scene.files import import_character
from motion_avatar_addon.scene.iklimbs import rotation_of
from motion_avatar_addon.scene.ikrig import read_limbs, restore_controls
from motion_avatar_addon.scene.sampling import playing_frames
from motion_avatar_addon.scene.targets import read_target
from motion_avatar_addon.scene.thinning import Splines
from motion_avatar_addon.scene.versions import SLOTTED, curves_of, play_action
from motion_avatar_addon.training.zoogen.synth.synthesiser import synthesise

pytestmark = pytest.mark.usefixtures("scene")


def shown(armature, frames=None, names=None):
    """[T, J, 4, 4] in the world, as the scene itself plays."""
    names, poses = names or sorted(bone.name for bone in body_bones(armature)), []
    for frame in frames or playing_frames(armature):
        bpy.context.scene.frame_set(frame)
        poses.append([armature.matrix_world @ armature.pose.bones[name].matrix for name in names])
    return np.array(poses)


def strayed(before, after, size=None):
    """The worst joint in cm, with the rig as large as 1.8 m, and the worst bone in degrees."""
    size = size or np.ptp(before[..., :3, 3], axis=1).max()
    turns = to_rotvec(inverse(rotation_of(before)) @ rotation_of(after))
    moves = np.linalg.norm((after - before)[..., :3, 3], axis=-1)
    return 180 * moves.max() / size, np.degrees(np.linalg.norm(turns, axis=-1).max())


def keys_of(action):
    return [(c.data_path, [tuple(key.co) for key in c.keyframe_points]) for c in curves_of(action)]


def correct(armature, bone, frame, offset):
    """As an animator does: move a bone in the world, and key it."""
    bpy.context.scene.frame_set(frame)
    bone = armature.pose.bones[bone]
    matrix = armature.matrix_world @ bone.matrix
    matrix.translation = np.add(matrix.translation, offset)
    bone.matrix = armature.matrix_world.inverted() @ matrix
    bone.keyframe_insert("location", frame=frame)


def walker(body_plan):
    skeleton, action = standard_skeleton(body_plan), "slither" if body_plan == "serpent" else "walk"
    armature = build(skeleton, connect=True)
    animate(armature, synthesise(skeleton, body_plan, action, np.random.default_rng(0)), 30)
    return armature


def person(wander, seed=0, frames=30, size=0.3, **options):
    skeleton = renamed(tubes(standard_skeleton()), lambda _, name: f"mixamorig:{name}").skeleton
    armature = build(skeleton, **options)
    animate(armature, wander(seed, size=size), frames)
    return armature


@pytest.mark.parametrize("seed", range(5))
def test_splines_keep_their_budgets_and_hold_exactly(seed):
    random = np.random.default_rng(seed)
    count = (2, 3, 40, 200, 200)[seed]
    samples = np.sin(
        np.arange(count) * random.uniform(0.02, 0.2, (6, 4, 1)) + random.uniform(0, 6, (6, 4, 1))
    )
    samples[0, :, 20:35] = samples[0, :, 20:21]
    samples[1] += random.normal(0, 0.1, samples[1].shape)
    budgets = random.uniform(0.005, 0.02, (6, count))
    splines = Splines(samples, np.full(6, 1e-6))
    splines.thin(budgets)
    assert (np.linalg.norm(splines.values - samples, axis=1) <= budgets).all()
    assert_allclose(splines.values[0, :, 20:35], samples[0, :, 20:35], atol=1e-12)
    assert count < 40 or splines.keys[2:].mean() < 0.2


@pytest.mark.parametrize(
    ("body_plan", "limbs"), [("quadruped", 4), ("bird", 2), ("theropod", 4), ("octopod", 8), ("serpent", 0)]
)
def test_animals_move_as_they_did_with_fewer_keys_and_keep_their_own_action(body_plan, limbs):
    armature = walker(body_plan)
    own, before = armature.animation_data.action, shown(armature)
    keys, objects = keys_of(own), set(bpy.context.scene.objects)
    editable = make_editable(armature)
    ends = [end for bone in body_bones(armature) for end in (bone.head_local, bone.tail_local)]
    cm, degrees = strayed(before, shown(armature), np.ptp(ends, axis=0).max())
    figures = editable[layers.EDITABLE]
    assert cm < 0.505 and degrees < 1.65
    assert_allclose(figures["degrees"], degrees, atol=0.02)
    assert figures["share"] < 0.6 and figures["limbs"] == limbs == len(read_limbs(armature))
    assert {key.interpolation for curve in curves_of(editable) for key in curve.keyframe_points} == {"BEZIER"}
    tracks = armature.animation_data.nla_tracks
    assert [(track.strips[0].action, track.mute) for track in tracks] == [(own, True), (editable, False)]
    assert keys_of(own) == keys
    assert (set(bpy.context.scene.objects), len(bpy.data.scenes), len(bpy.data.armatures)) == (objects, 1, 1)
    for bone in (bone for bone in armature.pose.bones if layers.CONTROL in bone.bone):
        [collection] = bone.bone.collections
        assert not bone.bone.use_deform and collection.is_visible == bool(bone.custom_shape)


@pytest.mark.parametrize(("scale", "mode"), [(0.01, "QUATERNION"), (100, "ZXY"), (1, "AXIS_ANGLE")])
def test_twisted_and_backward_joints_are_reproduced_at_any_roll_and_scale(wander, scale, mode):
    armature = build(with_chains("biped", Arm=[0, 1, 1.5, 2, 2.5, 3, 4]), scale=scale)
    for bone in armature.pose.bones:
        bone.rotation_mode = mode
    animate(armature, wander(3, size=0.8), 40)
    before = shown(armature)
    assert make_editable(armature)[layers.EDITABLE]["limbs"] == 4
    cm, degrees = strayed(before, shown(armature))
    assert cm < 0.6 and degrees < 1.65


def test_straight_limbs_are_reproduced_and_bend_the_right_way_when_corrected():
    armature = build(standard_skeleton())
    armature.location, armature.rotation_euler.z = (0, 0, 0), 0
    bpy.ops.object.mode_set(mode="EDIT")
    for side in ("Left", "Right"):
        bones = armature.data.edit_bones
        bones[side + "UpLeg"].tail = bones[side + "Leg"].head = (
            bones[side + "UpLeg"].head + bones[side + "Foot"].head
        ) / 2
    bpy.ops.object.mode_set(mode="OBJECT")
    for name in ("Hips", "LeftArm", "RightShoulder", "LeftUpLeg"):
        for frame, twist in ((1, 0), (15, 0.4), (30, -0.3)):
            armature.pose.bones[name].rotation_quaternion = (1, 0.3 * twist, twist, 0)
            armature.pose.bones[name].keyframe_insert("rotation_quaternion", frame=frame)
    before = shown(armature)
    make_editable(armature)
    cm, degrees = strayed(before, shown(armature))
    assert cm < 0.6 and degrees < 1.65
    names = ["LeftLeg", "LeftToeBase", "LeftForeArm", "LeftHand"]
    before = shown(armature, [1], names)[0, :, :3, 3]
    correct(armature, "IK Foot.L", 1, (0, 0, 0.15))
    correct(armature, "IK Hand.L", 1, (-0.15, 0, 0))
    knee, toe, elbow, hand = shown(armature, [1], names)[0, :, :3, 3] - before
    assert_allclose([toe, hand], [(0, 0, 0.15), (-0.15, 0, 0)], atol=0.003)
    assert knee[1] < -0.15 and elbow[1] > 0.1


def test_planted_feet_stay_at_any_tolerance_and_under_corrected_hips():
    armature = build(standard_skeleton("quadruped"))
    animate(armature, frames=40)
    toes = [name for name in armature.pose.bones.keys() if name.endswith("ToeBase")]  # noqa: SIM118
    before = shown(armature, names=toes)[..., :3, 3]
    planted = np.linalg.norm(np.diff(before, axis=0), axis=2) < 1e-4
    assert planted.mean() > 0.3
    assert make_editable(armature, 3)[layers.EDITABLE]["cm"] > 1
    for _ in range(2):
        after = shown(armature, names=toes)[..., :3, 3]
        assert np.linalg.norm(after - before, axis=2)[1:][planted].max() < 1e-3
        hips = shown(armature, [5], ["Hips"])
        correct(armature, "Hips", 5, (0, 0, -0.04))
        assert_allclose((shown(armature, [5], ["Hips"]) - hips)[0, 0, :3, 3], (0, 0, -0.04), atol=1e-4)


def test_other_actions_play_as_before_and_corrections_come_back_after_reloading(tmp_path, wander):
    armature = person(wander)
    first, name = shown(armature), armature.animation_data.action.name
    if SLOTTED:
        armature.animation_data.action_slot.name_display = "Another name"
    animate(armature, wander(1), 30)
    make_editable(armature)
    correct(armature, "IK Foot.L", 10, (0, 0, 0.2))
    correct(armature, "mixamorig:Spine", 10, (0, 0, 0.05))
    corrected, corrections = shown(armature), armature.animation_data.action.name
    for _ in range(2):
        for action, poses in ((name, first), (corrections, corrected), (name, first)):
            bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
            bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "rig.blend"))
            armature = bpy.data.objects["Rig"]
            armature.animation_data.action = bpy.data.actions[action]
            assert_allclose(shown(armature, range(1, 31)), poses, atol=2e-4)


def test_a_second_layer_and_the_panels_buttons(wander):
    armature = person(wander)
    register()
    try:
        assert bpy.ops.motion_avatar.make_editable() == {"FINISHED"}
        data, plain = armature.animation_data, shown(armature, [10], ["mixamorig:LeftToeBase"])

        def raised():
            return (shown(armature, [10], ["mixamorig:LeftToeBase"]) - plain)[0, 0, 2, 3]

        correct(armature, "IK Foot.L", 10, (0, 0, 0.1))
        bpy.ops.motion_avatar.choose_layer(corrections=False)
        assert (data.action.name, raised()) == ("Take Editable", pytest.approx(0, abs=1e-4))
        bpy.ops.motion_avatar.choose_layer(corrections=True)
        assert (data.action.name, raised()) == ("Take Corrections", pytest.approx(0.1, abs=0.01))
        data.nla_tracks.new().strips.new("Pushed", 1, data.action).blend_type = "COMBINE"
        data.action = None
        correct(armature, "IK Foot.L", 10, (0, 0, 0.05))
        assert raised() == pytest.approx(0.15, abs=0.01)
    finally:
        unregister()


def test_the_rig_is_animated_and_made_editable_again(wander):
    armature = person(wander)
    mapped = read_target(armature).bones
    make_editable(armature)
    bones = armature.data.bones.keys()
    armature.data.bones["IK Foot.L"].name = "Renamed"
    correct(armature, "Renamed", 10, (0, 0, 0.2))
    corrected = shown(armature)
    again = make_editable(armature)
    assert strayed(corrected, shown(armature))[0] < 0.6
    assert len(armature.data.bones) == len(bones) and not curves_of(layers.corrections_of(again))
    for control in layers.ik_switches(armature):  # its own keys show the same
        control[layers.SWITCH] = 0.0
        control.keyframe_insert(f'["{layers.SWITCH}"]')
    assert strayed(corrected, shown(armature))[0] < 2
    assert read_target(armature).bones == mapped
    assert animate(armature, wander(2), 30)[0] < 1e-3
    bpy.ops.object.mode_set(mode="EDIT")
    armature.data.edit_bones.remove(armature.data.edit_bones["IK Knee.R"])
    bpy.ops.object.mode_set(mode="POSE")
    before = shown(armature)
    make_editable(armature)
    assert strayed(before, shown(armature))[0] < 0.6
    assert (len(armature.data.bones), armature.mode) == (len(bones), "POSE")


def test_rebind_refits_the_controls_and_keeps_the_corrections():
    body, armature = rigged()
    crouch(armature, "QUATERNION")
    sole, rests = (BODY.vertices[:, 2] < 0.02) & (BODY.vertices[:, 0] > 0), rest_record(armature)
    make_editable(armature)
    assert_allclose([rest_record(armature)[name] for name in rests], list(rests.values()), atol=1e-6)
    correct(armature, "IK Foot.L", 1, (0.05, 0, 0.05))
    before, keys = (
        [posed(armature, frame)[sole] for frame in (1, 6, 11)],
        keys_of(armature.animation_data.action),
    )
    bones = edit(armature)
    bones["LeftLeg"].head.z -= 0.1
    bones["LeftUpLeg"].head.z -= 0.04
    bones["LeftToeBase"].head.y += 0.03
    bones["LeftFoot"].roll += 1
    bpy.ops.object.mode_set(mode="OBJECT")
    assert np.abs(posed(armature, 11)[sole] - before[2]).max() > 0.02
    for _ in range(2):
        api.rebind(armature)
        assert_allclose([posed(armature, frame)[sole] for frame in (1, 6, 11)], before, atol=0.004)
    assert keys_of(armature.animation_data.action) == keys
    assert set(body.vertex_groups.keys()) <= set(rests)


def test_a_correction_is_exported_without_the_controls_and_survives_an_edit(tmp_path):
    _, armature = rigged()
    crouch(armature, "QUATERNION")
    names, own = ["Hips", "LeftToeBase", "LeftLeg"], set(armature.data.bones.keys())
    plain = shown(armature, names=names)[..., 2, 3]
    api.make_editable(armature)
    correct(armature, "IK Foot.L", 6, (0, 0, 0.1))
    heights = shown(armature, names=names)[..., 2, 3]
    assert (heights - plain)[:, 1].min() > 0.095
    for suffix in ("glb", "fbx"):
        api.export(armature, tmp_path / f"doll.{suffix}", "godot")
        [clip] = read_character(tmp_path / f"doll.{suffix}").clips.values()
        assert set(clip.skeleton.names) <= own
        exported = np.transpose([clip.path(name)[[0, -1], 2] for name in names])
        assert_allclose(np.diff(exported), np.diff(heights[[0, -1]]), atol=0.005)
    api.in_place(armature)
    assert_allclose(shown(armature, names=names)[..., 2, 3], heights, atol=1e-3)


def test_other_channels_and_a_hidden_rig(wander):
    armature = person(wander)
    armature["mood"] = 0.0
    for frame, value in ((1, 0.0), (12, 1.0), (30, 0.5)):
        armature["mood"] = armature.location.x = value
        armature.keyframe_insert('["mood"]', frame=frame)
        armature.keyframe_insert("location", index=0, frame=frame)
    before = shown(armature)
    armature.hide_set(True)
    armature.data.use_mirror_x, armature.animation_data.use_nla = True, False
    make_editable(armature)
    assert strayed(before, shown(armature))[0] < 0.6
    bpy.context.scene.frame_set(12)
    assert armature["mood"] == pytest.approx(1, abs=2e-3) and armature.hide_get()


def test_a_limb_under_a_squashed_bone_keeps_its_own_keys(wander):
    armature = person(wander)
    chest = armature.pose.bones["mixamorig:Spine2"]
    for frame, scale in ((1, (1, 1, 1)), (20, (1.3, 0.7, 1.3))):
        chest.scale = scale
        chest.keyframe_insert("scale", frame=frame)
    before = shown(armature)
    figures = make_editable(armature)[layers.EDITABLE]
    assert (figures["limbs"], figures["without_ik"], len(bpy.data.actions)) == (2, 2, 3)
    assert strayed(before, shown(armature))[0] < 0.6


def test_refusals_change_nothing(wander):
    armature = build(standard_skeleton())
    for words, tolerance in (
        ("no action", 0.5),
        ("single pose", 0.5),
        ("tolerance", 0),
        ("tolerance", np.nan),
    ):
        before = snapshot(), len(armature.data.bones)
        with pytest.raises(api.MotionAvatarError, match=words):
            make_editable(armature, tolerance)
        assert (snapshot(), len(armature.data.bones)) == before
        armature.pose.bones["Head"].keyframe_insert("location", frame=1)


def test_rigify_is_thinned_and_layered_on_its_own_controls(tmp_path, wander):
    path = str(tmp_path / "rig.blend")
    subprocess.run([sys.executable, "-c", GENERATE, "basic_human", path], check=True, capture_output=True)
    bpy.ops.wm.open_mainfile(filepath=path)
    armature = bpy.context.view_layer.objects.active
    animate(armature, wander(1, size=0.15), 30)
    bones, names = armature.data.bones.keys(), list(read_target(armature).skeleton.names)
    own, before = armature.animation_data.action, shown(armature, names=names)
    assert make_editable(armature)[layers.EDITABLE]["share"] < 0.5
    after = shown(armature, names=names)
    assert strayed(before, after)[0] < 0.6 and armature.data.bones.keys() == bones
    correct(armature, "foot_ik.L", 10, (0, 0, 0.1))
    assert (shown(armature, names=names) - after)[9, names.index("ORG-toe.L"), 2, 3] > 0.09
    armature.animation_data.action = own
    assert_allclose(shown(armature, names=names), before, atol=1e-4)


@pytest.mark.parametrize(("file", "clip"), [("q_farm_cow.fbx", "Jump"), ("q_frog.glb", "Attack")])
def test_artists_loose_feet_and_folded_legs(shared_data, file, clip):
    objects = import_character(shared_data / "creatures" / "quadruped" / file)
    [armature] = [obj for obj in objects if obj.type == "ARMATURE"]
    play_action(armature, next(action for action in bpy.data.actions if clip in action.name))
    before = shown(armature)
    assert make_editable(armature)[layers.EDITABLE]["limbs"] == 4
    cm, degrees = strayed(before, shown(armature))
    assert cm < 0.7 and degrees < 1.65


def test_a_limb_with_the_artists_own_ik_keeps_it():
    armature = build(standard_skeleton("theropod"), connect=True)
    bones = edit(armature)
    goal = bones.new("Goal")
    goal.head, goal.tail, goal.parent = bones["LeftFoot"].head, bones["LeftFoot"].tail, bones["Root"]
    bpy.ops.object.mode_set(mode="OBJECT")
    solver = armature.pose.bones["LeftLeg"].constraints.new("IK")
    solver.target, solver.subtarget, solver.chain_count = armature, "Goal", 2
    animate(armature, frames=30)
    before, foot = shown(armature), shown(armature, [5], ["LeftFoot"])
    make_editable(armature)
    assert set(read_limbs(armature)) == {"RightLeg", "LeftArm", "RightArm"}
    assert strayed(before, shown(armature))[0] < 0.6
    correct(armature, "Goal", 5, (0, 0, 0.1))
    assert_allclose((shown(armature, [5], ["LeftFoot"]) - foot)[0, 0, :3, 3], (0, 0, 0.1), atol=0.01)


def test_the_controls_come_back_when_the_object_gets_new_bones():
    armature = walker("quadruped")
    plain = armature.data.copy()
    make_editable(armature)
    correct(armature, "IK Foot.L", 5, (0, 0, 0.1))
    before = shown(armature)
    armature.data = plain
    restore_controls(armature)
    assert_allclose(shown(armature), before, atol=1e-3)


def test_an_editable_action_plays_on_before_one_that_starts_later(wander):
    armature = person(wander)
    make_editable(armature)
    correct(armature, "IK Foot.L", 5, (0, 0, 0.1))
    before, target = shown(armature, range(1, 20)), read_target(armature)
    clip = play(wander(4), make_puppet(wander(4).skeleton), target.puppet(), 24)[0:10]
    write_action(armature, target.rig.matrix, clip, target.controls(), "Later", 20)
    assert_allclose(shown(armature, range(1, 20)), before, atol=1e-4)
    later = shown(armature, range(20, 30), clip.skeleton.names)
    assert_allclose(later[..., :3, 3], clip.positions, atol=1e-3)
