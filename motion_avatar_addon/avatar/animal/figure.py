"""An animal before it has a surface: forms in the order they are applied, and the joints inside them.

Design space has x to the side, y FORWARDS and z up, with the trunk one unit long. Only x >= 0 is described.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, unit
from ...core.lines import points_at
from .solids import Cone, Plate, Slit, Solid

Row = dict[str, Any]  # a species' line of the table
# A wrap thickens what it holds. What hangs from the upper jaw carves room for itself out of the lower one.
# A stain only paints, and a mark only paints fur.
Mode = Literal["add", "wrap", "cut", "hang", "stain", "mark"]
X, Y, Z = np.eye(3)


@dataclass(frozen=True, eq=False)
class Form:
    solids: Sequence[Solid]
    skin: str  # a region of the row's `paint`, or a colour
    blend: float = 0.0  # the size of its fillet; for a stain, the blur of its edge
    mode: Mode = "add"
    thickness: float = 0.0  # of a wrap

    @cached_property
    def length(self) -> float:
        return sum(solid.length for solid in self.solids if isinstance(solid, Cone))

    @cached_property
    def bounds(self) -> Floats:
        boxes = np.array([solid.bounds for solid in self.solids])
        return np.array([boxes[:, 0].min(0), boxes[:, 1].max(0)])


@dataclass(frozen=True, eq=False)
class Frame:
    """A place on the body, with its own directions and unit of length."""

    origin: Floats
    axes: Floats  # rows: sideways, forwards, upwards
    size: float
    shape: tuple[float, float, float] = (1, 1, 1)  # stretches places, but not radii

    def at(self, points: ArrayLike) -> Floats:
        return self.origin + (np.asarray(points) * self.shape * self.size) @ self.axes

    def ball(self, centre: ArrayLike, radii: ArrayLike, boxy: float = 0, pitch: float = 0) -> list[Cone]:
        wide, long, tall = np.broadcast_to(radii, 3) * self.size
        axes = (pitched(pitch) @ self.axes)[[0, 2, 1]]
        return [Cone(self.at(centre), axes, 0, (wide, wide), (1, tall / wide, long / wide), boxy)]

    def tube(self, knots: ArrayLike, wide: float = 1, tall: float = 1, boxy: float = 0) -> list[Cone]:
        rows = np.asarray(knots, float)
        return tube(np.c_[self.at(rows[:, :3]), rows[:, 3] * self.size], wide, tall, boxy)


@dataclass(frozen=True, eq=False)
class Eye:
    centre: Floats  # on the surface
    axes: Floats  # rows: towards the outer corner, upwards, the gaze
    radius: float


@dataclass
class Figure:
    forms: list[Form] = field(default_factory=list)
    chains: dict[str, Floats] = field(default_factory=dict)  # points along the skeleton's chains
    frames: dict[str, Frame] = field(default_factory=dict)
    eyes: list[Eye] = field(default_factory=list)
    midline: Floats = field(default_factory=lambda: np.zeros((0, 5)))  # station, x, y, z, radius

    def add(
        self, solids: Sequence[Solid], skin: str, blend: float = 0, mode: Mode = "add", thickness: float = 0
    ) -> None:
        self.forms.append(Form(solids, skin, float(blend), mode, float(thickness)))

    @property
    def bounds(self) -> Floats:
        boxes = np.array([form.bounds for form in self.forms if form.mode in ("add", "hang")])
        return np.array([boxes[:, 0].min(0), boxes[:, 1].max(0)])

    @cached_property
    def mouth(self) -> Slit:
        return next(solid for form in self.forms for solid in form.solids if isinstance(solid, Slit))

    def station(self, place: float) -> Frame:
        """The frame on the midline at -1 (tail tip), 0 (hips), 1 (chest), 2 (skull) or anywhere between."""
        stations, knots = self.midline[:, 0], self.midline[:, 1:]
        place = float(np.clip(place, stations[0], stations[-1]))
        behind, here, ahead = resample(knots, place + np.array([-0.03, 0, 0.03]), stations)
        pitch = np.degrees(np.arctan2(ahead[2] - behind[2], ahead[1] - behind[1]))
        return Frame(here[:3], pitched(pitch), here[3])

    def surface(self, start: Floats, direction: Floats, reach: float) -> Floats:
        """Where a ray from inside first leaves the forms added so far."""
        steps = np.linspace(0, reach, 24)
        points = start + np.outer(steps, unit(direction))
        low, high = points.min(0), points.max(0)
        distance = np.full(len(steps), reach)
        for form in self.forms:
            if form.mode == "add" and (form.bounds[0] <= high).all() and (form.bounds[1] >= low).all():
                own = np.min([solid.measure(tuple(points.T), 0)[0] for solid in form.solids], axis=0)
                distance = smooth_min(distance, own, form.blend)
        out = max(int((distance > 0).argmax()), 1)
        return start + unit(direction) * np.interp(0, distance[out - 1 : out + 1], steps[out - 1 : out + 1])


def smooth_min(first: Floats, second: Floats, blend: float) -> Floats:
    if blend <= 0:
        return np.minimum(first, second)
    overlap = np.maximum(blend - np.abs(first - second), 0)
    return np.minimum(first, second) - overlap * overlap * (0.25 / blend)


def pitched(degrees: float) -> Floats:
    """Axes whose forward direction is raised by that angle."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])


def bearing(azimuth: float, elevation: float) -> Floats:
    """The direction so many degrees outwards from straight ahead, and upwards."""
    around, up = np.radians([azimuth, elevation])
    return np.array([np.sin(around) * np.cos(up), np.cos(around) * np.cos(up), np.sin(up)])


def cross(first: Floats, second: Floats) -> Floats:
    """Twenty times as fast as numpy's for one pair."""
    (a, b, c), (d, e, f) = first.tolist(), second.tolist()
    return np.array([b * f - c * e, c * d - a * f, a * e - b * d])


def square_to(axis: Floats, hint: Floats) -> Floats:
    """The direction nearest to `hint` at right angles to a unit axis."""
    hint = hint + 1e-6 * np.array([0.3, 0.5, 0.8])
    across = hint - axis * (axis @ hint)
    return across / (across @ across) ** 0.5


def resample(knots: Floats, places: ArrayLike, stations: Floats | None = None) -> Floats:
    """Rows interpolated at `places`; the knots lie evenly from 0 to 1 unless their stations are given."""
    known = np.linspace(0, 1, len(knots)) if stations is None else stations
    return points_at(np.asarray(places), known, knots)


def spline(knots: ArrayLike, steps: int = 3) -> Floats:
    """A Catmull-Rom curve through the rows, with that many steps from each to the next."""
    rows = np.asarray(knots, float)
    slopes = np.gradient(rows, axis=0)
    t = np.arange(steps)[:, None, None] / steps
    curve = (1 - t) ** 2 * ((1 + 2 * t) * rows[:-1] + t * slopes[:-1])
    curve += t**2 * ((3 - 2 * t) * rows[1:] + (t - 1) * slopes[1:])
    return np.vstack([curve.swapaxes(0, 1).reshape(-1, rows.shape[1]), rows[-1]])


def tube(
    knots: ArrayLike, wide: float = 1, tall: float = 1, boxy: float = 0, steps: int = 3, side: Floats = X
) -> list[Cone]:
    """Cones along a curve through rows of x, y, z and radius. `wide` stretches them towards `side`."""
    rows = np.asarray(knots, float)
    rows = spline(rows, steps) if len(rows) > 2 else rows
    links = np.diff(rows[:, :3], axis=0)
    lengths = np.linalg.norm(links, axis=1) + 1e-9
    along = (np.r_[0, np.cumsum(lengths)] / lengths.sum()).tolist()
    radii = np.maximum(rows[:, 3], 1e-3).tolist()
    cones = []
    for link, axis in enumerate(links / lengths[:, None]):
        across = square_to(axis, side)
        axes = np.array([across, cross(across, axis), axis])
        ends, span = (radii[link], radii[link + 1]), (along[link], along[link + 1])
        cones.append(Cone(rows[link, :3], axes, lengths[link], ends, (wide, tall, 1), boxy, span))
    return cones


def plate(corners: ArrayLike, thickness: float, curl: float = 0) -> list[Plate]:
    """A flat polygon. Its length runs from the middle of its closing edge to its farthest corner."""
    points = np.asarray(corners, float)
    root = (points[0] + points[-1]) / 2
    offsets = points - root
    normal = unit(np.cross(offsets[:-1], offsets[1:]).sum(0))
    lengthways = square_to(normal, offsets[np.linalg.norm(offsets, axis=1).argmax()])
    axes = np.array([cross(lengthways, normal), lengthways, normal])
    return [Plate(root, axes, offsets @ axes[:2].T, thickness, curl)]
