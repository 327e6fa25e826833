"""The operations that chain the others."""

from collections.abc import Callable

import bpy
import numpy as np

from ..avatar import assets
from ..rigging.autorig import rig
from ..runtime.progress import Progress
from ..runtime.store import catalog, fetch
from .animating import Animating
from .generating import build_avatar
from .meshes import write_mesh
from .rigging import rig_and_animate as rig_and_animate
from .rigging import write_rig_for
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
        rigged = rig(mesh, progress.part(0.45, 0.6), plan.body_plan, 0.0)
        origin = cursor - rigged.stance.position
        rigged, vertices = rigged.moved(origin), mesh.vertices + origin
        clip = animating.clip(plan, rigged.skeleton, vertices, None, progress.part(0.6, 1))

        def write() -> Outcome:
            name = safe_name(plan.subject or "Person")
            armature = write_rig_for([write_mesh(mesh, name, origin)], rigged)
            return animating.write(armature, np.array(armature.matrix_world), plan, clip)

        return write

    return compute
