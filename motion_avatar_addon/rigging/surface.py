"""An even cloud of points on a mesh, which is the same however the mesh is cut, wound or divided."""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from ..core.arrays import Bools, Floats
from ..core.errors import MotionAvatarError
from ..core.mesh import Mesh

SAMPLE_COUNT = 180_000
SPECK_SHARE = 0.004  # of the area: anything smaller that floats apart is not part of the body
FLAT = 0.003  # thickness over width
SMOOTH = 0.03  # the deepest dent in a convex solid, over the spread of its thinnest side
SNAKELIKE = 6  # length over width, from which a body needs no dents
PLASTIC_STEPS = np.array([0.7548776662466927, 0.5698402909980532])  # a sequence that fills a square evenly


def sample_surface(mesh: Mesh) -> Floats:
    """Points [N, 3] spread by area over everything but stray specks. Refuses a mesh that has no body."""
    if len(mesh.vertices) == 0 or len(mesh.faces) == 0:
        raise MotionAvatarError("The mesh has no faces, so there is nothing to rig.")
    if not np.isfinite(mesh.vertices).all():
        raise MotionAvatarError("The mesh has NaN or infinite coordinates; delete those vertices first.")
    vertices = np.asarray(mesh.vertices, float)
    corner = vertices[mesh.faces[:, 0]]
    first, second = vertices[mesh.faces[:, 1]] - corner, vertices[mesh.faces[:, 2]] - corner
    area = np.cumsum(np.linalg.norm(np.cross(first, second), axis=1))
    if area[-1] <= 0:
        raise MotionAvatarError("The faces of the mesh have no area, so there is nothing to rig.")

    order = np.arange(SAMPLE_COUNT) + 0.5
    face = np.searchsorted(area, order * (area[-1] / SAMPLE_COUNT))
    along = order[:, None] * PLASTIC_STEPS
    along -= np.floor(along)
    along = np.where(along[:, :1] + along[:, 1:] > 1, 1 - along, along)
    points = corner[face] + along[:, :1] * first[face] + along[:, 1:] * second[face]

    points = points[_in_body(points)]
    _refuse_shapeless(points[::150])
    return points


def _refuse_shapeless(points: Floats) -> None:
    points = points - points.mean(0)
    widest, middle, thinnest = np.linalg.svd(points, compute_uv=False) / np.sqrt(len(points))
    if thinnest < FLAT * widest:
        raise MotionAvatarError("The mesh is flat, so it has no body to put a skeleton in.")
    planes = ConvexHull(points / thinnest).equations
    dents = -(points / thinnest @ planes[:, :3].T + planes[:, 3]).max(1)
    if np.quantile(dents, 0.99) < SMOOTH and widest < SNAKELIKE * middle:
        raise MotionAvatarError("The mesh is a plain solid with no head, limbs or tail to put a skeleton in.")


def _in_body(points: Floats) -> Bools:
    low, high = np.quantile(points[::20], [0.02, 0.98], axis=0)
    size = (high - low).max()
    cells = ((np.clip(points, low - size / 2, high + size / 2) - low) * (24 / size) + 12.5).astype(int)
    occupied = np.zeros((50, 50, 50), bool)
    occupied[tuple(cells.T)] = True
    island = ndimage.label(occupied, np.ones((3, 3, 3)))[0][tuple(cells.T)]
    large = (np.bincount(island) >= SPECK_SHARE * len(points))[island]
    return large | (large.mean() < 0.5)  # a swarm has nothing but specks
