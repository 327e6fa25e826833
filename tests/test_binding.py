"""Rigging an artist's objects in Blender, and binding them again after joints have moved."""

from functools import cache

import bpy
import numpy as np
import pytest
from dolls import doll, join
from mathutils import Matrix
from scenes import joint, posed, snapshot

import motion_avatar_addon
from motion_avatar_addon import api
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.core.stance import Stance
from motion_avatar_addon.rigging.autorig import dress
from motion_avatar_addon.rigging.fit import Fit
from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.scene.armatures import BODY_PLAN
from motion_avatar_addon.scene.binding import read_weights
from motion_avatar_addon.scene.meshes import read_object, write_mesh
from motion_avatar_addon.scene.objects import select_only
from motion_avatar_addon.scene.rebinding import rebind as begin_rebind
from motion_avatar_addon.scene.rigging import write_rig_for
from motion_avatar_addon.scene.versions import curves_of

pytestmark = pytest.mark.usefixtures("scene")
PARTS, TRUE = doll(35)
BODY = join(list(PARTS.values()))


def add(mesh=BODY, name="Doll"):
    return write_mesh(mesh, name, np.zeros(3))


def rig(*objects):
    return api.rig(objects)


def rebind(*objects):
    return begin_rebind(objects)(SILENT)().target


@cache
def dressed():
    return dress(BODY, Fit("biped", Stance(np.zeros(3), 0), TRUE))


def rigged():
    """The doll on its true skeleton."""
    body = add()
    return body, write_rig_for([body], dressed())


def weights_of(obj, armature):
    return read_weights(obj, [bone.name for bone in armature.data.bones if bone.name in obj.vertex_groups])


def assert_weighted(obj, armature):
    weights = weights_of(obj, armature)
    np.testing.assert_allclose(weights.sum(1), 1, atol=1e-4)
    assert np.count_nonzero(weights, axis=1).max() <= 4


def moved_by(armature, bone):
    """The rest places of the shown vertices that a turn of the bone moves."""
    before = posed(armature, 1)
    armature.pose.bones[bone].rotation_quaternion = (0.9, 0.43, 0, 0)
    after = posed(armature, 1)
    armature.pose.bones[bone].rotation_quaternion = (1, 0, 0, 0)
    return before[np.linalg.norm(after - before, axis=1) > 0.01 * np.ptp(before)]


def edit(armature):
    select_only([armature], armature)
    bpy.ops.object.mode_set(mode="EDIT")
    return armature.data.edit_bones


@pytest.mark.parametrize("scale", [(0.01,) * 3, (100,) * 3, (-1, 1, 1)])
def test_any_object_transform_gets_standard_names_on_the_right_sides_and_stays_in_place(scale):
    body = add(Mesh(BODY.vertices[:, [0, 2, 1]] * (1, 1, -1), BODY.faces))  # Y up, as importers leave it
    body.location, body.rotation_euler, body.scale = (3, -2, 1), (np.pi / 2, 0, 1.0), scale
    bpy.context.view_layer.update()
    before = read_object(body).shown.vertices
    armature = rig(body)
    np.testing.assert_allclose(posed(armature, 1), before, atol=2e-5 * np.abs(before).max())
    assert set(standard_skeleton("biped").names) <= set(armature.data.bones.keys())
    assert tuple(armature.scale) == pytest.approx((1, 1, 1))
    stance = Stance(np.array([3, -2, 1]), 1.0, scale[1])
    for name in ("LeftHand", "RightFoot", "Head"):
        assert np.linalg.norm(stance.to_local(joint(armature, name, 1)) - TRUE.head(name)) < 0.12
    assert_weighted(body, armature)


def test_topology_uvs_shape_keys_materials_and_other_groups_are_untouched():
    uvs = np.random.default_rng(0).random((len(BODY.faces), 3, 2))
    body = add(Mesh(BODY.vertices, BODY.faces, uvs, np.zeros((4, 4, 3), np.uint8)))
    body.shape_key_add(name="Basis")
    key = body.shape_key_add(name="Nose")
    key.data[5].co.y -= 0.01
    for name in ("Mask", "Head"):
        body.vertex_groups.new(name=name).add([1, 2], 0.25, "REPLACE")
    key.vertex_group = "Head"

    def state():
        data = body.data
        return (
            [tuple(point.co) for block in data.shape_keys.key_blocks for point in block.data],
            [tuple(face.vertices) for face in data.polygons],
            [tuple(corner.vector) for corner in data.uv_layers[0].uv],
            (list(data.materials), body.add_rest_position_attribute),
            read_weights(body, ["Mask", key.vertex_group]).tolist(),
        )

    before = state()
    assert_weighted(body, rig(body))
    assert state() == before


def test_both_halves_of_a_mirrored_mesh_follow_their_own_side():
    half = BODY.faces[BODY.vertices[BODY.faces, 0].min(1) > -1e-6]
    used, faces = np.unique(half, return_inverse=True)
    body = add(Mesh(BODY.vertices[used], faces.reshape(-1, 3)))
    body.modifiers.new("Mirror", "MIRROR").use_mirror_vertex_groups = False
    body.modifiers.new("Subdivision", "SUBSURF").levels = 1
    ring = PARTS["neck"].vertices - (0, 0, 1.53)
    bracelet = add(Mesh(ring * (0.6, 0.6, 0.1), PARTS["neck"].faces), "Bracelet")
    bracelet.location, bracelet.parent = TRUE.head("LeftHand"), body
    bracelet.modifiers.new("Mirror", "MIRROR")
    armature = rig(body)
    assert [modifier.type for modifier in body.modifiers] == ["MIRROR", "ARMATURE", "SUBSURF"]
    left, right = (moved_by(armature, side + "ForeArm") for side in ("Left", "Right"))
    assert left[:, 0].min() > 0.25
    assert right[:, 0].max() < -0.25
    assert bracelet.parent == body
    assert_weighted(bracelet, armature)


@pytest.mark.parametrize("smoother", ["SUBSURF", "MULTIRES"])
def test_the_rig_fits_the_shape_that_is_shown_and_weights_the_base(smoother):
    body = add(Mesh(BODY.vertices * (1, 1, 0.3) + (2, 0, 0), BODY.faces))
    body.shape_key_add(name="Basis")
    key = body.shape_key_add(name="Grown")
    key.data.foreach_set("co", BODY.vertices.ravel())
    key.value = 1
    modifier = body.modifiers.new("Smooth", smoother)
    if smoother == "MULTIRES":
        select_only([body], body)
        bpy.ops.object.multires_subdivide(modifier=modifier.name)
    armature = rig(body)
    assert [modifier.type for modifier in body.modifiers] == ["ARMATURE", smoother]
    assert np.linalg.norm(joint(armature, "Head", 1) - TRUE.head("Head")) < 0.12
    shin = moved_by(armature, "LeftLeg")
    assert shin[:, 0].min() > 0
    assert 0.3 < shin[:, 2].max() < 0.7
    assert_weighted(body, armature)


def test_the_panel_overrides_the_body_plan_and_the_facing():
    motion_avatar_addon.register()
    try:
        body = add()
        select_only([body], body)
        settings = bpy.context.scene.motion_avatar.rig
        settings.body_plan, settings.facing = "theropod", "+Y"
        assert bpy.ops.motion_avatar.rig() == {"FINISHED"}
        armature = body.parent
        assert armature.data[BODY_PLAN] == "theropod"
        assert armature.animation_data is None
        assert joint(armature, "LeftUpLeg", 1)[0] < joint(armature, "RightUpLeg", 1)[0]
        with pytest.raises(RuntimeError, match="Rebind"):
            bpy.ops.motion_avatar.rig()
        edit(armature)
        assert bpy.ops.motion_avatar.rebind() == {"FINISHED"}
    finally:
        motion_avatar_addon.unregister()


def test_a_mesh_whose_rig_was_deleted_is_rigged_again_without_leftovers():
    body, armature = rigged()
    groups = body.vertex_groups.keys()
    bpy.data.objects.remove(armature)
    assert_weighted(body, write_rig_for([body], dressed()))
    assert (body.vertex_groups.keys(), len(body.modifiers)) == (groups, 1)


def primitive(kind):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")()
    return bpy.context.object


def linked(folder, whole):
    path = str(folder / "library.blend")
    bpy.data.libraries.write(path, {add()})
    bpy.ops.wm.read_factory_settings(use_empty=True)
    with bpy.data.libraries.load(path, link=True) as (_, loaded):
        loaded.objects = ["Doll"]
    obj = loaded.objects[0] if whole else bpy.data.objects.new("Local", loaded.objects[0].data)
    bpy.context.scene.collection.objects.link(obj)
    return obj


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda _: primitive("cube"), "plain solid"),
        (lambda _: primitive("plane"), "flat"),
        (lambda _: add(Mesh(np.zeros((0, 3)), np.zeros((0, 3), int))), "no faces"),
        (lambda _: add(Mesh(np.r_[BODY.vertices, [[np.nan] * 3]], BODY.faces)), "NaN"),
        (lambda folder: linked(folder, True), "linked"),
        (lambda folder: linked(folder, False), "linked"),
    ],
    ids=["cube", "plane", "empty", "nan", "linked object", "linked data"],
)
def test_a_refusal_gives_the_reason_and_changes_nothing(make, reason, tmp_path):
    obj = make(tmp_path)
    before = snapshot()
    with pytest.raises(MotionAvatarError, match=reason):
        rig(obj)
    assert snapshot() == before
    assert (len(obj.vertex_groups), obj.add_rest_position_attribute) == (0, False)


def test_rebind_follows_moved_joints_from_any_pose_and_place():
    body, armature = rigged()
    armature.location, armature.rotation_euler = (5, 1, 2), (0.7, 0, 2)
    armature.pose.bones["LeftUpLeg"].rotation_quaternion = (0.8, -0.6, 0, 0)
    edit(armature)["LeftLeg"].head.z -= 0.15
    rebind(armature)
    shin = read_weights(body, ["LeftLeg"])[:, 0]
    assert BODY.vertices[shin > 0.5, 2].max() == pytest.approx(0.35, abs=0.06)
    assert armature.data.bones["LeftUpLeg"].tail_local.z == pytest.approx(0.35)
    assert (len(body.modifiers), armature.data.pose_position) == (1, "POSE")
    assert_weighted(body, armature)


def test_rebind_keeps_locked_groups_and_the_artists_bones_and_weights_new_ones():
    body, armature = rigged()
    bones = edit(armature)
    for name, parent, head, tail in [
        ("Belly", "Spine", (0, -0.05, 1.1), (0, -0.1, 1.1)),
        ("Crest", "Head", (0, -0.01, 1.73), (0, -0.01, 1.77)),
        ("Target", "Root", (0.09, 0, 0.3), (0.09, -0.05, 0.3)),
    ]:
        bone = bones.new(name)
        bone.parent, bone.head, bone.tail = bones[parent], head, tail
    bones["LeftLeg"].head.z -= 0.15
    bpy.ops.object.mode_set(mode="OBJECT")
    reach = armature.pose.bones["LeftLeg"].constraints.new("IK")
    reach.target, reach.subtarget = armature, "Target"
    body.vertex_groups.new(name="Belly").add(list(range(100, 140)), 0.3, "REPLACE")
    body.vertex_groups["LeftLeg"].lock_weight = True
    hat = add(Mesh(PARTS["neck"].vertices + np.array([0, 0, 0.28]), PARTS["neck"].faces), "Hat")
    before = read_weights(body, ["Belly", "LeftLeg"])
    for _ in range(2):
        rebind(body, hat)
        np.testing.assert_array_equal(read_weights(body, ["Belly", "LeftLeg"]), before)
        assert read_weights(body, ["Crest"]).max() > 0.9
        assert "Target" not in body.vertex_groups
        assert hat.find_armature() == armature
        assert_weighted(body, armature)
        assert_weighted(hat, armature)


def crouch(armature, mode):
    """Three poses in which the hips sink and the left foot stays where it is."""
    for frame, angle in ((1, 0.2), (6, 0.5), (11, 0.8)):
        for name, turn in (("LeftUpLeg", -angle), ("LeftLeg", 2 * angle), ("LeftFoot", -angle)):
            bone = armature.pose.bones[name]
            bone.rotation_mode = mode
            bone.matrix_basis = Matrix.Rotation(turn, 4, "X")
            bone.keyframe_insert(
                "rotation_euler" if mode == "ZXY" else f"rotation_{mode.lower()}", frame=frame
            )
        armature.pose.bones["Hips"].location.y = -0.83 * (1 - np.cos(angle))
        armature.pose.bones["Hips"].keyframe_insert("location", frame=frame)
    return armature.animation_data.action


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_rebind_refits_actions_so_that_a_planted_foot_stays(mode):
    _, armature = rigged()
    action, sole = crouch(armature, mode), (BODY.vertices[:, 2] < 0.02) & (BODY.vertices[:, 0] > 0)
    before = [posed(armature, frame)[sole] for frame in (1, 6, 11)]
    times = [[key.co.x for key in curve.keyframe_points] for curve in curves_of(action)]
    bones = edit(armature)
    bones["LeftLeg"].head.z -= 0.1
    bones["LeftUpLeg"].head.z -= 0.04
    bones["LeftFoot"].roll += 1
    bpy.ops.object.mode_set(mode="OBJECT")
    assert np.abs(posed(armature, 11)[sole] - before[2]).max() > 0.05
    for _ in range(2):
        rebind(armature)
        np.testing.assert_allclose([posed(armature, frame)[sole] for frame in (1, 6, 11)], before, atol=0.003)
    assert [[key.co.x for key in curve.keyframe_points] for curve in curves_of(action)] == times
    assert list(bpy.data.actions) == [action]


def test_applying_the_transform_is_not_taken_for_moved_joints():
    body, armature = rigged()
    crouch(armature, "QUATERNION")
    armature.rotation_euler.z, armature.scale = 1, (2, 2, 2)
    before = posed(armature, 11)
    select_only([armature, body], armature)
    bpy.ops.object.transform_apply()
    np.testing.assert_allclose(posed(rebind(armature), 11), before, atol=0.02)


def test_rebind_refuses_a_foreign_rig_and_one_that_changes_during_the_job():
    body, armature = rigged()
    before, write = weights_of(body, armature), begin_rebind([armature])(SILENT)
    edit(armature)["LeftLeg"].head.z -= 0.1
    with pytest.raises(MotionAvatarError, match="changed during"):
        write()
    np.testing.assert_array_equal(weights_of(body, armature), before)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.object.armature_add()
    with pytest.raises(MotionAvatarError, match="not rigged by"):
        rebind(bpy.context.object)
    with pytest.raises(MotionAvatarError, match="rigged character"):
        rebind(add(name="Loose"))
