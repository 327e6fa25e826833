"""A raw surface and a way to paint it, to one light, closed, textured mesh."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from ...core.arrays import Floats, Ints
from ...core.errors import MotionAvatarError
from ...core.limits import TEXTURE_SIZE, TRIANGLES
from ...core.mesh import Mesh
from ...runtime.progress import SILENT, Progress
from .reduce import reduce
from .texture import as_uvs, bake
from .topology import area_vectors, compacted, dot, shells, vertex_normals, vertex_sums
from .unwrap import unwrap

SurfacePaint = Callable[[Floats, Floats], Floats]  # points and unit normals [N, 3] to sRGB from 0 to 1
_FLOATER = 0.02


def finish(
    mesh: Mesh,
    paint: SurfacePaint,
    triangles: int = TRIANGLES,
    texture_size: int = TEXTURE_SIZE,
    *,
    mirror: bool = False,
    detail: Callable[[Floats], Floats] | None = None,
    floater: float = _FLOATER,
    progress: Progress = SILENT,
) -> Mesh:
    """Drop floaters from a closed surface, reduce it to at most `triangles`, unwrap it and bake `paint`.

    With `mirror`, `mesh` is the left half, open at x = 0, and both halves share the texture. `detail` says of
    points [N, 3] how fine the work is there: 1 is ordinary; 2 gives twice the texels per metre and smaller
    triangles. A piece is a floater if it has less than `floater` of the largest piece's area.
    """
    mesh = without_floaters(mesh, floater)
    fineness = np.ones(len(mesh.vertices)) if detail is None else detail(mesh.vertices)
    budget = triangles // 2 if mirror else triangles
    faces = reduce(mesh.vertices, mesh.faces, budget, np.sqrt(fineness), progress=progress.part(0, 0.4))[0]
    fineness = fineness[faces].mean(1)
    vertices, faces = compacted(mesh.vertices, faces)
    vertices = _refilled(vertices, faces, mesh)
    progress(0.4, "Unwrapping")
    texels = unwrap(vertices, faces, fineness, texture_size)
    whole = Mesh(vertices, faces, as_uvs(texels, texture_size))
    whole = mirrored(whole) if mirror else whole
    normals = vertex_normals(whole.vertices, whole.faces)

    def shader(values: Floats, _: Ints) -> Floats:
        directions = values[:, 3:]
        return paint(values[:, :3], directions / np.sqrt(dot(directions, directions) + 1e-12)[:, None])

    values = np.concatenate([vertices[faces], normals[faces]], axis=-1)
    texture = bake(texels, values, shader, texture_size, progress.part(0.5, 1))
    return Mesh(whole.vertices, whole.faces, whole.uvs, texture)


def without_floaters(mesh: Mesh, floater: float = _FLOATER) -> Mesh:
    """Without small loose pieces, and without the walls of hollows inside."""
    if not len(mesh.faces):
        raise MotionAvatarError("No shape came out: try another seed or picture.")
    corners = mesh.vertices[mesh.faces]
    vectors, shell = area_vectors(corners), shells(mesh.faces)
    area = np.bincount(shell, np.sqrt(dot(vectors, vectors)))
    volume = np.bincount(shell, vectors[:, 0] * corners[..., 0].sum(1))  # an opening at x = 0 adds nothing
    kept = (area >= floater * area[volume > 0].max()) & (volume > 0)
    return Mesh(*compacted(mesh.vertices, mesh.faces[kept[shell]]))


def _refilled(vertices: Floats, faces: Ints, original: Mesh) -> Floats:
    """Flat faces cut across a rounded surface, which thins legs and tails. Move them back out onto it."""
    triangles = vertices[faces]
    middles, vectors = triangles.mean(1), area_vectors(triangles)
    tree = KDTree(original.vertices, balanced_tree=False, compact_nodes=False)
    nearest = tree.query(middles)[1]
    outward = vertex_normals(original.vertices, original.faces)[nearest]
    weights = dot(outward, vectors).clip(0)  # the far side of a thin part has no say
    gaps = 0.75 * dot(original.vertices[nearest] - middles, outward)  # the mean gap, from that at the middle
    total, weight = vertex_sums(faces, np.column_stack([weights * gaps, weights]), len(vertices)).T
    moved = vertices + vertex_normals(vertices, faces) * (total / (weight + 1e-30))[:, None]
    moved[:, 0] = np.where(moved[:, 0] * vertices[:, 0] > 0, moved[:, 0], vertices[:, 0])  # the mirror holds
    return moved


def mirrored(half: Mesh) -> Mesh:
    """A left half joined to its image at x = 0. Both show the same part of the texture."""
    assert half.uvs is not None
    off = half.vertices[:, 0] != 0
    image = np.where(off, len(off) + np.cumsum(off) - 1, np.arange(len(off)))
    return Mesh(
        np.concatenate([half.vertices, half.vertices[off] * [-1, 1, 1]]),
        np.concatenate([half.faces, image[half.faces[:, ::-1]]]),
        np.concatenate([half.uvs, half.uvs[:, ::-1]]),
        half.texture,
    )
