"""How cloth hangs: convex around an axis, and narrowing only slowly past whatever holds it out."""

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from ...core.arrays import FORWARD, UP, Floats, unit
from ...core.lines import points_at

_ROWS, _COLUMNS = 48, 32
_ROW_SPACING_OF_POINTS = 0.012


class Drape:
    """Places around the axis are (depth along it, angle from the front towards the left, radius)."""

    def __init__(self, points: Floats, start: Floats, end: Floats, taper: float) -> None:
        """`taper` is the radius that the cloth may lose per metre. On the mirror plane, both halves count."""
        self.start, self.length, self.axis = start, float(np.linalg.norm(end - start)), unit(end - start)
        front = unit(FORWARD - self.axis * (self.axis @ FORWARD))
        self.frame = np.stack([front, np.cross(front, self.axis)])
        angles = np.arange(_COLUMNS) * 2 * np.pi / _COLUMNS
        sines = np.abs(np.sin(angles)) if start[0] == end[0] == 0 else np.sin(angles)
        reach = ((points - start) @ self.frame.T @ np.stack([np.cos(angles), sines])).astype(np.float32)
        past = np.linspace(0, self.length, _ROWS)[:, None] - (points - start) @ self.axis
        loss = np.maximum(taper * past, -1.5 * (past + _ROW_SPACING_OF_POINTS)).clip(0).astype(np.float32)
        support = np.stack([(reach - row[:, None]).max(0) for row in loss]).clip(0.005)
        slant = np.cos(angles[:, None] - angles).clip(1e-3)
        radii = (support[:, None, :] / slant).min(-1)
        self.radii = gaussian_filter(radii, (0.018 / self.length * _ROWS, 0.7), mode=("nearest", "wrap"))

    @classmethod
    def upright(cls, points: Floats, y: float, top: float, bottom: float, taper: float) -> "Drape":
        return cls(points, top * UP - y * FORWARD, bottom * UP - y * FORWARD, taper)

    def places(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        ahead, aside = np.moveaxis((points - self.start) @ self.frame.T, -1, 0)
        return (points - self.start) @ self.axis, np.arctan2(aside, ahead), np.hypot(ahead, aside)

    def points(self, depth: Floats, angle: Floats, radius: Floats) -> Floats:
        outward = np.stack([np.cos(angle), np.sin(angle)], axis=-1) @ self.frame
        return self.start + depth[..., None] * self.axis + radius[..., None] * outward

    def radius(self, depth: Floats, angle: Floats) -> Floats:
        rows = np.clip(depth / self.length, 0, 1) * (_ROWS - 1)
        where = np.broadcast_arrays(rows, angle / (2 * np.pi) * _COLUMNS)
        return map_coordinates(self.radii, where, order=1, mode="grid-wrap")

    def pushed(self, points: Floats, amount: Floats | float = 1.0, ease: Floats | float = 0.0) -> Floats:
        """Move the points that lie within `ease` of the cloth, or inside it, out by `amount` of the way."""
        depth, angle, radius = self.places(points)
        return self.points(
            depth, angle, radius + amount * (self.radius(depth, angle) + ease - radius).clip(0)
        )


def around(points: Floats, y: float, angles: Floats) -> Floats:
    """Resample half a ring of unordered points at `angles` from the front, about an upright axis at `y`."""
    own = np.arctan2(np.abs(points[:, 0]), y - points[:, 1])
    order = np.argsort(own)
    even = np.linspace(0, np.pi, 64)
    half = points_at(even, own[order], points[order])
    ring = gaussian_filter(np.concatenate([half, half[-2:0:-1] * [-1, 1, 1]]), (2.5, 0), mode="wrap")
    return points_at(angles, even, ring[: len(even)])
