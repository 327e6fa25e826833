"""The operations that chain the others."""

from collections.abc import Callable

import bpy
import numpy as np

from .. import doctor
from ..avatar import assets
from ..avatar.picture import models
from ..core.errors import MotionAvatarError
from ..rigging.autorig import rig
from ..runtime.progress import Progress
from ..runtime.store import catalog, fetch
from .animating import Animating
from .generating import Generating
from .rigging import write_rig_for
from .work import Outcome, Request, Work, may_download


def set_up(progress: Progress, pictures: str | None = None) -> None:
    """Do all the one-time work now, so that the first click does not have to.

    `pictures` adds the optional models: "all", or "own" for those that the artist's own pictures need.
    """
    if pictures not in (None, "all", "own"):
        raise MotionAvatarError(f"The picture models to download are all or own, not {pictures}.")
    for name, model in catalog().items():
        if not model.optional:
            fetch(name, may_download(), progress)
    if not assets.ready():
        assets.prepare(progress)
    if pictures:
        set_up_pictures(pictures == "all", may_download(), progress)


def set_up_pictures(drawing: bool, online: bool, progress: Progress) -> None:
    """Download the picture models, with SDXL if `drawing`, and check them."""
    for name in models.SHAPING + models.DRAWING * drawing:
        fetch(name, online, progress)
    for finding in doctor.examine(progress, doctor.PICTURE_CHECKS):
        if finding.state == doctor.FAILS:
            raise MotionAvatarError(f"{finding.name} failed its check. {finding.detail}")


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
