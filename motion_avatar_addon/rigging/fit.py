"""Find a character's body plan, facing and joints from its geometry alone."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats
from ..core.errors import MotionAvatarError
from ..core.mesh import Mesh
from ..core.rotations import from_rotvec
from ..core.skeleton import BODY_PLANS, Skeleton, assemble_skeleton
from ..core.stance import Stance
from ..runtime.progress import SILENT, Progress
from .joints import place_joints
from .mirror import Surface
from .surface import sample_surface

if TYPE_CHECKING:
    from .network import Rigger

SQUARE = np.radians(0.5)  # a heading this near to an axis was meant to lie along it
TUMBLES = from_rotvec(np.pi / 2 * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 2, 0]]))
FAMILIAR = 0.45  # to the network: a body that looks less so is also tried tumbled
CLEARLY = 0.17  # more familiar


@dataclass(frozen=True)
class Fit:
    body_plan: str
    stance: Stance  # on the ground under the hips; its scale is the body's height
    skeleton: Skeleton  # in the mesh's coordinates


def fit_skeleton(
    mesh: Mesh,
    body_plan: str | None = None,
    heading: float | None = None,
    progress: Progress = SILENT,
    network: "Rigger | None" = None,
) -> Fit:
    """The standard bones of a character that is upright along Z, at any place and scale.

    `body_plan` and `heading`, in radians to the left of -Y, are found unless they are given. A given
    heading still yields to a mirror plane that runs close to it. `network` replaces the shipped one.
    """
    if body_plan not in (None, *BODY_PLANS):
        raise MotionAvatarError(f"There is no body plan {body_plan}: choose from {', '.join(BODY_PLANS)}.")
    if heading is not None and not np.isfinite(heading):
        raise MotionAvatarError("The facing must be a finite angle.")
    progress(0, "Finding the facing")
    points = sample_surface(mesh)
    frame = _own_frame(points, mesh.vertices)
    points = frame.to_local(points)

    from .opinion import ask, shipped_network  # torch is slow to import

    network = network or shipped_network()
    progress(0.2, "Finding the facing")
    surface = Surface(points[::5])
    if heading is None:
        stance, symmetric = _facing(network, points, surface, progress.part(0.2, 0.5))
    else:
        stance, symmetric = surface.mirror_near(heading - frame.heading)

    progress(0.5, "Placing the joints")
    points = stance.to_local(points)
    opinion = ask(network, points, body_plan)
    progress(0.8, "Placing the joints")
    skeleton = assemble_skeleton(
        place_joints(opinion, points, surface.twinned(stance) if symmetric else None)
    )

    world = Stance(frame.to_world(stance.position), frame.heading + stance.heading, frame.scale)
    hips = skeleton.head("Root")
    world = Stance(world.to_world(hips), _squared(world.heading), frame.scale)
    skeleton = world.skeleton_to_world(Stance(hips, 0.0).skeleton_to_local(skeleton))
    return Fit(opinion.body_plan, replace(world, scale=frame.scale * float(points[:, 2].max())), skeleton)


def _facing(network: "Rigger", points: Floats, surface: Surface, progress: Progress) -> tuple[Stance, bool]:
    """As `Surface.mirror_near`. A body that makes much more sense another way up is refused."""
    from .opinion import guess_heading

    guess, familiarity = guess_heading(network, points, 8)
    for done, tumble in enumerate(TUMBLES if familiarity < FAMILIAR else ()):
        progress(done / len(TUMBLES), "Finding the facing")
        if guess_heading(network, points @ tumble.T, 8)[1] > max(FAMILIAR, familiarity + CLEARLY):
            raise MotionAvatarError(
                "The character seems to be lying down or upside down: turn it upright along Z, "
                "or give its facing to rig it as it is."
            )
    stance, symmetric = surface.mirror_near(guess)
    correction = guess_heading(network, stance.to_local(points), 4)[0]  # seen squarely, it is easier to read
    if abs(correction) > np.pi / 4 or not symmetric:
        return surface.mirror_near(stance.heading + correction)
    return stance, symmetric


def _own_frame(points: Floats, vertices: Floats) -> Stance:
    """Axes that move with the body, in which it stands on z = 0 and its longest side is 1."""
    few, lowest = points[::9], points[:, 2].min()
    x, y = np.linalg.eigh(np.cov(few[:, :2].T))[1][:, 1]
    turned = Stance(np.zeros(3), float(np.arctan2(y, x)))
    longest = float(np.ptp(turned.to_local(few), axis=0).max())
    heights = vertices[:, 2]
    ground = heights[heights > lowest - 0.01 * longest].min(initial=lowest)  # samples miss the lowest vertex
    return Stance(np.append(few[:, :2].mean(0), ground), turned.heading, longest)


def _squared(heading: float) -> float:
    axis = np.round(heading / (np.pi / 2)) * np.pi / 2
    heading = axis if abs(heading - axis) < SQUARE else heading
    return float(np.pi - (np.pi - heading) % (2 * np.pi))
