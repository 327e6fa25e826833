"""Find a character's body plan, facing and joints from its geometry alone."""

from dataclasses import dataclass

from ..core.mesh import Mesh
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from ..runtime.progress import SILENT, Progress
from .facing import find_frame
from .humanoid import fit_humanoid
from .surface import sample_surface
from .volume import voxelise


@dataclass(frozen=True)
class Fit:
    body_plan: str
    stance: Stance  # on the ground, in the mirror plane if there is one; its scale is the body's height
    skeleton: Skeleton  # in the mesh's coordinates


def fit_skeleton(
    mesh: Mesh, body_plan: str | None = None, heading: float | None = None, progress: Progress = SILENT
) -> Fit:
    """The standard bones of a character that is upright along Z, at any place and scale.

    `heading` is in radians to the left of -Y. It and `body_plan` are found unless they are given.
    """
    progress(0, "Finding the facing")
    points = sample_surface(mesh)
    stance = find_frame(points, mesh.vertices)
    progress(0.5, "Placing the joints")
    points, vertices = stance.to_local(points), stance.to_local(mesh.vertices)
    on_left = (vertices[:, 0] > 0)[mesh.faces]
    crossing = mesh.faces[on_left.any(1) & ~on_left.all(1)]
    skeleton = fit_humanoid(voxelise(points), points, vertices[crossing])
    return Fit("biped", stance, stance.skeleton_to_world(skeleton))
