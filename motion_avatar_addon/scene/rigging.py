"""The operation that gives meshes a rig."""

from collections.abc import Callable, Sequence

import numpy as np
from bpy.types import Object
from scipy.spatial import KDTree

from ..core.arrays import Floats, Ints
from ..core.errors import MotionAvatarError
from ..core.mesh import Mesh, Skin
from ..core.skeleton import Skeleton
from ..retarget.retargeter import rest_stance
from ..rigging.autorig import rig
from ..runtime.progress import Progress
from .animating import Animating
from .armatures import bind, write_armature
from .meshes import MeshObject, read_object
from .objects import armature_of, require_editable
from .work import Outcome, Request, Work


def rig_meshes(meshes: Sequence[Object], request: Request | None) -> Work:
    animating = Animating(request) if request else None
    for obj in meshes:
        require_editable(obj)
    parts = [read_object(obj) for obj in meshes]

    def compute(progress: Progress) -> Callable[[], Outcome]:
        firsts = np.cumsum([0] + [len(part.shown.vertices) for part in parts])
        vertices = np.concatenate([part.shown.vertices for part in parts])
        faces = np.concatenate([part.shown.faces + first for part, first in zip(parts, firsts, strict=False)])
        skeleton, skin = rig(Mesh(vertices, faces), progress.part(0, 0.3 if animating else 1))
        rows = [first + _shown_twins(part) for part, first in zip(parts, firsts, strict=False)]
        skins = [Skin(skin.bones[own], skin.weights[own]) for own in rows]

        def write_rig() -> Object:
            return write_rig_for([_unchanged(part) for part in parts], skins, skeleton, vertices)

        if animating is None:
            return lambda: Outcome(write_rig())
        plan = animating.plan(progress.part(0.3, 0.6))
        clip = animating.clip(plan, skeleton, vertices, None, progress.part(0.6, 1))
        return lambda: animating.write(write_rig(), rest_stance(skeleton, vertices).matrix, plan, clip)

    return compute


def write_rig_for(
    objects: Sequence[Object], skins: Sequence[Skin], skeleton: Skeleton, vertices: Floats
) -> Object:
    armature = write_armature(skeleton, rest_stance(skeleton, vertices), f"{objects[0].name} Rig", "biped")
    bind(objects, skins, armature, skeleton.names)
    return armature


def _shown_twins(part: MeshObject) -> Ints:
    """For each of an object's own vertices, the one that stands for it after its modifiers."""
    if len(part.base) == len(part.shown.vertices):
        return np.arange(len(part.base))
    if not len(part.shown.vertices):
        raise MotionAvatarError(f"The modifiers of {part.handle.name} hide all of it: deselect it.")
    return KDTree(part.shown.vertices).query(part.base)[1]


def _unchanged(part: MeshObject) -> Object:
    obj = part.handle.get()
    obj.update_from_editmode()
    if (
        len(obj.data.vertices) != len(part.base)
        or not np.allclose(obj.matrix_world, part.matrix)
        or armature_of(obj)
    ):
        raise MotionAvatarError(f"{obj.name} changed during the job: try again.")
    return obj
