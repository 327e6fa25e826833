"""The whole chain, through the public names."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from numpy.testing import assert_allclose
from scenes import joint, last_frame, posed, snapshot

from benchmarks.feet import measure_feet
from motion_avatar_addon import api
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.scene.files import import_character
from motion_avatar_addon.scene.meshes import read_object
from motion_avatar_addon.scene.objects import meshes_of, set_frame_rate

pytestmark = pytest.mark.usefixtures("scene")


def test_a_prompt_gives_a_rigged_character_at_the_cursor_that_does_it(scene):
    scene.cursor.location = (2, 3, 0.5)
    armature = api.create("an old woman in a red coat walks forward, then waves")
    [mesh] = meshes_of(armature)
    assert set(armature.data.bones.keys()) >= set(standard_skeleton().names)
    assert api.body_plan(armature) == "biped"
    assert mesh.parent == mesh.modifiers["Armature"].object == armature
    assert all(
        len(v.groups) <= 4 and sum(g.weight for g in v.groups) == pytest.approx(1) for v in mesh.data.vertices
    )
    assert mesh.active_material.node_tree.nodes.active.image.packed_file
    assert_allclose(armature.matrix_world, Matrix.Translation((2, 3, 0.5)), atol=1e-5)
    assert_allclose(joint(armature, "Root", 1), (2, 3, 0.5), atol=0.02)
    end = last_frame(armature)
    assert scene.frame_end == end
    assert joint(armature, "Root", end)[1] < 1
    hands = [joint(armature, f"{side}Hand", f)[2] for side in ("Left", "Right") for f in range(end - 36, end)]
    assert max(hands) > joint(armature, "LeftArm", end)[2]


@pytest.mark.parametrize("prompt", ["a heavy man walks forward", "a little girl walks in a circle"])
def test_feet_neither_skate_nor_sink(prompt):
    skate, sinking, covered = measure_feet(api.create(prompt, seed=3))
    assert covered > 1.8
    assert skate <= 2
    assert sinking <= 1


def test_six_seconds_last_six_seconds_at_any_frame_rate():
    armature = api.rig([api.generate_avatar("a man")])
    for fps in (24, 29.97, 30, 60):
        set_frame_rate(fps)
        first, last = api.animate(armature, "walks", seconds=6, start=10).frame_range
        assert (first, last) == (10, 10 + round(6 * fps))


def test_a_later_action_starts_where_the_first_ends_and_both_survive_saving(tmp_path):
    armature = api.create("a man walks forward")
    first, end, name = armature.animation_data.action.name, last_frame(armature), armature.name
    middle, there = posed(armature, end // 2), joint(armature, "Root", end)
    api.animate(armature, "jumps", start=end)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    armature = bpy.data.objects[name]
    assert armature.animation_data.nla_tracks[0].strips[0].action.name == first
    assert_allclose(posed(armature, end // 2), middle, atol=1e-4)
    assert_allclose(joint(armature, "Root", end), there, atol=1e-4)
    assert np.ptp([joint(armature, "Hips", f)[2] for f in range(end, last_frame(armature))]) > 0.15


def test_an_artists_mesh_keeps_its_place_groups_and_modifiers_and_walks_where_it_faces():
    mesh = api.generate_avatar("a tall man in jeans")
    mesh.data.transform(Matrix.Rotation(-np.pi / 2, 4, "X") @ Matrix.Scale(100, 4))
    mesh.location, mesh.rotation_euler, mesh.scale = (5, 1, 2), (np.pi / 2, 0, np.pi / 2), (0.01,) * 3
    mesh.vertex_groups.new(name="Head").add([0, 1], 0.5, "REPLACE")
    mesh.shape_key_add(name="Basis")
    mesh.modifiers.new("Subdivision", "SUBSURF").levels = 1
    bpy.context.view_layer.update()
    before = read_object(mesh).shown.vertices
    armature = api.rig([mesh])
    assert_allclose(posed(armature, 1), before, atol=1e-4)
    assert [modifier.type for modifier in mesh.modifiers] == ["ARMATURE", "SUBSURF"]
    assert mesh.vertex_groups["Head.original"].weight(1) == 0.5
    assert api.rig([mesh]) == armature
    api.animate(armature, "walks forward")
    x, y, z = joint(armature, "Root", last_frame(armature)) - (5, 1, 2)
    assert x > 2 and abs(y) < 0.5 and abs(z) < 0.01


def test_a_rig_with_mixamo_names_scale_and_euler_bones_is_animated_as_it_is():
    armature = api.rig([api.generate_avatar("a woman in jeans")])
    api.animate(armature, "kicks")
    wanted = [joint(armature, "LeftFoot", frame) for frame in (1, 20, 40)]
    armature.animation_data_clear()
    for bone in armature.pose.bones:
        bone.matrix_basis, bone.rotation_mode = Matrix(), "ZXY"
        bone.name = f"mixamorig:{bone.name}"
    [mesh] = meshes_of(armature)
    change = Matrix.Rotation(np.pi / 2, 4, "X") @ Matrix.Scale(0.01, 4)
    armature.data.transform(change.inverted())
    armature.matrix_world @= change
    mesh.matrix_parent_inverse = change.inverted() @ mesh.matrix_parent_inverse
    api.animate(armature, "kicks")
    assert_allclose(
        [joint(armature, "mixamorig:LeftFoot", frame) for frame in (1, 20, 40)], wanted, atol=0.005
    )


def test_a_rig_whose_constraint_would_hide_the_motion_is_refused():
    armature = api.rig([api.generate_avatar("a man")])
    armature.pose.bones["LeftLeg"].constraints.new("IK")
    with pytest.raises(api.MotionAvatarError, match="IK on the bone LeftLeg"):
        api.animate(armature, "walks")
    assert armature.animation_data is None


@pytest.mark.parametrize(("file", "toe"), [("m2m_man.glb", "ball_{}"), ("kaykit_rogue.glb", "toes.{}")])
def test_an_artists_own_rig_walks_with_planted_feet(shared_data, file, toe):
    path = shared_data / "creatures/biped" / file
    armature = api.rig(import_character(path))
    api.animate(armature, "walks forward", seconds=3)
    feet = np.array([[joint(armature, toe.format(s), f)[:2] for s in "lr"] for f in range(1, 73)])
    assert np.linalg.norm(feet[-1] - feet[0], axis=1).min() > 1
    assert np.linalg.norm(np.diff(feet, axis=0), axis=2).min(1).mean() * 24 < 0.02


REFUSALS = {
    "empty": lambda: api.create("  "),
    "shorten": lambda: api.create("a man walks " * 10_000),
    "Select": lambda: api.rig([]),
    "rigged character": lambda: api.animate(bpy.data.objects["Cube"], "walks"),
    "body plan": lambda: api.rig([bpy.data.objects["Cube"]], "centaur"),
    "length": lambda: api.create("a man walks", seconds=float("nan")),
    "300 seconds": lambda: api.create("a man walks for 5000 seconds"),
    "body|limbs|character": lambda: api.rig([bpy.data.objects["Cube"]]),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_a_refusal_is_one_sentence_and_changes_nothing(reason):
    bpy.ops.mesh.primitive_cube_add()
    before = snapshot()
    with pytest.raises(api.MotionAvatarError, match=reason) as refusal:
        REFUSALS[reason]()
    assert (
        str(refusal.value).endswith(".") and ". " not in str(refusal.value) and "\n" not in str(refusal.value)
    )
    assert snapshot() == before


def test_cancelling_at_any_stage_changes_nothing():
    before = snapshot()
    for stop in (0.1, 0.4, 0.55, 0.9):

        def report(fraction, label, stop=stop):
            if fraction >= stop:
                raise api.CancelledError

        with pytest.raises(api.CancelledError):
            api.create("a man walks", progress=api.Progress(report))
        assert snapshot() == before
