"""Importing characters, and starting and saving a scene."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import addon_utils
import bpy
from bpy.types import Object

from ..core.errors import MotionAvatarError
from ..core.files import replacing

FORMATS = {".fbx": "io_scene_fbx", ".glb": "io_scene_gltf2", ".gltf": "io_scene_gltf2"}


def start_empty() -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)


def save_scene(path: Path) -> None:
    """As a .blend file that holds its own textures."""
    for image in bpy.data.images:
        if image.has_data and not image.packed_file:
            image.pack()
    with replacing(path.absolute()) as scratch:
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch), copy=True, relative_remap=False)


def import_character(path: Path) -> list[Object]:
    """Add the file's objects to the scene, and return its meshes and armatures."""
    suffix = path.suffix.lower()
    if suffix not in (*FORMATS, ".obj"):
        raise MotionAvatarError(f"Cannot read {path.name}: give an FBX, GLB, glTF or OBJ file.")
    if not path.is_file():
        raise MotionAvatarError(f"There is no file {path}.")
    before = set(bpy.data.objects)
    with _importer(path):
        if suffix == ".obj":
            bpy.ops.wm.obj_import(filepath=str(path))
        elif suffix == ".fbx":
            bpy.ops.import_scene.fbx(filepath=str(path))
        else:
            bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
            _seat_on_bones(set(bpy.data.objects) - before)
    found = [obj for obj in bpy.data.objects if obj not in before and obj.type in ("MESH", "ARMATURE")]
    if not found:
        raise MotionAvatarError(f"{path.name} holds no mesh.")
    return found


def _seat_on_bones(imported: set[Object]) -> None:
    """Put rigid parts where the glTF file has them.

    Blender's importer shortens bones by their armature's scale, but hangs parts from the old tips.
    """
    for obj in imported:
        if obj.parent and obj.parent_type == "BONE":
            length = obj.parent.data.bones[obj.parent_bone].length
            obj.matrix_parent_inverse.translation.y += length * (max(obj.parent.scale) - 1)
    bpy.context.view_layer.update()


@contextmanager
def _importer(path: Path) -> Iterator[None]:
    """Blender's own importer for the file, quietly, even if it is turned off."""
    module = FORMATS.get(path.suffix.lower())
    needed = module and not addon_utils.check(module)[1]
    if needed:
        addon_utils.enable(module, default_set=True)
    try:
        with redirect_stdout(io.StringIO()):
            yield
    except RuntimeError as error:
        lines = [
            line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")
        ]
        reason = lines[-1].rpartition("Error: ")[2].rstrip(".")
        raise MotionAvatarError(f"Cannot read {path}: {reason}.") from error
    finally:
        if needed:
            addon_utils.disable(module, default_set=True)
