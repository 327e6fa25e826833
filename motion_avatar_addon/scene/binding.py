"""Binding a mesh to an armature: its vertex groups, its modifier and its parent."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

import numpy as np
from bpy.types import Object

from ..core.arrays import Floats, Ints
from ..core.mesh import Skin

WEIGHT_STEPS = 256
AFTER_ARMATURE = ("SUBSURF", "MULTIRES", "REMESH")


def attach(obj: Object, armature: Object, family: Collection[Object]) -> None:
    """Add the Armature modifier, and parent the mesh without moving it, unless its parent is in `family`."""
    if obj.data.users > 1:
        obj.data = obj.data.copy()
    # A rig that was deleted leaves an empty modifier, and groups that are of no more use.
    leftovers = [
        modifier for modifier in obj.modifiers if modifier.type == "ARMATURE" and not modifier.object
    ]
    for modifier in leftovers:
        obj.modifiers.remove(modifier)
    for bone in armature.data.bones:
        if bone.name in obj.vertex_groups and not leftovers:  # the artist's own would be taken for the bone's
            _rename_group(obj, bone.name)
    kinds = [modifier.type for modifier in obj.modifiers]
    after_mirror = max((index + 1 for index, kind in enumerate(kinds) if kind == "MIRROR"), default=0)
    later = [index for index, kind in enumerate(kinds) if kind in AFTER_ARMATURE and index >= after_mirror]
    modifier = obj.modifiers.new("Armature", "ARMATURE")
    modifier.object = armature
    if later:
        obj.modifiers.move(obj.modifiers.find(modifier.name), later[0])
    for mirror in obj.modifiers:
        if mirror.type == "MIRROR":
            mirror.use_mirror_vertex_groups = _swaps_sides(obj, mirror, armature)
    if obj.parent not in family:
        offset = armature.matrix_world.inverted() @ obj.matrix_world @ obj.matrix_basis.inverted_safe()
        obj.parent, obj.parent_type = armature, "OBJECT"
        obj.matrix_parent_inverse = offset


def write_weights(obj: Object, skin: Skin, names: Sequence[str]) -> None:
    """Fill the groups `names` anew. Blender sets one weight a call, so weights are rounded to steps
    that keep their sum."""
    everything = list(range(len(obj.data.vertices) if obj.vertex_groups else 0))
    for name in names:
        if name in obj.vertex_groups:
            obj.vertex_groups[name].remove(everything)
        elif name:
            obj.vertex_groups.new(name=name)
    groups = [obj.vertex_groups.get(name) for name in names]
    totals = skin.weights.sum(1, keepdims=True)
    steps = np.diff(np.rint(skin.weights.cumsum(1) / totals.clip(1e-9) * WEIGHT_STEPS), axis=1, prepend=0)
    values = (steps / WEIGHT_STEPS * totals.round(5)).astype(np.float32)
    vertices, places = np.nonzero(values)
    keys = skin.bones[vertices, places].astype(np.int64) << 32 | values[vertices, places].view(np.int32)
    order = keys.argsort()
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    for first, members in zip(order[firsts], np.split(vertices[order], firsts[1:]), strict=False):
        entry = vertices[first], places[first]
        groups[skin.bones[entry]].add(members.tolist(), float(values[entry]), "ADD")


def read_weights(obj: Object, names: Sequence[str]) -> Floats:
    """[V, len(names)] the weights in these groups."""
    weights = np.zeros((len(obj.data.vertices), len(names)), np.float32)
    if names:
        rows, columns, values = _entries(obj, {name: column for column, name in enumerate(names)}, 1)
        weights[rows, columns] = values
    return weights


def read_skin(obj: Object, bone_of: Mapping[str, int], step: int = 1) -> Skin:
    """The four heaviest bones of every `step`th vertex, by the numbers that `bone_of` gives their names.

    A vertex in none of their groups follows the bone that the object is parented to, or else has no weights.
    """
    count = len(range(0, len(obj.data.vertices), step))
    rows, bones, values = _entries(obj, bone_of, step)
    order = np.lexsort([bones, -values, rows])
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)  # among the entries of the same vertex
    kept, skin = places < 4, Skin(np.zeros((count, 4), int), np.zeros((count, 4)))
    skin.bones[rows[kept], places[kept]] = bones[order][kept]
    skin.weights[rows[kept], places[kept]] = values[order][kept]
    if obj.parent_type == "BONE" and obj.parent_bone in bone_of:
        loose = ~skin.weights.any(1)
        skin.bones[loose, 0], skin.weights[loose, 0] = bone_of[obj.parent_bone], 1
    return Skin(skin.bones, skin.weights / skin.weights.sum(1, keepdims=True).clip(1e-9))


def stacked(skins: Sequence[Skin]) -> Skin:
    """The skins of several meshes, or of none, as one."""
    skins = [Skin(np.empty((0, 4), int), np.empty((0, 4))), *skins]
    return Skin(np.vstack([skin.bones for skin in skins]), np.vstack([skin.weights for skin in skins]))


def _entries(obj: Object, number_of: Mapping[str, int], step: int) -> tuple[Ints, Ints, Floats]:
    """The row, the group's number and the value of each weight. Blender has no bulk access to them."""
    vertices = obj.data.vertices
    numbers = {group.index: number_of[group.name] for group in obj.vertex_groups if group.name in number_of}
    entries = (
        (row, numbers[entry.group], entry.weight)
        for row, index in enumerate(range(0, len(vertices), step))
        for entry in vertices[index].groups
        if entry.group in numbers
    )
    table = np.fromiter(chain.from_iterable(entries), float).reshape(-1, 3)
    rows, groups, values = table[table[:, 2] > 0].T
    return rows.astype(int), groups.astype(int), values


def _swaps_sides(obj: Object, mirror: Object, armature: Object) -> bool:
    """Whether a Mirror modifier makes the other side of the body, and not the other half of a bracelet."""
    to_rig = np.array(armature.matrix_world.inverted() @ (mirror.mirror_object or obj).matrix_world)
    across = np.abs(to_rig[0, :3]) > 0.9 * np.linalg.norm(to_rig[:3, :3], axis=0)
    width = max(abs(bone.tail_local.x) for bone in armature.data.bones)
    return bool((across & mirror.use_axis).any() and abs(to_rig[0, 3]) < 0.15 * width + 1e-6)


def _rename_group(obj: Object, name: str) -> None:
    group = obj.vertex_groups[name]
    group.name = f"{name}.original"
    for user in (*obj.modifiers, *(obj.data.shape_keys.key_blocks if obj.data.shape_keys else ())):
        if getattr(user, "vertex_group", None) == name:
            user.vertex_group = group.name
