"""Noise, and cells scattered over a surface: spots, rosettes, patches and scales."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from ...core.arrays import Floats, ramp

_PERIOD = 32
_CANDIDATES = 4


def trilinear(volume: Floats, places: Floats) -> Floats:
    """Values at [3, N] fractional indices, which must lie inside the volume."""
    corner = places.astype(np.int32)
    u, v, w = (places - corner).astype(np.float32)
    _, rows, columns = volume.shape
    first, values = (corner[0] * rows + corner[1]) * columns + corner[2], volume.ravel()

    def line(offset: int) -> Floats:
        start = values[offset:].take(first)
        return start + w * (values[offset + 1 :].take(first) - start)

    def sheet(offset: int) -> Floats:
        start = line(offset)
        return start + v * (line(offset + columns) - start)

    near = sheet(0)
    return near + u * (sheet(rows * columns) - near)


class Noise:
    """Smooth values, mostly between -1 and 1, with about one bump in a unit."""

    def __init__(self, rng: np.random.Generator) -> None:
        values = gaussian_filter(rng.normal(size=(_PERIOD,) * 3), 1.1, mode="wrap")
        self._volume = np.pad(values * 0.6 / values.std(), (0, 2), mode="wrap").astype(np.float32)

    def __call__(self, points: Floats) -> Floats:
        periods = points * (4 / _PERIOD)
        return trilinear(self._volume, (periods - np.floor(periods)) * _PERIOD)


@dataclass(frozen=True)
class Cells:
    """Distances are in units of the spacing around each point."""

    centre: Floats  # to the nearest seed
    border: Floats  # to the edge of its cell
    luck: Floats  # from 0 to 1, the same all over a cell
    size: Floats  # its spacing, as a share of the widest


class Scatter:
    """Seeds on a surface, none nearer to another than the spacing at its place."""

    def __init__(self, vertices: Floats, spacing: Floats, rng: np.random.Generator) -> None:
        order = rng.permutation(len(vertices))[:12_000]
        points, spacing = vertices[order].copy(), spacing[order]
        points[points[:, 0] < 0.4 * spacing, 0] = 0  # or its mirror image would touch it
        tree, free, chosen = KDTree(points), np.ones(len(points), bool), []
        for index in range(len(points)):
            if free[index]:
                chosen.append(index)
                free[tree.query_ball_point(points[index], spacing[index])] = False
        self._seeds, self._spacing = points[chosen].astype(np.float32), spacing[chosen].astype(np.float32)
        self._tree, self._luck = KDTree(self._seeds), rng.random(len(chosen), np.float32)

    def __call__(self, points: Floats) -> Cells:
        """Points [3, N] in one small box share their list of near seeds, which saves most of the search."""
        box = np.floor(points / (0.4 * self._spacing.min())).astype(np.int64)
        _, first, shared = np.unique((box[0] << 40) + (box[1] << 20) + box[2], True, True)
        ranks = np.minimum(np.arange(1, _CANDIDATES + 1), len(self._seeds))
        near = self._tree.query(points[:, first].T, ranks)[1].T[:, shared]
        best, second = np.full((2, points.shape[1]), np.inf, np.float32)
        seed = near[0]
        for candidate in near:
            distance = np.sqrt(np.square(points - self._seeds.T.take(candidate, axis=1)).sum(0))
            seed = np.where(distance < best, candidate, seed)
            best, second = np.minimum(best, distance), np.minimum(second, np.maximum(best, distance))
        spacing = self._spacing[seed]
        return Cells(
            best / spacing, (second - best) / (2 * spacing), self._luck[seed], spacing / self._spacing.max()
        )


def spot_cover(kind: str, cells: Cells, fill: float, wobble: Floats) -> Floats:
    """How much of the spots' colour each point takes. `wobble` is noise of about the spots' own size."""
    if kind == "patches":
        return ramp(cells.border + 0.015 * wobble, fill - 0.015, fill + 0.015)
    if kind == "seams":
        return ramp(cells.border, fill + 0.02, fill - 0.01)
    reach = cells.centre / (fill * (0.75 + 0.4 * cells.luck)) + 0.16 * wobble
    edge = 0.06 if kind != "blotches" else 0.02
    disc = ramp(reach, 1 + edge, 1 - edge)
    if kind == "rosettes":
        ring = ramp(np.abs(reach - 0.68) + 0.42 * np.maximum(wobble, 0), 0.31, 0.21)
        return np.where(cells.size > 0.6, np.maximum(ring, 0.24 * disc), ramp(reach, 0.64, 0.5))
    return disc
