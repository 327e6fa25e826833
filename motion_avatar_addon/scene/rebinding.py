"""The operation that binds a rig's meshes again, after the artist has moved its joints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Object

from ..core.arrays import Floats
from ..core.errors import MotionAvatarError
from ..core.limits import check_rigged_triangles
from ..core.mesh import Mesh, Skin
from ..core.skeleton import PARENT_OF, Skeleton
from ..retarget.refit import refit
from ..rigging.skinning import BONES_PER_VERTEX, only_bones, skin
from ..runtime.progress import Progress
from .armatures import BOUND_REST, read_rig, rest_record
from .binding import attach, read_weights, write_weights
from .meshes import count_triangles, read_object, transformed
from .objects import armature_of, changed, meshes_of, require_editable, select_only
from .refitting import read_takes, rewrite_take
from .rigging import find_character, joined, unchanged
from .work import Outcome, Work

WEIGHTED = "motion_avatar_weighted"  # a custom property of an artist's own bone that Rebind has weighted


@dataclass(frozen=True)
class _Kept:
    """The groups of one mesh that stay as they are: the locked, and those painted for the artist's bones."""

    names: list[str]
    weights: Floats  # [V, len(names)]
    painted: list[str]


def rebind(objects: Sequence[Object]) -> Work:
    """Weight the rig's meshes anew, with any other meshes among the objects, and refit its actions."""
    armature, meshes = find_character(objects)
    if armature is None:
        raise MotionAvatarError("Select a rigged character first.")
    require_editable(armature)
    if BOUND_REST not in armature.data:
        raise MotionAvatarError(f"{armature.name} was not rigged by Motion Avatar, so its weights are kept.")
    shown = bpy.context.view_layer.objects
    meshes = [m for m in dict.fromkeys(meshes_of(armature) + meshes) if m.name in shown and _skinned(m)]
    if not meshes:
        raise MotionAvatarError(f"{armature.name} has no mesh to bind: select one with it.")
    for obj in meshes:
        require_editable(obj)
    check_rigged_triangles(count_triangles(meshes))
    with changed(armature.data, pose_position="REST"):
        rig = read_rig(armature)
        parts = [read_object(obj) for obj in meshes]
    record, takes = rest_record(armature), read_takes(armature)
    kept = [_kept(obj, armature) for obj in meshes]
    idle = _idle_bones(armature).union(*(groups.painted for groups in kept))
    to_rig = np.linalg.inv(rig.matrix)  # in its own space the character is upright, however it was placed
    heads, tails = (transformed(ends, to_rig) for ends in (rig.skeleton.heads, rig.skeleton.tails))
    skeleton = Skeleton(rig.skeleton.names, rig.skeleton.parents, heads, tails)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        mesh, twins = joined(parts)
        mesh, deforming = Mesh(transformed(mesh.vertices, to_rig), mesh.faces), _without(skeleton, idle)
        bound = skin(mesh, deforming, progress.part(0, 0.7))
        clips = []
        for done, take in enumerate(takes):
            progress(0.7 + 0.3 * done / len(takes), "Refitting the actions")
            clips.append(refit(take.clip, skeleton, mesh.vertices))

        def write() -> Outcome:
            target = rig.handle.get()
            target.update_from_editmode()
            objects = [unchanged(part, target) for part in parts]
            if rest_record(target) != record or not all(take.current() for take in takes):
                raise MotionAvatarError(f"{target.name} changed during the job: try again.")
            select_only([target], target)
            for obj, rows, groups in zip(objects, twins, kept, strict=True):
                if not armature_of(obj):
                    attach(obj, target, objects)
                names = ["" if name in ("Root", *groups.names) else name for name in deforming.names]
                if any(names):
                    own = Skin(bound.bones[rows], bound.weights[rows])
                    write_weights(obj, _remainder(own, names, deforming.parents, groups.weights), names)
            for name in set(deforming.names) - set(PARENT_OF):
                target.data.bones[name][WEIGHTED] = True
            for take, clip in zip(takes, clips, strict=True):
                rewrite_take(target, take, clip)
            target.data[BOUND_REST] = record
            bpy.context.scene.frame_set(bpy.context.scene.frame_current)
            return Outcome(target)

        return write

    return compute


def _skinned(obj: Object) -> bool:
    """A prop that the artist has parented to a bone stays so."""
    return obj.parent_type != "BONE" and not (obj.parent and not _skinned(obj.parent))


def _kept(obj: Object, armature: Object) -> _Kept:
    bones = [
        b for b in armature.data.bones if b.use_deform and b.name in obj.vertex_groups and armature_of(obj)
    ]
    locked = [bone.name for bone in bones if obj.vertex_groups[bone.name].lock_weight]
    own = [bone.name for bone in bones if bone.name not in (*PARENT_OF, *locked) and WEIGHTED not in bone]
    weights = read_weights(obj, locked + own)
    painted = [name for name, used in zip(own, weights.any(0)[len(locked) :], strict=True) if used]
    return _Kept(locked + painted, weights, painted)


def _idle_bones(armature: Object) -> set[str]:
    """Those that are not to move the skin: Deform is off, or they are the controls of a constraint."""
    constraints = [constraint for bone in armature.pose.bones for constraint in bone.constraints]
    controls = {getattr(c, field, "") for c in constraints for field in ("subtarget", "pole_subtarget")}
    return ({bone.name for bone in armature.data.bones if not bone.use_deform} - {"Root"}) | (
        controls - set(PARENT_OF)
    )


def _without(skeleton: Skeleton, names: set[str]) -> Skeleton:
    used = [bone for bone, name in enumerate(skeleton.names) if name not in names]
    if not {skeleton.names[bone] for bone in used} - {"Root"}:
        raise MotionAvatarError("No bone of the rig has Deform turned on, so there is nothing to bind to.")
    if "Root" in skeleton.names and skeleton.parents[root := skeleton.index("Root")] < 0:
        used.sort(key=lambda bone: bone != root)
    return only_bones(skeleton, used)


def _remainder(bound: Skin, names: list[str], parents: tuple[int, ...], kept: Floats) -> Skin:
    """What the kept weights [V, K] leave of each vertex, shared among the bones that have a name."""
    heirs: list[int] = []
    first = next(bone for bone, name in enumerate(names) if name)
    for bone, parent in enumerate(parents):
        heirs.append(bone if names[bone] else heirs[parent] if 0 <= parent < bone else first)
    bones = np.array(heirs)[bound.bones]
    weights = bound.weights * np.where(bones == bound.bones, 1, 1e-3)
    places = (BONES_PER_VERTEX - np.count_nonzero(kept, axis=1)).clip(1)
    weights *= np.argsort(np.argsort(-weights, axis=1), axis=1) < places[:, None]
    return Skin(bones, weights * ((1 - kept.sum(1)).clip(0) / weights.sum(1))[:, None])
