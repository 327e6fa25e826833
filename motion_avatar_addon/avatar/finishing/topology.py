"""How the triangles of a mesh hang together. Edge 3f + k runs from corner k of face f to the next corner."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...core.arrays import Floats, Ints, unit

NEXT, PREVIOUS = [1, 2, 0], [2, 0, 1]


def area_vectors(triangles: Floats) -> Floats:
    """The normals of [F, 3, 3] triangles, each as long as its triangle is large."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def areas(triangles: Floats) -> Floats:
    """Of triangles in the plane or in space."""
    a, b = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    return np.sqrt(np.maximum(dot(a, a) * dot(b, b) - dot(a, b) ** 2, 0)) / 2


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b)


def vertex_sums(corners: Ints, values: Floats, count: int) -> Floats:
    """[count, K]: row i of `values` is added to each vertex in row i of `corners`."""
    rows = np.repeat(np.arange(len(corners)), corners.shape[1])
    return coo_array((np.ones(len(rows)), (corners.ravel(), rows)), shape=(count, len(corners))) @ values


def vertex_normals(vertices: Floats, faces: Ints) -> Floats:
    return unit(vertex_sums(faces, area_vectors(vertices[faces]), len(vertices)))


def twins(faces: Ints) -> Ints:
    """[3F]: the edge that runs the other way along each edge, or -1."""
    start, end = faces.ravel().astype(np.int64), faces[:, NEXT].ravel().astype(np.int64)
    keys = np.minimum(start, end) << 32 | np.maximum(start, end)
    order = np.argsort(keys)
    pairs = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    twin = np.full(len(keys), -1)
    twin[order[pairs]], twin[order[pairs + 1]] = order[pairs + 1], order[pairs]
    return twin


def groups(first: Ints, second: Ints, count: int) -> Ints:
    """Number the connected groups of `count` things, given the pairs that are linked."""
    graph = coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def shells(faces: Ints) -> Ints:
    """Each face's connected piece."""
    return groups(faces[:, [0, 0]].ravel(), faces[:, 1:].ravel(), faces.max() + 1)[faces[:, 0]]


def compacted(vertices: Floats, faces: Ints) -> tuple[Floats, Ints]:
    """Without the vertices that no face uses."""
    used = np.zeros(len(vertices), dtype=bool)
    used[faces] = True
    return vertices[used], (np.cumsum(used) - 1)[faces]


def distinct(rows: Floats) -> tuple[Ints, Ints]:
    """Of [N, 3] whole numbers under 2^20: where each distinct row first stands, and each row's id."""
    keys = rows.astype(np.int64) @ np.array([1 << 42, 1 << 21, 1])
    _, first, ids = np.unique(keys, return_index=True, return_inverse=True)
    return first, ids


def runs(counts: Ints) -> tuple[Ints, Ints]:
    """For runs of these lengths laid end to end: each place's run, and how far into the run it is."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - np.repeat(np.cumsum(counts) - counts, counts)
