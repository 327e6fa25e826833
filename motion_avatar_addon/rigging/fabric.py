"""Spread weights along the mesh itself, which tells a skirt from two trouser legs that touch."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from ..core.arrays import Bools, Floats, Ints
from ..core.mesh import Mesh
from ..runtime.progress import Progress

WELD_DISTANCE = 1e-5  # of the height


def weld(mesh: Mesh) -> tuple[Mesh, Ints]:
    """The mesh with coincident vertices merged, and the new number of each old vertex."""
    _, first, merged = np.unique(_cell_keys(mesh.vertices, WELD_DISTANCE), True, True)
    return Mesh(mesh.vertices[first], merged[mesh.faces]), merged


def loose_parts(mesh: Mesh) -> Ints:
    """[V] the number of the connected piece that each vertex is in."""
    return csgraph.connected_components(_edges(mesh), directed=False)[1]


def around(mesh: Mesh, sources: Ints, reach: Floats) -> Bools:
    """[V] the vertices within each source's own `reach` of it, measured along edges."""
    count = len(mesh.vertices)
    if len(sources) == 0:
        return np.zeros(count, bool)
    edges = _edges(mesh).tocoo()
    edges.data = np.linalg.norm(mesh.vertices[edges.row] - mesh.vertices[edges.col], axis=1)
    distance, _, source = csgraph.dijkstra(
        edges, directed=False, indices=sources, min_only=True, limit=reach.max(), return_predecessors=True
    )
    allowed = np.zeros(count)
    allowed[sources] = reach
    return distance <= allowed[np.maximum(source, 0)]


def relax(mesh: Mesh, weights: Floats, spans: Floats, grain: float, progress: Progress) -> Floats:
    """Smooth the weights [V, J] over the distance `spans` [V]; where that is 0 they stay as they are.

    Joined vertices within one `grain` are solved as one, which bounds the cost on a dense mesh.
    """
    free = spans > 0
    if not free.any():
        return weights
    links, area = _cotangent_links(Mesh(mesh.vertices, mesh.faces[free[mesh.faces].any(1)]))
    progress(0.4, "Smoothing loose cloth")
    links, pull = links[free], area[free] / spans[free] ** 2 + 1e-7
    inner = links[:, free]
    diagonal = np.asarray(links.sum(1)).ravel() + pull
    target = pull[:, None] * weights[free] + links[:, ~free] @ weights[~free]

    cell, edges = _cell_keys(mesh.vertices[free], grain), inner.tocoo()
    short = cell[edges.row] == cell[edges.col]
    within = sparse.csr_matrix((edges.data[short], (edges.row[short], edges.col[short])), inner.shape)
    cluster = csgraph.connected_components(within, directed=False)[1]
    gather = sparse.csr_matrix((np.ones(len(cluster)), (cluster, np.arange(len(cluster)))))
    system = gather @ (sparse.diags(diagonal) - inner) @ gather.T
    progress(0.6, "Smoothing loose cloth")
    solved = linalg.splu(system.tocsc()).solve(gather @ target)[cluster]
    for _ in range(4):  # takes the steps out of the clusters
        progress(0.8, "Smoothing loose cloth")
        solved = (target + inner @ solved) / diagonal[:, None]
    relaxed = weights.copy()
    relaxed[free] = solved
    return relaxed


def _edges(mesh: Mesh) -> sparse.csr_matrix:
    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    return sparse.csr_matrix((np.ones(len(starts)), (starts, ends)), (len(mesh.vertices),) * 2)


def _cell_keys(points: Floats, size: float) -> Ints:
    """One number for each cube of a grid; it wraps round after two million cubes."""
    cells = np.round(np.fmod(points / size, 2**21)).astype(np.int64) % 2**21
    return cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]


def _cotangent_links(mesh: Mesh) -> tuple[sparse.csr_matrix, Floats]:
    """The conductance [V, V] of each edge, kept positive, and the area [V] around each vertex."""
    corners = mesh.vertices[mesh.faces]
    ahead, behind = np.roll(corners, -1, axis=1) - corners, np.roll(corners, 1, axis=1) - corners
    twice_area = np.linalg.norm(np.cross(ahead[:, 0], behind[:, 0]), axis=1)
    cotangents = np.einsum("fck,fck->fc", ahead, behind) / np.maximum(twice_area, 1e-18)[:, None]
    ends = np.roll(mesh.faces, -1, axis=1).ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    count = len(mesh.vertices)
    links = sparse.csr_matrix((np.clip(cotangents, 0.01, 50).ravel() / 2, ends), (count, count))
    area = np.bincount(mesh.faces.ravel(), np.repeat(twice_area / 6, 3), count)
    return links + links.T, area.astype(float)
