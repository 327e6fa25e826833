"""Pack charts into a square and paint them. Texel coordinates are column, then row."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Ints
from ...runtime.progress import SILENT, Progress
from .topology import areas, runs

Shader = Callable[[Floats, Ints], Floats]  # interpolated values [N, K] and their faces [N] to sRGB [N, 3]
_CELLS = 256  # the packing grid's side
_BATCH = 1 << 16


def as_uvs(texels: Floats, size: int) -> Floats:
    return texels / size * [1, -1] + [0, 1]


def pack(flat: Floats, chart_of: Ints, size: int) -> Floats:
    """Texel coordinates for [F, 3, 2] flattened faces: one scale for all, as large as fits.

    Charts are dropped onto a skyline, largest first, and rest on their own outlines.
    """
    chart_of = np.unique(chart_of, return_inverse=True)[1]
    count = chart_of.max() + 1
    corner, far = np.full((2, count), np.inf), np.full((2, count), -np.inf)
    lows, highs = np.minimum.reduce(list(flat.swapaxes(0, 1))), np.maximum.reduce(list(flat.swapaxes(0, 1)))
    for axis in range(2):
        np.minimum.at(corner[axis], chart_of, lows[:, axis])
        np.maximum.at(far[axis], chart_of, highs[:, axis])
    extents, origin = (far - corner).T, corner.T[chart_of]
    lows, highs = lows - origin, highs - origin
    order = np.argsort(-extents[:, 1] - 0.3 * extents[:, 0], kind="stable")
    cells = min(_CELLS, size)
    margin = _gutter(size) * cells / size
    scale = min(
        cells * np.sqrt(0.66 / max(areas(flat).sum(), 1e-30)), (cells - 2 * margin - 1) / extents.max()
    )
    while True:
        places, height = _drop(lows * scale, highs * scale + 2 * margin, chart_of, order, cells)
        if height <= cells:
            return ((flat - origin[:, None]) * scale + margin + places[chart_of, None]) * size / cells
        if scale * extents.max() < 1:  # so many charts that their margins alone fill the square
            margin, cells = margin / 2, cells * 2
        scale *= np.clip((cells / height) ** 0.2, 0.8, 0.985)


def _gutter(size: int) -> int:
    return max(size // 512, 1)


def _drop(lows: Floats, highs: Floats, chart_of: Ints, order: Ints, cells: int) -> tuple[Floats, float]:
    """Where each chart comes to rest, given its faces' boxes in cells, and the height of the pile."""
    first = lows[:, 0].astype(int)
    face, column = runs(highs[:, 0].astype(int) - first + 1)
    slots = chart_of[face] * cells + first[face] + column
    bottoms, tops = np.full((len(order), cells), np.inf), np.full((len(order), cells), -np.inf)
    np.minimum.at(bottoms.ravel(), slots, lows[face, 1])
    np.maximum.at(tops.ravel(), slots, highs[face, 1])
    widths, heights = cells - np.isfinite(tops)[:, ::-1].argmax(1), tops.max(1)
    skyline, places = np.zeros(2 * cells), np.zeros((len(order), 2))
    windows = np.lib.stride_tricks.sliding_window_view(skyline, cells)
    for chart in order.tolist():
        width = widths[chart]
        floors = (windows[:width, : cells - width + 1] - bottoms[chart, :width, None]).max(0)
        left = floors.argmin()
        places[chart] = left, floors[left]
        beneath = skyline[left : left + width]
        np.maximum(beneath, floors[left] + tops[chart, :width], out=beneath)
    return places, (places[:, 1] + heights).max()


def rasterise(texels: Floats, size: int) -> tuple[Ints, Ints]:
    """Every texel whose centre lies in a triangle, as the face and the texel's flat index."""
    order = np.argsort(texels[..., 1], axis=1)
    (x0, x1, x2), (y0, y1, y2) = np.take_along_axis(texels, order[..., None], axis=1).T - 0.5
    top = np.ceil(y0).astype(int)
    face, row = runs(np.ceil(y2).astype(int) - top)
    row = row + top[face]

    def crossing(xa: Floats, ya: Floats, xb: Floats, yb: Floats) -> Floats:
        return xa[face] + (row - ya[face]) * ((xb - xa) / np.maximum(yb - ya, 1e-12))[face]

    long = np.ceil(crossing(x0, y0, x2, y2)).astype(int)
    short = np.ceil(np.where(row < y1[face], crossing(x0, y0, x1, y1), crossing(x1, y1, x2, y2))).astype(int)
    widths = np.abs(long - short)
    return _counted(face, widths, 0), _counted(row * size + np.minimum(long, short), widths, 1)


def _counted(starts: Ints, lengths: Ints, step: int) -> Ints:
    """Runs that count on from each start, end to end. `np.repeat` would hold the GIL and stall the window."""
    starts, lengths = starts[lengths > 0], lengths[lengths > 0]
    steps = np.full(lengths.sum(), step, np.int32)
    steps[lengths.cumsum() - lengths] = starts - np.append(0, starts + step * (lengths - 1))[:-1]
    return steps.cumsum(out=steps)


def bake(
    texels: Floats, values: Floats, shader: Shader, size: int, progress: Progress = SILENT
) -> NDArray[np.uint8]:
    """Interpolate [F, 3, K] corner values across the faces and shade them. Faces arrive in rising order."""
    faces, where = rasterise(texels, size)
    sides = texels[:, 1:] - texels[:, :1]
    sides[areas(texels) < 1e-6] = np.eye(2)
    slopes = np.linalg.inv(sides) @ (values[:, 1:] - values[:, :1])
    # Per face and value: the change per column, the change per row, and the value at the first corner.
    planes = np.concatenate([slopes, values[:, :1]], axis=1).transpose(1, 2, 0).astype(np.float32, order="C")
    anchors = (texels[:, 0].T - 0.5).astype(np.float32, order="C")
    colours = np.zeros((size * size, 4), dtype=np.uint8)  # the fourth channel marks what is painted
    packed = colours.view(np.uint32).ravel()

    def put(places: Ints, shade: Floats) -> None:
        rgba = np.full((len(places), 4), 255, dtype=np.uint8)
        rgba[:, :3] = np.clip(shade * 255 + 0.5, 0, 255)
        packed[places] = rgba.view(np.uint32).ravel()

    missed = np.flatnonzero(np.bincount(faces, minlength=len(texels)) == 0)  # they lie between texel centres
    if len(missed):
        put(texels[missed].mean(1).astype(int) @ [1, size], shader(values[missed].mean(1), missed))
    for start in range(0, len(faces), _BATCH):
        progress(start / len(faces), "Painting")
        face, place = faces[start : start + _BATCH], where[start : start + _BATCH]
        row, column = (part.astype(np.float32) for part in np.divmod(place, size))
        per_column, per_row, first = planes.take(face, axis=2)
        value = first + per_column * (column - anchors[0, face]) + per_row * (row - anchors[1, face])
        put(place, shader(value.T, face))
    square = packed.reshape(size, size)
    for _ in range(2 * _gutter(size) + 1):
        for near, far in (np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:]):
            np.copyto(square[near], square[far], where=square[near] == 0)
            np.copyto(square[:, near], square[:, far], where=square[:, near] == 0)
    sample = colours[::7]
    packed[packed == 0] = sample[sample[:, 3] > 0].mean(0).astype(np.uint8).view(np.uint32)
    return np.ascontiguousarray(colours[:, :3]).reshape(size, size, 3)
