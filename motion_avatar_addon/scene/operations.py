"""The operations that chain the others."""

from collections.abc import Callable

import bpy
import numpy as np

from ..rigging.autorig import rig
from ..runtime.progress import Progress
from .animating import Animating
from .generating import Generating
from .rigging import write_rig_for
from .work import Outcome, Request, Work


def create(request: Request) -> Work:
    generating, animating = Generating(request), Animating(request)
    cursor = np.array(bpy.context.scene.cursor.location)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        avatar = generating.avatar(animating.plan(progress.part(0, 0.2)), progress.part(0.2, 0.55))
        plan = avatar.plan
        rigged = rig(avatar.mesh, progress.part(0.55, 0.7), plan.body_plan, 0.0)
        origin = cursor - rigged.stance.position
        rigged, vertices = rigged.moved(origin), avatar.mesh.vertices + origin
        clip = animating.clip(plan, rigged.skeleton, vertices, None, progress.part(0.7, 1), rigged.skin)

        def write() -> Outcome:
            obj = avatar.write(origin)
            armature = write_rig_for([obj], rigged)
            return avatar.credited(
                animating.write(armature, np.array(armature.matrix_world), plan, clip), obj
            )

        return write

    return compute
