"""The solid that a surface encloses, as voxels, and distances measured through it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..core.arrays import Bools, Floats, Ints

FINEST_GRID = 150  # voxels along the longest side
VOXEL_BUDGET = 60_000  # bulky bodies get larger voxels
STEPS = np.array([step for step in product((-1, 0, 1), repeat=3) if any(step)])
FACE_STEPS = np.abs(STEPS).sum(1) == 1


@dataclass(frozen=True, eq=False)
class Volume:
    """Solid voxels, numbered. The grid is symmetric about x = 0, which lies between two layers."""

    size: float  # of one voxel
    corner: Floats  # [3], where the grid starts
    numbers: Ints  # the grid: each solid voxel's number, or -1
    cells: Ints  # [N, 3] grid indices

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def centres(self) -> Floats:
        return self.corner + (self.cells + 0.5) * self.size

    @cached_property
    def neighbours(self) -> Ints:
        """[N, 26] the voxel at each of STEPS, or -1."""
        _, rows, columns = self.numbers.shape
        strides = np.array([rows * columns, columns, 1])
        return self.numbers.ravel()[(self.cells @ strides)[:, None] + STEPS @ strides]

    @cached_property
    def mirrored(self) -> Bools:
        """Which voxels are solid on the other side as well."""
        return self.numbers[::-1][tuple(self.cells.T)] >= 0

    @cached_property
    def depth(self) -> Floats:
        """The distance from each voxel to the surface."""
        outermost = np.flatnonzero((self.neighbours[:, FACE_STEPS] < 0).any(1))
        return self.distance_from(outermost) + self.size / 4

    @cached_property
    def graph(self) -> sparse.csr_matrix:
        """Step lengths between neighbours, with the shortest bridges that join the loose parts."""
        solid = self.neighbours >= 0
        lengths = np.broadcast_to(np.linalg.norm(STEPS, axis=1) * self.size, solid.shape)[solid]
        starts = np.concatenate([[0], np.cumsum(solid.sum(1))])
        graph = sparse.csr_matrix((lengths, self.neighbours[solid], starts), shape=(len(self), len(self)))
        count, part = csgraph.connected_components(graph, connection="strong")
        return graph if count == 1 else graph + self._bridges(part)

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.centres, balanced_tree=False, compact_nodes=False)

    def at(self, points: Floats) -> Ints:
        """The voxel that holds each point, or -1."""
        cells = np.floor((points - self.corner) / self.size)
        cells = np.clip(cells, 0, np.array(self.numbers.shape) - 1).astype(int)
        return self.numbers[cells[..., 0], cells[..., 1], cells[..., 2]]

    def nearest(self, points: Floats) -> Ints:
        """The solid voxel nearest to each of the points [P, 3]."""
        voxels = self.at(points)
        if (voxels < 0).any():
            voxels[voxels < 0] = self._tree.query(points[voxels < 0])[1]
        return voxels

    def distance_from(self, sources: Ints, limit: float = np.inf) -> Floats:
        """The length of the shortest way through the solid from any source; infinite beyond `limit`."""
        return csgraph.dijkstra(self.graph, indices=sources, min_only=True, limit=limit)

    def layer(self, height: float) -> Ints:
        """The voxels of one horizontal layer."""
        level = np.clip(int((height - self.corner[2]) / self.size), 0, self.numbers.shape[2] - 1)
        numbers = self.numbers[:, :, level]
        return numbers[numbers >= 0]

    def core_of(self, voxels: Ints) -> Floats:
        """The centre of some voxels, in which thin things such as capes and straps count for little."""
        return np.average(self.centres[voxels], axis=0, weights=self.depth[voxels] ** 2)

    def _bridges(self, part: Ints) -> sparse.csr_matrix:
        """Prim's spanning tree over the parts."""
        joined = part == np.bincount(part).argmax()
        waiting, newest = np.flatnonzero(~joined), np.flatnonzero(joined)
        gap, landing = np.full(len(self), np.inf), np.zeros(len(self), int)
        starts = []
        while len(waiting):
            distance, index = cKDTree(self.centres[newest], balanced_tree=False).query(self.centres[waiting])
            closer = distance < gap[waiting]
            gap[waiting[closer]], landing[waiting[closer]] = distance[closer], newest[index[closer]]
            starts.append(waiting[gap[waiting].argmin()])
            reached = part[waiting] == part[starts[-1]]
            newest, waiting = waiting[reached], waiting[~reached]
        bridges = sparse.csr_matrix((gap[starts], (starts, landing[starts])), shape=(len(self), len(self)))
        return bridges + bridges.T


def voxelise(points: Floats) -> Volume:
    """Fill the surface on which `points` lie."""
    longest = float(np.ptp(points[::10], axis=0).max())
    draft = _fill(points[::4], 2 * longest / FINEST_GRID)
    expected = 6 * len(draft)  # fewer than 8 for each, since the skin of outer voxels gets thinner
    return _fill(points, draft.size / 2 * max(1.0, (expected / VOXEL_BUDGET) ** (1 / 3)))


def _fill(points: Floats, size: float) -> Volume:
    low, high = np.array([(axis.min(), axis.max()) for axis in points.T]).T
    half_width = np.ceil(max(-low[0], high[0]) / size) + 2
    corner = np.array([-half_width * size, low[1] - 1.5 * size, low[2] - 1.01 * size])
    shell = np.zeros((2 * int(half_width), *((high - corner)[1:] / size + 3).astype(int)), bool)
    shell[tuple(((points - corner) / size).astype(int).T)] = True

    # Walled in on five sides of six is inside. That needs no normals, and forgives holes and open hems.
    walls = np.zeros(shell.shape, np.uint8)
    for axis in range(3):
        walls += np.logical_or.accumulate(shell, axis)
        walls += np.flip(np.logical_or.accumulate(np.flip(shell, axis), axis), axis)
    solid = walls >= 5
    cells = np.argwhere(solid)
    numbers = np.full(solid.shape, -1, np.int32)
    numbers[solid] = np.arange(len(cells))
    return Volume(size, corner, numbers, cells)
