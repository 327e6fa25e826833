"""Characters arrive from files as they were made."""

import bpy
import numpy as np
import pytest

from motion_avatar_addon.scene.files import import_character

pytestmark = pytest.mark.usefixtures("scene")


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_a_rigid_part_stays_on_its_bone_whatever_the_armatures_scale(scale, tmp_path):
    bpy.ops.object.armature_add(radius=1 / scale)
    armature = bpy.context.object
    armature.scale = (scale,) * 3
    bpy.ops.mesh.primitive_cube_add()
    part = bpy.context.object
    part.parent, part.parent_type, part.parent_bone = armature, "BONE", "Bone"
    part.location = np.array([0.3, 0.2, 0.1]) / scale
    bpy.context.view_layer.update()
    place = np.array(part.matrix_world.translation)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "robot.glb"))
    (arrived,) = (obj for obj in import_character(tmp_path / "robot.glb") if obj.type == "MESH")
    assert np.array(arrived.matrix_world.translation) == pytest.approx(place, abs=1e-3)
