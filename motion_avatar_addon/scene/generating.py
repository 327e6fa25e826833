"""The operation that makes a mesh."""

from collections.abc import Callable

import bpy
import numpy as np

from ..avatar import assets
from ..avatar.human import build_human
from ..core.errors import MotionAvatarError
from ..core.mesh import Mesh
from ..core.plan import Plan
from ..runtime.progress import Progress
from .meshes import write_mesh
from .work import Outcome, Request, Work, read_plan, safe_name, selected


def generate_avatar(request: Request) -> Work:
    planning, cursor = read_plan(request.prompt), np.array(bpy.context.scene.cursor.location)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        plan = planning(progress.part(0, 0.5))
        mesh = build_avatar(plan, request.seed, progress.part(0.5, 1))
        return lambda: selected(Outcome(write_mesh(mesh, safe_name(plan.subject or "Person"), cursor), plan))

    return compute


def build_avatar(plan: Plan, seed: int, progress: Progress) -> Mesh:
    if plan.species != "human":
        raise MotionAvatarError(
            f"The character was read as {plan.species}, and only people can be generated."
        )
    if not assets.ready():
        assets.prepare(progress)
    return build_human(plan, seed % 2**63, progress=progress)
