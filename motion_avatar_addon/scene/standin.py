"""A copy of an armature that is quick to evaluate: it has no meshes, and a scene of its own."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Object

BONE_IN_PATH = re.compile(r'bones\["(.*?)"\]')


@contextmanager
def stand_in(
    armature: Object, names: Collection[str] | None = None, animated: bool = False
) -> Iterator[tuple[Object, bpy.types.Depsgraph]]:
    """With only the bones that matter to `names`, or with all of them.

    If `animated`, it keeps its action, its NLA and its parent, and `graph.scene.frame_set` poses it.
    """
    scene, double, data = bpy.data.scenes.new("Solving"), armature.copy(), armature.data.copy()
    try:
        data.animation_data_clear()
        double.data, double.hide_viewport = data, False
        if not animated:
            double.parent = None
            if animation := double.animation_data:
                animation.use_tweak_mode = False
                animation.action, animation.use_nla = None, False
        scene.collection.objects.link(double)
        layer = scene.view_layers[0]
        layer.update()
        if names is not None:
            _keep_only(double, scene, behind(armature, names))
        yield double, layer.depsgraph
    finally:
        bpy.data.batch_remove([double, data, scene])


def behind(armature: Object, names: Collection[str]) -> set[str]:
    """These bones, and those on which their poses depend."""
    inputs: dict[str, list[str]] = {}
    for curve in armature.animation_data.drivers if armature.animation_data else ():
        targets = [target for variable in curve.driver.variables for target in variable.targets]
        read = [
            name
            for target in targets
            for name in (target.bone_target, *BONE_IN_PATH.findall(target.data_path))
        ]
        for driven in BONE_IN_PATH.findall(curve.data_path):
            inputs.setdefault(driven, []).extend(read)
    found, pending = set(), list(names)
    while pending:
        if (bone := armature.pose.bones.get(pending.pop())) and bone.name not in found:
            found.add(bone.name)
            links = [
                link
                for constraint in bone.constraints
                for link in getattr(constraint, "targets", [constraint])
            ]
            pending += [
                getattr(link, field, "")
                for link in links
                for field in ("subtarget", "pole_subtarget", "space_subtarget")
            ]
            pending += inputs.get(bone.name, []) + ([bone.parent.name] if bone.parent else [])
    return found


def _keep_only(double: Object, scene: bpy.types.Scene, needed: set[str]) -> None:
    for curve in list(double.animation_data.drivers) if double.animation_data else ():
        if not needed.issuperset(BONE_IN_PATH.findall(curve.data_path)):
            double.animation_data.drivers.remove(curve)
    layer = scene.view_layers[0]
    layer.objects.active = double
    with bpy.context.temp_override(scene=scene, view_layer=layer, active_object=double, object=double):
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in [bone for bone in double.data.edit_bones if bone.name not in needed]:
            double.data.edit_bones.remove(bone)
        bpy.ops.object.mode_set(mode="OBJECT")
    layer.update()
