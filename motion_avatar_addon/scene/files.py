"""Importing and exporting characters."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path

import addon_utils
import bpy
from bpy.types import Action, Object

from ..core.errors import MotionAvatarError
from ..core.files import replacing
from .armatures import BODY_PLAN
from .objects import changed, meshes_of, select_only, selection_kept
from .versions import SLOTTED, curves_of

FORMATS = {".fbx": "io_scene_fbx", ".glb": "io_scene_gltf2", ".gltf": "io_scene_gltf2"}
PRESETS = {  # FBX only: glTF has one convention
    "unity": {"apply_scale_options": "FBX_SCALE_ALL"},
    "godot": {"apply_scale_options": "FBX_SCALE_ALL"},
    "unreal": {"apply_scale_options": "FBX_SCALE_NONE", "mesh_smooth_type": "FACE"},
}


def check_export(path: Path, preset: str) -> None:
    if path.suffix.lower() not in (".fbx", ".glb"):
        raise MotionAvatarError(f"Cannot export {path.name}: the name has to end in .fbx or .glb.")
    if preset not in PRESETS:
        raise MotionAvatarError(f"There is no export preset {preset!r}: choose {', '.join(PRESETS)}.")


def export_character(armature: Object, path: Path, preset: str) -> None:
    """Write the rig, its meshes and the playing action. The scene stays as it was."""
    check_export(path, preset)
    scene, objects = bpy.context.scene, [armature, *meshes_of(armature)]
    action = armature.animation_data and armature.animation_data.action
    first, last = map(round, action.frame_range) if action else (scene.frame_start, scene.frame_end)
    with ExitStack() as stack:
        scratch = str(stack.enter_context(replacing(path)))
        stack.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        stack.enter_context(selection_kept())
        stack.enter_context(_converter(path, "write"))
        # The exporters name the take after the scene.
        stack.enter_context(
            changed(scene, frame_start=first, frame_end=last, name=action.name if action else scene.name)
        )
        if BODY_PLAN in armature.data:  # our rigs stand at their own origin and face -Y
            still = {"location": (0, 0, 0), "rotation_euler": (0, 0, 0), "rotation_quaternion": (1, 0, 0, 0)}
            stack.enter_context(changed(armature, **still))
        select_only([], None)
        if path.suffix.lower() == ".glb":
            collection = stack.enter_context(_collection_of(objects))
            bpy.ops.export_scene.gltf(
                filepath=scratch,
                collection=collection,
                export_apply=True,
                export_animations=bool(action),
                export_animation_mode="ACTIVE_ACTIONS",
                export_nla_strips_merged_animation_name=scene.name,
                export_anim_slide_to_zero=True,
                export_frame_range=True,
            )
        else:
            with bpy.context.temp_override(selected_objects=objects):
                bpy.ops.export_scene.fbx(
                    filepath=scratch,
                    use_selection=True,
                    add_leaf_bones=False,
                    bake_anim=bool(action),
                    bake_anim_use_all_actions=False,
                    bake_anim_use_nla_strips=False,
                    bake_anim_simplify_factor=0,
                    path_mode="COPY",
                    embed_textures=True,
                    **PRESETS[preset],
                )


def start_empty() -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)


def import_character(path: Path) -> list[Object]:
    """Add the file's objects to the scene, and return its meshes and armatures."""
    suffix = path.suffix.lower()
    if suffix not in (*FORMATS, ".obj"):
        raise MotionAvatarError(f"Cannot read {path.name}: give an FBX, GLB, glTF or OBJ file.")
    if not path.is_file():
        raise MotionAvatarError(f"There is no file {path}.")
    before = set(bpy.data.objects)
    with _converter(path, "read"):
        if suffix == ".obj":
            bpy.ops.wm.obj_import(filepath=str(path))
        elif suffix == ".fbx":
            bpy.ops.import_scene.fbx(filepath=str(path))
        else:
            bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    found = [obj for obj in bpy.data.objects if obj not in before and obj.type in ("MESH", "ARMATURE")]
    if not found:
        raise MotionAvatarError(f"{path.name} holds no mesh.")
    return found


def play_imported(armature: Object, name: str | None, path: Path) -> None:
    """In a scene that holds only this file, play its clip of this name, or else its first, and no other."""
    actions = [action for action in bpy.data.actions if moves_bones(action, armature)]
    titled = {action.name.rpartition("|")[2].casefold(): action for action in actions}
    if not actions:
        raise MotionAvatarError(f"{path.name} holds no animation.")
    data = armature.animation_data or armature.animation_data_create()
    action = titled.get(name.casefold()) or bpy.data.actions.get(name) if name else data.action or actions[0]
    if action is None:
        listed = ", ".join(action.name.rpartition("|")[2] for action in actions)
        raise MotionAvatarError(f"{path.name} has no clip called {name}: it has {listed}.")
    for track in data.nla_tracks:
        track.mute = True
    data.action = action
    if SLOTTED:
        data.action_slot = data.action_slot or data.action_suitable_slots[0]


def moves_bones(action: Action, armature: Object) -> bool:
    paths = {bone.path_from_id() for bone in armature.pose.bones}
    return any(curve.data_path.rpartition(".")[0] in paths for curve in curves_of(action))


@contextmanager
def _converter(path: Path, verb: str) -> Iterator[None]:
    """Blender's own importer and exporter for the file, quietly, even if they are turned off."""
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
        raise MotionAvatarError(f"Cannot {verb} {path}: {reason}.") from error
    finally:
        if needed:
            addon_utils.disable(module, default_set=True)


@contextmanager
def _collection_of(objects: list[Object]) -> Iterator[str]:
    collection = bpy.data.collections.new("Export")
    try:
        for obj in objects:
            collection.objects.link(obj)
        yield collection.name
    finally:
        bpy.data.collections.remove(collection)
