"""Rig a humanoid from its geometry alone."""

from ..core.mesh import Mesh, Skin
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from ..runtime.progress import SILENT, Progress
from .facing import find_frame
from .humanoid import fit_humanoid
from .skinning import bind
from .surface import sample_surface
from .volume import Volume, voxelise


def rig(mesh: Mesh, progress: Progress = SILENT) -> tuple[Skeleton, Skin]:
    """`fit_skeleton` and `skin` in one, sharing their work."""
    frame, volume, skeleton = _fit(mesh, progress.part(0, 0.5))
    local = Mesh(frame.to_local(mesh.vertices), mesh.faces)
    return frame.skeleton_to_world(skeleton), bind(local, skeleton, volume, progress.part(0.5, 1))


def fit_skeleton(mesh: Mesh, progress: Progress = SILENT) -> Skeleton:
    """The standard biped's bones, placed in a humanoid that stands along Z in a T-pose or an A-pose.

    Root lies on the ground under the hips and points backwards.
    """
    frame, _, skeleton = _fit(mesh, progress)
    return frame.skeleton_to_world(skeleton)


def _fit(mesh: Mesh, progress: Progress) -> tuple[Stance, Volume, Skeleton]:
    progress(0, "Finding the facing")
    points = sample_surface(mesh)
    frame = find_frame(points, mesh.vertices)
    progress(0.3, "Filling the body")
    points, vertices = frame.to_local(points), frame.to_local(mesh.vertices)
    volume = voxelise(points)
    progress(0.6, "Placing the joints")
    on_left = (vertices[:, 0] > 0)[mesh.faces]
    crossing = mesh.faces[on_left.any(1) & ~on_left.all(1)]
    return frame, volume, fit_humanoid(volume, points, vertices[crossing])
