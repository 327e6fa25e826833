"""A figure's forms to a closed surface, through a grid that is finer around the head."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.mesh import Mesh
from ..finishing import extract_surface
from .figure import Figure, Form, smooth_min
from .solids import Triple

THIN = 0.85  # in cells: the least half thickness that a sheet or a rod keeps at any slant
_CLEARANCE = 1.35  # in cells, between the lower jaw and what hangs past it
_MOST_ZOOM = 2.2
_SURVEY_CELLS = 15_000


@dataclass(frozen=True, eq=False)
class Grid:
    """Sample positions along each axis. Those in x start in the mirror plane."""

    axes: Triple
    cell: float  # away from the head
    head: Floats  # the corners of the box in which cells are smaller
    zoom: float

    def thin(self, form: Form) -> float:
        low, high = form.bounds
        in_head = (low[1:] >= self.head[0, 1:]).all() and (high <= self.head[1]).all()
        return THIN * self.cell / (self.zoom if in_head or form.mode == "cut" else 1)

    def window(self, bounds: Floats, margin: float) -> tuple[slice, ...]:
        ends = (bounds + np.array([[-margin], [margin]])).T.astype(np.float32)
        return tuple(slice(*axis.searchsorted(pair)) for axis, pair in zip(self.axes, ends, strict=True))

    def points(self, window: tuple[slice, ...]) -> Triple:
        x, y, z = (axis[part] for axis, part in zip(self.axes, window, strict=True))
        return x[:, None, None], y[:, None], z

    def to_design(self, cells: Floats) -> Floats:
        """Positions counted in cells to design space."""
        pairs = zip(cells.T, self.axes, strict=True)
        return np.stack([np.interp(count, np.arange(len(axis)), axis) for count, axis in pairs], axis=1)


def _lay_grid(figure: Figure, cell: float, zoom: float) -> Grid:
    skull, nose = figure.frames["head"], figure.frames["nose"]
    corners = np.array(
        [frame.origin + reach * frame.size for frame in (skull, nose) for reach in (-1.5, 1.5)]
    )
    head = np.array([corners.min(0), corners.max(0)])
    low, high = figure.bounds + np.array([[-1], [1]]) * (3 * cell + 0.04)
    low[0], low[2] = 0, max(low[2], -1.5 * cell)
    axes = []
    for start, stop, (near, far) in zip(low, high, head.T, strict=True):
        places = np.linspace(start, stop, 400)
        closeness = np.clip(1 + np.minimum(places - near, far - places) / skull.size, 0, 1)
        count = np.r_[0, np.cumsum(1 + (zoom - 1) * closeness[1:])] * (places[1] - start) / cell
        axes.append(np.interp(np.arange(int(count[-1]) + 1), count, places).astype(np.float32))
    return Grid((axes[0], axes[1], axes[2]), float(cell), head, zoom)


def sample(figure: Figure, grid: Grid) -> Floats:
    """Signed distances on the grid, negative inside. Each solid is measured only in its own box."""
    far, wrapping = 1.0, 2 * max(form.thickness for form in figure.forms)
    field = np.full([len(axis) for axis in grid.axes], far, np.float32)
    for form in figure.forms:
        if form.mode in ("stain", "mark"):
            continue
        margin, thin = form.blend + 2.5 * grid.cell + wrapping, grid.thin(form)
        whole = grid.window(form.bounds, margin)
        own = np.full_like(field[whole], far)
        for solid in form.solids:
            window = grid.window(solid.bounds, margin)
            inner = tuple(
                slice(a.start - b.start, a.stop - b.start) for a, b in zip(window, whole, strict=True)
            )
            np.minimum(own[inner], solid.measure(grid.points(window), thin)[0], out=own[inner])
        before = cleared(figure, form, field[whole], own, grid.points(whole), grid.cell)
        field[whole] = combined(form, before, own, grid.cell)
    return np.maximum(field, -grid.axes[2])  # soles are flat on the ground


def cleared(figure: Figure, form: Form, before: Floats, own: Floats, points: Triple, cell: float) -> Floats:
    """Distances to the earlier forms, once a hanging one has made room for itself."""
    if form.mode != "hang":
        return before
    return np.maximum(before, np.minimum(_CLEARANCE * cell - own, figure.mouth.into_jaw(points)))


def combined(form: Form, before: Floats, own: Floats, cell: float) -> Floats:
    """Distances to the figure with the form, from those without it and those to the form alone."""
    if form.mode == "wrap":
        return np.minimum(before, -smooth_min(form.thickness - before, -own, cell))
    if form.mode == "cut":
        return -smooth_min(-before, own, form.blend)
    return smooth_min(before, own, form.blend)


def grid_for(figure: Figure, triangles: int, face_cells: float = 0) -> Grid:
    """A grid that gives about that many triangles, with up to `face_cells` cells in the skull's radius."""
    low, high = figure.bounds
    rough = float((high[0] * np.prod((high - low)[1:]) / _SURVEY_CELLS) ** (1 / 3))

    def cell_at(zoom: float) -> float:
        inside = sample(figure, _lay_grid(figure, rough, zoom)) < 0
        crossings = sum(np.count_nonzero(np.diff(inside, axis=axis)) for axis in range(3))
        return rough * float(4 * crossings / triangles) ** 0.5

    cell = cell_at(1)
    zoom = float(np.clip(face_cells * cell / figure.frames["head"].size, 1, _MOST_ZOOM))
    return _lay_grid(figure, cell_at(zoom) if zoom > 1 else cell, zoom)


def surface(field: Floats, grid: Grid) -> Mesh:
    """The half with x >= 0, open in the mirror plane."""
    half = extract_surface(-field, np.zeros(3), 1.0, half=True)
    return Mesh(grid.to_design(half.vertices), half.faces)
