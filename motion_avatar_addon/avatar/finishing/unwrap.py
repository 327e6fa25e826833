"""Cut a surface into charts, each a plain view from one of six sides, that an artist can paint on."""

import numpy as np

from ...core.arrays import Floats, Ints, unit
from .texture import pack, rasterise
from .topology import area_vectors, dot, groups, twins

# For each view: the picture's right, its down, and the direction of the viewer.
_VIEWS = np.array(
    [
        [[0, 1, 0], [0, 0, -1], [1, 0, 0]],
        [[0, -1, 0], [0, 0, -1], [-1, 0, 0]],
        [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
        [[-1, 0, 0], [0, 0, -1], [0, 1, 0]],
        [[0, 1, 0], [1, 0, 0], [0, 0, 1]],
        [[0, 1, 0], [-1, 0, 0], [0, 0, -1]],
    ],
    dtype=float,
)
_LEAST_FACING = 0.3  # a face is drawn at no less than this share of its width
_LAYERS = 12
_PREFERENCE = 0.25  # for the two views that show the most


def unwrap(vertices: Floats, faces: Ints, detail: Floats, size: int) -> Floats:
    """[F, 3, 2] texel coordinates. `detail` [F] is the relative number of texels per metre."""
    triangles = vertices[faces]
    vectors = area_vectors(triangles)
    twin = twins(faces).reshape(-1, 3)
    neighbours = np.where(twin < 0, np.arange(len(faces))[:, None], twin // 3)
    level = np.round(np.log2(detail)).astype(int)
    level -= level.min()
    view = _views(vectors, neighbours, level)
    flat = triangles @ _VIEWS[view, :2].swapaxes(1, 2) * 2.0 ** level[:, None, None]
    depths = dot(triangles, _VIEWS[view, None, 2])
    kind = view + 6 * level
    for _ in range(_LAYERS):  # a chart that winds over itself, like a ramp, gives up its hidden faces
        chart_of = _regions(kind, neighbours)
        texels = pack(flat, chart_of, size)
        hidden = _hidden(texels * min(1, 1024 / size), depths, min(size, 1024))
        if not len(hidden):
            break
        kind = 2 * chart_of
        kind[hidden] += 1
    return texels


def _regions(kind: Ints, neighbours: Ints) -> Ints:
    face, side = np.nonzero(kind[neighbours] == kind[:, None])
    return groups(face, neighbours[face, side], len(kind))


def _views(vectors: Floats, neighbours: Ints, level: Ints) -> Ints:
    """The view that each face's surroundings turn to most. Then larger regions absorb smaller ones."""
    facing = unit(vectors) @ _VIEWS[:, 2].T
    shown = np.abs(vectors).sum(0)
    score = facing + _PREFERENCE * np.abs(_VIEWS[:, 2, shown.argmax()])
    for _ in range(4):
        score = sum(score.take(column, 0) for column in neighbours.T) / 4 + score / 4
    visible = facing >= np.minimum(_LEAST_FACING, facing.max(1, keepdims=True))
    view = np.where(visible, score, -np.inf).argmax(1)
    sizes = np.sqrt(dot(vectors, vectors))
    for _ in range(3):
        region = _regions(view + 6 * level, neighbours)
        area = np.bincount(region, sizes)[region]
        small = np.flatnonzero(area < 0.004 * sizes.sum() / 4.0**level)
        for _ in range(6):
            around = neighbours[small]
            welcome = visible[small[:, None], view[around]] & (level[around] == level[small, None])
            offers = np.where(welcome, area[around], 0)
            better = offers.max(1) > area[small]
            host = around[np.arange(len(small)), offers.argmax(1)][better]
            view[small[better]], area[small[better]] = view[host], area[host]
    return view


def _hidden(texels: Floats, depths: Floats, size: int) -> Ints:
    """The faces that share a texel with one in front of them, or lie between texels over a distant one."""
    order = np.argsort(depths.mean(1))
    face, where = rasterise(texels[order], size)
    front = np.full(size * size, -1, dtype=np.int32)
    front[where] = face
    under = front[texels.mean(1).astype(int) @ [1, size]]
    nearest, farthest, slack = depths.max(1), depths.min(1), 0.02 * np.ptp(depths)
    other = order[under]
    apart = (under >= 0) & (np.maximum(farthest - nearest[other], farthest[other] - nearest) > slack)
    return np.union1d(order[face[front[where] != face]], np.flatnonzero(apart))
