import subprocess
import sys

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from rigs import renamed, tubes

from motion_avatar_addon import api, register, unregister
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.retarget.legs import carried
from motion_avatar_addon.retarget.neutral import neutral_skeleton
from motion_avatar_addon.retarget.puppet import make_puppet
from motion_avatar_addon.retarget.retargeter import play
from motion_avatar_addon.scene.actions import write_action
from motion_avatar_addon.scene.files import import_character
from motion_avatar_addon.scene.targets import read_target
from motion_avatar_addon.scene.versions import curves_of
from motion_avatar_addon.training.zoogen.synth.synthesiser import synthesise

pytestmark = pytest.mark.usefixtures("scene")
# In a process of its own, since one that has run Rigify hangs as it exits.
GENERATE = """
import os, sys, bpy
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.preferences.addon_enable(module="rigify")
getattr(bpy.ops.object, f"armature_{sys.argv[1]}_metarig_add")()
bpy.ops.pose.rigify_generate()
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[2])
os._exit(0)
"""


def build(skeleton, seed=0, scale=1.0, connect=False):
    """An artist's armature: any roll, and an object transform that was never applied."""
    armature = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(armature)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [armature.data.edit_bones.new(name) for name in skeleton.names]
    for bone, parent, head, tail in zip(bones, skeleton.parents, skeleton.heads, skeleton.tails, strict=True):
        bone.head, bone.tail, bone.parent = head, tail, bones[parent] if parent >= 0 else None
        bone.roll = np.random.default_rng([seed, parent + 1]).uniform(-3, 3)
        bone.use_connect = connect and parent >= 0 and (bone.head - bone.parent.tail).length < 1e-6
    bpy.ops.object.mode_set(mode="OBJECT")
    armature.location, armature.rotation_euler.z, armature.scale = (1, 2, 0), 0.7, (scale,) * 3
    return armature


def animate(armature, source=None, frames=8):
    """Returns the farthest that any joint shows from where the clip has it, in parts of the body's size."""
    target = read_target(armature)
    puppet = target.puppet()
    source = source or synthesise(
        neutral_skeleton(puppet), puppet.body_plan, "walk", np.random.default_rng(0)
    )
    clip = play(source, make_puppet(source.skeleton), puppet, 24)[10 : 10 + frames]
    write_action(armature, target.rig.matrix, clip, target.controls(), "Take", 1)
    return miss(armature, clip, target) / puppet.size, clip


def miss(armature, clip, target):
    worst = 0.0
    for frame in range(0, len(clip), 3):
        bpy.context.scene.frame_set(frame + 1)
        for bone in (bone for chain in target.mapped.chains.values() for bone in chain.bones):
            shown = armature.pose.bones[clip.skeleton.names[bone]]
            wanted = clip.positions[frame, bone], carried(clip, bone, clip.skeleton.tails[bone])[frame]
            ends = [armature.matrix_world @ end for end in (shown.head, shown.tail)]
            worst = max(worst, np.linalg.norm(np.subtract(ends, wanted), axis=1).max())
    return worst


def data_blocks():
    return sorted(repr(block) for block in bpy.data.user_map() if not isinstance(block, bpy.types.Action))


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_keys_show_the_clip_at_any_roll_prefix_and_scale_without_flips(wander, scale):
    person = renamed(tubes(standard_skeleton()), lambda _, name: f"mixamorig1:{name}").skeleton
    armature = build(person, scale=scale, connect=True)
    assert animate(armature, wander(0, size=1.2), 50)[0] < 1e-3
    for bone in armature.pose.bones:
        path = bone.path_from_id("rotation_quaternion")
        curves = [curve for curve in curves_of(armature.animation_data.action) if curve.data_path == path]
        keys = np.array([[point.co.y for point in curve.keyframe_points] for curve in curves])
        assert ((keys[:, 1:] * keys[:, :-1]).sum(0) > 0).all()


def test_ik_targets_and_poles_are_keyed_and_a_target_elsewhere_is_refused():
    armature = build(standard_skeleton("theropod"), connect=True)
    bpy.ops.object.mode_set(mode="EDIT")
    for side in ("Left", "Right"):
        bones = armature.data.edit_bones
        for name, place in (("IK", bones[side + "Foot"].head), ("Pole", bones[side + "Leg"].head)):
            control = bones.new(f"{name}.{side}")
            control.head = np.add(place, (0, -1, 0) if name == "Pole" else 0)
            control.tail, control.parent = np.add(control.head, (0, 0.1, 0)), bones["Root"]
        bones[side + "UpLeg"].align_roll((1, 0, 0))
    bpy.ops.object.mode_set(mode="OBJECT")
    for side in ("Left", "Right"):
        solver = armature.pose.bones[side + "Leg"].constraints.new("IK")
        solver.target, solver.subtarget, solver.chain_count = armature, f"IK.{side}", 2
        solver.pole_target, solver.pole_subtarget = armature, f"Pole.{side}"
        knee = armature.pose.bones[side + "Leg"]

        def bent(angle, solver=solver, knee=knee):
            solver.pole_angle = angle
            bpy.context.view_layer.update()
            return (knee.head - knee.bone.head_local).length

        bent(min(np.radians(np.arange(-180, 180, 3)), key=bent))
    before = data_blocks()
    assert animate(armature)[0] < 0.01
    assert data_blocks() == before
    solver.target = bpy.data.objects.new("Empty", None)
    with pytest.raises(api.MotionAvatarError, match="RightLeg would hide"):
        animate(armature)


def test_a_root_that_the_hips_are_connected_to_travels_with_them():
    standard = standard_skeleton("quadruped")
    rig = renamed(tubes(standard), lambda _, name: name.lower()).skeleton
    tails = rig.tails.copy()
    tails[0] = rig.heads[1]
    armature = build(type(rig)(rig.names, rig.parents, rig.heads, tails), connect=True)
    assert armature.data.bones["hips"].use_connect
    assert animate(armature)[0] < 1e-3


@pytest.mark.parametrize(("metarig", "body_plan"), [("basic_human", "biped"), ("horse", "quadruped")])
def test_rigify_is_keyed_on_its_controls_and_looks_the_same_in_ik_and_fk(
    tmp_path, wander, metarig, body_plan
):
    path = str(tmp_path / "rig.blend")
    subprocess.run([sys.executable, "-c", GENERATE, metarig, path], check=True, capture_output=True)
    bpy.ops.wm.open_mainfile(filepath=path)
    armature, before = bpy.context.view_layer.objects.active, data_blocks()
    bpy.ops.object.mode_set(mode="POSE")
    assert api.body_plan(armature) == body_plan
    error, clip = animate(armature, wander(1, size=0.15) if body_plan == "biped" else None)
    assert error < 0.03
    keyed = {curve.data_path.split('"')[1] for curve in curves_of(armature.animation_data.action)}
    assert {"root", "torso", "head", "thigh_fk.L", "thigh_ik_target.L"} <= keyed
    assert not [name for name in keyed if name.startswith(("ORG-", "DEF-", "MCH-"))]
    assert (data_blocks(), armature.mode) == (before, "POSE")
    for bone in armature.pose.bones:
        if "IK_FK" in bone:
            bone["IK_FK"] = 1.0
    armature.update_tag()
    assert miss(armature, clip, read_target(armature)) < 0.01


def test_the_bone_list_stays_on_the_armature_and_a_bad_choice_changes_nothing(tmp_path):
    standard = standard_skeleton("quadruped")
    armature = build(renamed(tubes(standard)).skeleton)
    neck = f"joint{standard.index('Neck1')}"
    register()
    try:
        assert bpy.ops.motion_avatar.choose_bone(standard="Head", bone=neck) == {"FINISHED"}
        with pytest.raises(api.MotionAvatarError, match="nob"):
            api.map_bones(armature, {"Head": "nob"})
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "rig.blend"))
        assert read_target(bpy.data.objects["Rig"]).bones["Head"] == neck
        bpy.ops.motion_avatar.read_bones(forget=True)
        assert read_target(bpy.data.objects["Rig"]).bones["Head"] == f"joint{standard.index('Head')}"
    finally:
        unregister()


def test_a_file_is_retargeted_and_leaves_nothing_but_its_action(tmp_path, wander):
    source = build(renamed(tubes(standard_skeleton()), lambda _, name: f"mixamorig:{name}").skeleton)
    animate(source, wander(2, size=0.2), 25)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "take.glb"))
    bpy.data.batch_remove([source, *bpy.data.actions])
    armature = build(standard_skeleton(), scale=2)
    before = data_blocks()
    with pytest.raises(api.MotionAvatarError, match="it has Take"):
        api.retarget(armature, tmp_path / "take.glb", "Other")
    action = api.retarget(armature, tmp_path / "take.glb")
    assert (list(bpy.data.actions), data_blocks()) == ([action], before)
    assert armature.animation_data.action == action
    assert_allclose(np.diff(action.frame_range), 24, atol=1)
    with pytest.raises(api.MotionAvatarError, match="legs differ"):
        api.retarget(build(standard_skeleton("quadruped")), tmp_path / "take.glb")


@pytest.mark.parametrize("name", ["accad_Male2_C3_Run", "cmu_05_20_daz", "cmu_05_20_motionbuilder"])
def test_real_captures_stand_on_the_floor(shared_data, name):
    armature = build(standard_skeleton())
    action = api.retarget(armature, shared_data / "human" / "originals" / f"{name}.bvh")
    heights = []
    for frame in range(1, int(action.frame_range[1]), 4):
        bpy.context.scene.frame_set(frame)
        heights.append([armature.pose.bones[bone].head.z for bone in ("Head", "LeftToeBase", "RightToeBase")])
    head, *toes = np.transpose(heights)
    assert 1.4 < np.median(head) < 1.7
    assert np.min(toes) > -0.005 and np.median(np.min(toes, 0)) < 0.06


@pytest.mark.parametrize(("file", "clip"), [("q_farm_cow.fbx", "Walk"), ("q_deer.glb", "Gallop")])
def test_an_artists_detached_feet_stay_on_their_legs(shared_data, file, clip):
    folder = shared_data / "creatures" / "quadruped"
    [armature] = [obj for obj in import_character(folder / file) if obj.type == "ARMATURE"]
    assert animate(armature)[0] < 2e-3
    action = api.retarget(armature, folder / "khronos_fox.glb", "Run" if clip == "Gallop" else clip)
    foot = read_target(armature).bones["LeftToeBase"]
    assert f'pose.bones["{foot}"].location' in {curve.data_path for curve in curves_of(action)}
