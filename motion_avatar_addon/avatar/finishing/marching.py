"""Marching cubes, with a table that makes every surface closed and manifold.

Corner c of a cell lies at (c >> 2, c >> 1 & 1, c & 1). An edge is named by its two corners.
"""

from functools import cache
from itertools import product

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.mesh import Mesh

CORNERS = np.array(list(product((0, 1), repeat=3)))
_SIDES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))  # anticlockwise
_CLEAR_OF_CORNER = 0.01  # of an edge, so that no triangle is without area

Edge = tuple[int, int]


def extract_surface(field: Floats, origin: Floats, spacing: Floats | float, half: bool = False) -> Mesh:
    """The zero level of an [X, Y, Z] field that is positive inside, capped where it meets the grid's edge.

    With `half`, the first slice lies on the mirror plane and the surface is left open there.
    """
    padding = np.array([(0 if half else 1, 1), (1, 1), (1, 1)])
    cases = np.pad(field > 0, padding).view(np.uint8)
    shape = np.array(cases.shape)
    cases = cases[:-1] + cases[1:] * np.uint8(16)
    cases = cases[:, :-1] + cases[:, 1:] * np.uint8(4)
    cases = cases[:, :, :-1] + cases[:, :, 1:] * np.uint8(2)
    crossed = np.flatnonzero(cases + np.uint8(1) > 1)
    cells = np.column_stack(np.unravel_index(crossed, cases.shape))
    strides = np.array([shape[1] * shape[2], shape[2], 1])

    lower, axes, counts = _table()
    case = cases.ravel()[crossed]
    cell, slot = np.nonzero(np.arange(lower.shape[1]) < counts[case, None])
    keys = 3 * (cells @ strides)[cell, None] + (3 * (CORNERS @ strides)[lower] + axes)[case[cell], slot]
    edges, faces = np.unique(keys, return_inverse=True)

    start = np.column_stack(np.unravel_index(edges // 3, tuple(shape))) - padding[:, 0]
    step = np.eye(3, dtype=int)[edges % 3]
    before, after = _values(field, start), _values(field, start + step)
    share = np.clip(before / (before - after), _CLEAR_OF_CORNER, 1 - _CLEAR_OF_CORNER)
    return Mesh(origin + (start + share[:, None] * step) * spacing, faces.reshape(-1, 3))


def _values(field: Floats, places: Ints) -> Floats:
    """Beyond the grid the field is reflected through zero, which puts the cap half a cell out."""
    within = np.clip(places, 0, np.array(field.shape) - 1)
    values = np.clip(field[tuple(within.T)].astype(np.float64), -1e30, 1e30)
    return np.where((within == places).all(1), values, -values)


@cache
def _table() -> tuple[Ints, Ints, Ints]:
    """For each of the 256 cases: its triangles' edges as lower corner and axis, and how many there are."""
    cases = [
        [triangle for loop in _loops(case) for triangle in _triangles(loop) or []] for case in range(256)
    ]
    counts = np.array([len(triangles) for triangles in cases])
    edges = np.zeros((256, counts.max(), 3, 2), dtype=int)
    for case, triangles in enumerate(cases):
        edges[case, : len(triangles)] = np.reshape(triangles, (-1, 3, 2))
    return edges[..., 0], 2 - (edges[..., 1] - edges[..., 0]) // 2, counts


def _loops(case: int) -> list[list[Edge]]:
    """The outlines of the surface on the cell's sides. Inside corners that face each other across a side
    are joined, so that a thin limb lying aslant stays in one piece."""
    following: dict[Edge, Edge] = {}
    for side in _SIDES:
        steps = zip(side, side[1:] + side[:1], strict=True)
        crossings = [(a, b) for a, b in steps if case >> a & 1 != case >> b & 1]
        for (a, b), (c, d) in zip(crossings, crossings[1:] + crossings[:1], strict=True):
            if case >> a & 1:
                following[min(c, d), max(c, d)] = min(a, b), max(a, b)
    loops = []
    while following:
        loop = [next(iter(following))]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        loops.append(loop)
    return loops


def _triangles(loop: list[Edge]) -> list[tuple[Edge, Edge, Edge]] | None:
    """Fill a loop without a diagonal in a side of the cell, where the next cell might put one too."""
    if len(loop) == 3:
        return [(loop[0], loop[1], loop[2])]
    for turn in range(len(loop)):
        a, b, c, *rest = loop[turn:] + loop[:turn]
        if not any({*a, *c} <= set(side) for side in _SIDES) and (others := _triangles([a, c, *rest])):
            return [(a, b, c), *others]
    return None
