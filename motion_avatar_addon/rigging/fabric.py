"""A mesh as a net that conducts heat: welded, and coarsened where it is denser than weights need."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from ..core.arrays import Bools, Floats, Ints, unit
from ..core.mesh import Mesh

WELD_DISTANCE = 1e-5  # of the body's size
CELLS = 9_000  # that a dense surface is divided into, for about half as many nodes again


class Edges(NamedTuple):
    """The entries of a net's links."""

    row: Ints
    col: Ints
    data: Floats


@dataclass(frozen=True, eq=False)
class Net:
    points: Floats  # [N, 3]
    faces: Ints  # [F, 3]
    normals: Floats  # [N, 3] as wound; zero where the faces around a node disagree
    areas: Floats  # [N]
    border: Bools  # [N] on the edge of a sheet or of a hole
    links: sparse.csr_matrix  # [N, N] conductances

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def edges(self) -> Edges:
        starts = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.links.indptr))
        return Edges(starts, self.links.indices, self.links.data)

    @cached_property
    def pieces(self) -> Ints:
        """[N] the loose part that each node is in."""
        return csgraph.connected_components(self.links, connection="strong")[1]

    def within(self, nodes: Ints) -> "Net":
        number = np.full(len(self), -1)
        number[nodes] = np.arange(len(nodes))
        faces = number[self.faces]
        own = (self.normals[nodes], self.areas[nodes], self.border[nodes], self.links[nodes][:, nodes])
        return Net(self.points[nodes], faces[(faces >= 0).all(1)], *own)

    def patches(self, kinds: Ints | Bools) -> Ints:
        """[N] numbers for the connected areas of one kind."""
        alike = kinds[self.edges.row] == kinds[self.edges.col]
        if alike.all():
            return self.pieces
        starts = np.append(0, alike.cumsum(dtype=np.int32))[self.links.indptr]
        graph = sparse.csr_matrix((self.edges.data[alike], self.edges.col[alike], starts), self.links.shape)
        return csgraph.connected_components(graph, connection="strong")[1]

    def attachment(self, area: Bools, to: Bools) -> Floats:
        """[N] for each connected part of `area`, the share of its outline that lies against `to`."""
        patch = self.patches(area)
        outline = area[self.edges.row] & ~area[self.edges.col]
        own, against = patch[self.edges.row[outline]], to[self.edges.col[outline]]
        return (np.bincount(own, against, len(self)) / np.bincount(own, minlength=len(self)).clip(1))[patch]

    def totals(self, groups: Ints, values: Floats | Bools | float = 1.0) -> Floats:
        """The integral of `values` [N] over each group."""
        return np.asarray(np.bincount(groups, self.areas * values), float)

    def means(self, groups: Ints, values: Floats | Bools) -> Floats:
        """[N] the mean of `values` over each node's group."""
        return self.totals(groups, values)[groups] / self.totals(groups)[groups]

    @cached_property
    def lengths(self) -> sparse.csr_matrix:
        steps = np.linalg.norm(self.points[self.edges.row] - self.points[self.edges.col], axis=1)
        return sparse.csr_matrix((steps, self.links.indices, self.links.indptr), self.links.shape)

    def around(self, sources: Ints, reach: Floats) -> Bools:
        """[N] the nodes within each source's own `reach` of it, measured along edges."""
        if len(sources) == 0:
            return np.zeros(len(self), bool)
        distance, _, source = csgraph.dijkstra(
            self.lengths, indices=sources, min_only=True, limit=reach.max(), return_predecessors=True
        )
        allowed = np.zeros(len(self))
        allowed[sources] = reach
        return distance <= allowed[np.maximum(source, 0)]


def weave(mesh: Mesh) -> tuple[Net, Ints]:
    """The net of a mesh of about size 1, and the node of each vertex. Coincident vertices share one."""
    _, first, node = np.unique(_cell_keys(mesh.vertices, WELD_DISTANCE), True, True)
    points, faces, count = mesh.vertices[first], _proper(node.astype(np.int32)[mesh.faces]), len(first)
    ahead, places = faces[:, [1, 2, 0]], points.take(faces, 0)
    sides = places.take([1, 2, 0], 1) - places
    normals = np.cross(sides[:, 0], sides[:, 1])
    twice_area = np.sqrt(np.einsum("fk,fk->f", normals, normals))
    squares = np.einsum("fck,fck->fc", sides, sides)
    # Half the cotangent of the angle across from each side.
    conductance = (squares.sum(1, keepdims=True) - 2 * squares) / (4 * twice_area[:, None] + 1e-18)
    ends, shape = (faces.ravel(), ahead.ravel()), (count, count)
    # The imaginary part counts each side's uses: 1 along it, and 1024 against it.
    onward = sparse.csr_matrix((conductance.ravel().clip(-50, 50) + 1j, ends), shape)
    back = onward.T.tocsr()
    back.data.imag *= 1024
    both = onward + back
    rows, uses = np.repeat(np.arange(count), np.diff(both.indptr)), both.data.imag
    border = np.bincount(rows[(uses == 1) | (uses == 1024)], minlength=count) > 0
    disputed = np.bincount(rows[(uses == 2) | (uses == 2048)], minlength=count) > 0
    links = sparse.csr_matrix((both.data.real.clip(0.01), both.indices, both.indptr), shape)

    starts = np.arange(0, faces.size + 1, 3, dtype=np.int32)
    corners = sparse.csc_matrix((np.ones(faces.size), faces.ravel(), starts), (count, len(faces)))
    normals = unit(corners @ (normals / (twice_area[:, None] + 1e-18))) * ~disputed[:, None]
    return Net(points, faces, normals, corners @ twice_area / 6 + 1e-12, border, links), node


def coarsen(net: Net, cells: int = CELLS) -> tuple[Net, Ints]:
    """A net of a bounded size, and the node of it that each node of `net` is merged into.

    Only joined nodes merge, so lips, fingers and layers of cloth stay apart.
    """
    if len(net) <= 1.8 * cells:
        return net, np.arange(len(net))
    size = np.sqrt(net.areas.sum() / cells)
    keys = _cell_keys(net.points, size)
    cell = net.patches(keys).copy()
    crumbs = (net.totals(net.pieces) < size**2 / 4)[net.pieces]  # fur, or a soup of loose triangles
    if crumbs.any():
        cell[crumbs] = len(net) + np.unique(keys[crumbs], return_inverse=True)[1]
        cell = np.unique(cell, return_inverse=True)[1]
    areas = net.totals(cell)
    mean = sparse.csr_matrix((net.areas / areas[cell], (cell, np.arange(len(net)))))
    points, shape = mean @ net.points, (len(areas),) * 2

    crossing = cell[net.edges.row] != cell[net.edges.col]
    start, end = net.edges.row[crossing], net.edges.col[crossing]
    step, stride = net.points[end] - net.points[start], points[cell[end]] - points[cell[start]]
    share = np.abs((step * stride).sum(1)) / ((stride**2).sum(1) + 1e-18)
    links = sparse.csr_matrix(
        (net.edges.data[crossing] * share.clip(1e-3, 2), (cell[start], cell[end])), shape
    )
    coarse = Net(points, _proper(cell[net.faces]), mean @ net.normals, areas, mean @ net.border > 0, links)

    return coarse, cell


def refine(values: Floats, coarse: Net, cell: Ints, points: Floats) -> Floats:
    """The values [C, J] of a coarsened net at the points [N, 3] of its cells, without a trace of the cells.

    Each point takes a weighted mean of the nodes around it, carried to its own place along the slope.
    """
    if coarse.points is points:
        return values
    count, start, end = len(coarse), coarse.edges.row, coarse.edges.col
    steps = coarse.points[end] - coarse.points[start]
    ring = sparse.csr_matrix((coarse.areas[end], np.arange(len(end)), coarse.links.indptr), (count, len(end)))
    spreads = (ring @ (steps[:, :, None] * steps[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    spreads += np.eye(3) * (0.01 * np.trace(spreads, axis1=1, axis2=2) + 1e-30)[:, None, None]
    rises = values[end] - values[start]
    along = np.einsum("eij,ej->ie", np.linalg.inv(spreads)[start], steps)
    slopes = [(ring @ (axis[:, None] * rises)).astype(np.float32) for axis in along]

    near = (coarse.links + sparse.identity(count, format="csr")).astype(np.float32)[cell]
    rows = np.repeat(np.arange(len(points)), np.diff(near.indptr))
    offsets = points.astype(np.float32)[rows] - coarse.points.astype(np.float32)[near.indices]
    falloff = np.float32(-2 / np.quantile(coarse.areas, 0.8))
    near.data = np.exp(np.einsum("ek,ek->e", offsets, offsets) * falloff) + np.float32(1e-20)
    near.data *= coarse.areas.astype(np.float32)[near.indices] / np.float32(coarse.areas.max())
    near.data /= np.add.reduceat(near.data, near.indptr[:-1])[rows]
    refined = near @ values
    for offset, slope in zip((points - near @ coarse.points).T.astype(np.float32), slopes, strict=True):
        refined += sparse.diags(offset) @ near @ slope
    return refined


def conduct(links: sparse.csr_matrix, pull: Floats, sources: Floats) -> Floats:
    """The steady state [N, J] in which each node is pulled towards its source and towards its neighbours.

    It is found twice over, which takes the crease out of a blend and shortens its tails.
    """
    conductance = links @ np.ones(len(pull))
    pull = pull + 1e-11 * conductance
    nodes = np.arange(len(pull) + 1, dtype=np.int32)
    system = (sparse.csr_matrix((conductance + pull, nodes[:-1], nodes), links.shape) - links).tocsc()
    # A surface's factors are too sparse to gain from SuperLU's dense blocks.
    factors = linalg.splu(system, "MMD_AT_PLUS_A", 0, relax=1, panel_size=1, options={"SymmetricMode": True})
    sources = np.asfortranarray(sources)  # as the solver wants it
    for _ in range(2):
        sources = factors.solve(pull[:, None] * sources)
    return np.ascontiguousarray(sources, np.float32)


def _proper(faces: Ints) -> Ints:
    a, b, c = faces.T
    return faces[(a != b) & (b != c) & (c != a)]


def _cell_keys(points: Floats, size: float) -> Ints:
    """One number for each cube of a grid; it wraps round after two million cubes."""
    cells = np.rint(points / size).clip(-(2**62), 2**62).astype(np.int64) & (2**21 - 1)
    return cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]
