"""Rig any person or animal from its geometry alone."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Floats
from ..core.mesh import Mesh, Skin
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from ..runtime.progress import SILENT, Progress
from .fingers import add_fingers
from .fit import Fit, fit_skeleton
from .skinning import skin

WITH_HANDS = ("biped", "theropod")


@dataclass(frozen=True)
class Rigged:
    """In the mesh's coordinates."""

    body_plan: str
    stance: Stance  # of scale 1
    skeleton: Skeleton
    skin: Skin

    def moved(self, offset: Floats) -> "Rigged":
        stance = replace(self.stance, position=self.stance.position + offset)
        skeleton = Stance(np.asarray(offset), 0).skeleton_to_world(self.skeleton)
        return replace(self, stance=stance, skeleton=skeleton)


def rig(
    mesh: Mesh, progress: Progress = SILENT, body_plan: str | None = None, heading: float | None = None
) -> Rigged:
    """`body_plan` and `heading`, in radians to the left of -Y, are found unless they are given."""
    return dress(mesh, fit_skeleton(mesh, body_plan, heading, progress.part(0, 0.6)), progress.part(0.6, 1))


def dress(mesh: Mesh, fit: Fit, progress: Progress = SILENT) -> Rigged:
    """Add fingers and weights to a skeleton that is already in place."""
    skeleton, stance = fit.skeleton, fit.stance
    if fit.body_plan in WITH_HANDS:
        progress(0, "Looking for fingers")
        local = Mesh(stance.to_local(mesh.vertices), mesh.faces)
        skeleton = stance.skeleton_to_world(add_fingers(local, stance.skeleton_to_local(skeleton)))
    return Rigged(fit.body_plan, replace(stance, scale=1.0), skeleton, skin(mesh, skeleton, progress))
