"""The operations that chain the others."""

from collections.abc import Callable, Sequence

import bpy
import numpy as np
from bpy.types import Object

from ..avatar import assets
from ..core.errors import MotionAvatarError
from ..core.stance import Stance
from ..retarget.retargeter import rest_stance
from ..rigging.autorig import rig
from ..runtime.progress import Progress
from ..runtime.store import catalog, fetch
from .animating import Animating, animate_rig
from .generating import build_avatar
from .meshes import write_mesh
from .objects import armature_of
from .rigging import rig_meshes, write_rig_for
from .work import Outcome, Request, Work, may_download, safe_name


def set_up(progress: Progress) -> None:
    """Do all the one-time work now, so that the first click does not have to."""
    for name in catalog():
        fetch(name, may_download(), progress)
    if not assets.ready():
        assets.prepare(progress)


def create(request: Request) -> Work:
    animating, cursor = Animating(request), np.array(bpy.context.scene.cursor.location)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        plan = animating.plan(progress.part(0, 0.3))
        mesh = build_avatar(plan, request.seed, progress.part(0.3, 0.45))
        skeleton, skin = rig(mesh, progress.part(0.45, 0.6))
        origin = cursor - rest_stance(skeleton, mesh.vertices).position
        skeleton, vertices = Stance(origin, 0).skeleton_to_world(skeleton), mesh.vertices + origin
        clip = animating.clip(plan, skeleton, vertices, None, progress.part(0.6, 1))

        def write() -> Outcome:
            name = safe_name(plan.subject or "Person")
            armature = write_rig_for([write_mesh(mesh, name, origin)], [skin], skeleton, vertices)
            return animating.write(armature, np.array(armature.matrix_world), plan, clip)

        return write

    return compute


def rig_and_animate(objects: Sequence[Object], request: Request | None) -> Work:
    """Rig the meshes unless they have a rig, and animate them if there is a request."""
    shown = bpy.context.view_layer.objects
    family = [
        *objects,
        *(child for obj in objects for child in obj.children_recursive if child.name in shown),
    ]
    objects = [obj for obj in dict.fromkeys(family) if obj.type in ("MESH", "ARMATURE")]
    if not objects:
        raise MotionAvatarError("Select the character's mesh or armature first.")
    armatures = {armature for obj in objects if (armature := armature_of(obj))}
    if len(armatures) > 1:
        raise MotionAvatarError("The selection holds more than one rig: select one character.")
    return animate_rig(armatures.pop(), request) if armatures else rig_meshes(objects, request)
