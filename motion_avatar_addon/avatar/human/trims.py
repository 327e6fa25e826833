"""What stands proud of a garment: collars, lapels, cuffs, bands, belts and plates."""

from collections.abc import Callable

import numpy as np

from ...core.arrays import UP, Floats, ramp, unit
from ..paint import Paint, line, mix, plain, rgb, shaded
from .atlas import Piece
from .drape import around
from .fabric import cloth
from .garment import Fitting, Layer
from .patterns import (
    WAIST,
    Region,
    above,
    armhole,
    below,
    in_front,
    neckline,
    opening,
    outside,
    sleeve,
    within,
)
from .surface import Field, Surface, loft


def _edged(surface: Surface, depth: float) -> Surface:
    return surface.hemmed(lambda points, normals: points - (depth + 0.002) * normals)


def _raised(surface: Surface, height: Floats | float, paint: Paint, detail: float = 1.0) -> Piece:
    return Piece(_edged(surface.inflated(height), float(np.max(height, initial=0))), paint, detail)


def _band(fitting: Fitting, edge: Field, width: float, tone: float = 0.88) -> list[Piece]:
    strip = fitting.panel.cut(outside(within(edge, width)))
    return [_raised(strip, 0.0025, cloth(fitting.colour * tone))]


def _waist_strip(fitting: Fitting, height: float, width: float) -> Surface:
    return fitting.form.cut(below(height + width / 2), above(height - width / 2))


def _sash(fitting: Fitting) -> list[Piece]:
    return [_raised(_waist_strip(fitting, WAIST, 0.04), 0.004, cloth(fitting.colour * 0.72))]


def belt(fitting: Fitting, colour: Floats, height: float) -> Layer:
    def paint(points: Floats) -> Floats:
        x, y, z = points.T
        frame = np.maximum(x - 0.021, np.abs(z - height) - 0.015)
        buckle = np.maximum(line(frame, 0.005), line(z - height, 0.003) * (frame < 0)) * (y < 0)
        return mix(shaded(colour, 1 - 0.2 * line(np.abs(z - height) - 0.015, 0.002)), rgb("gold"), buckle)

    piece = _raised(
        _waist_strip(fitting, height, 0.042), 0.01 if "plates" in fitting.garment.trims else 0.006, paint, 1.5
    )
    covers = Region((below(height + 0.02), above(height - 0.02)))
    return Layer([piece], covers, hides=within(covers, 1.0))


def _neck_ring(fitting: Fitting, drop: float, start: float = 0.0, scoop: float = 0.0) -> Floats:
    """A neckline on the form, from the angle `start` round to the nape."""
    middle = float(fitting.body.bone("neck_01")[0, 1]) - 0.012
    return around(fitting.form.crossings(neckline(drop, scoop)), middle, np.linspace(start, np.pi, 15))


def _outward(ring: Floats) -> Floats:
    return unit((ring - ring[:, 1].mean() * np.array([0, 1, 0])) * [1, 1, 0])


def _folded_collar(fitting: Fitting, start: float, points_at: float, width: float) -> list[Piece]:
    seam, fall = (
        _neck_ring(fitting, 0.004 * (start > 0.5), start),
        _neck_ring(fitting, width, points_at, scoop=0.012),
    )
    out = _outward(seam)
    stand = (0.006 + 0.017 * ramp(np.linspace(0, 1, len(seam)), 0, 0.35))[:, None] * UP
    lift = (0.005 + fitting.collar_lift) * out + (0.006 + fitting.collar_lift) * UP
    top = seam + stand
    rows = [seam - 0.008 * out, top - 0.004 * out, top + 0.002 * (out + UP), (top + fall) / 2 + lift]
    grid = np.stack([*rows, fall + lift, fall + 0.6 * lift + 0.001 * out, fall - 0.4 * lift])
    grid = np.concatenate([grid[:, :1] - 0.007 * out[0] - 0.003 * UP, grid], axis=1)
    shade = np.array([0.6, 0.9, 1.05, 1.03, 1.0, 0.8, 0.6])[:, None]
    return [Piece(loft(grid, shade=shade), plain(fitting.colour), 0.5)]


def _standing_collar(fitting: Fitting) -> list[Piece]:
    seam, foot = _neck_ring(fitting, 0.0), _neck_ring(fitting, 0.006)
    out, top = _outward(seam), seam + 0.024 * UP
    rows = [foot - 0.002 * out, foot + 0.004 * out, top + 0.002 * out, top + 0.003 * UP, top - 0.016 * out]
    shade = np.array([0.6, 0.85, 0.9, 1.0, 0.5])[:, None]
    return [Piece(loft(np.stack(rows), shade=shade), plain(fitting.colour), 0.5)]


def _lapels(fitting: Fitting) -> list[Piece]:
    point, gap = fitting.garment.opening
    edge = opening(point, gap)

    def outer(points: Floats) -> Floats:
        return 0.052 * (points[:, 2] - point + 0.015) / (1.33 - point) - edge(points)

    def notch(points: Floats) -> Floats:
        return 1.345 - 0.45 * edge(points) - points[:, 2]

    lapel = fitting.panel.cut(in_front, outer, notch)
    height = 0.003 + 0.1 * edge(lapel.design).clip(0)
    return [_raised(lapel, height, cloth(fitting.colour * 0.86)), *_folded_collar(fitting, 1.0, 0.72, 0.021)]


def metal(colour: Floats, edge: Field) -> Paint:
    """Polished plate with a rolled rim. Highlights are painted, as the texture is all that is exported."""

    def paint(points: Floats) -> Floats:
        x, y, z = points.T
        inside = edge(points)
        sheen = 0.1 * np.sin(38 * x + 22 * y + 6 * z) + 0.1 * line(x, 0.006)
        return shaded(
            colour, 0.97 + sheen + 0.18 * ramp(inside, 0.009, 0.006) - 0.35 * line(inside - 0.01, 0.003)
        )

    return paint


def _plates(fitting: Fitting) -> list[Piece]:
    def on_arm(start: float, end: float) -> tuple[Field, ...]:
        return outside(sleeve(start)), sleeve(end)

    def cuirass_side(points: Floats) -> Floats:
        return armhole(points) - 0.004

    def cap(centre: tuple[float, ...], radius: float) -> tuple[Field, ...]:
        return (lambda points: radius - np.linalg.norm(points - np.array(centre, points.dtype), axis=1),)

    plates: list[tuple[tuple[Field, ...], float]] = [
        ((above(WAIST - 0.02), neckline(0.012), cuirass_side), 0.007),
        (cap((0.215, -0.015, 1.385), 0.105), 0.017),
        (on_arm(0.25, 0.42), 0.006),
        (cap((0.14, -0.09, 0.46), 0.062), 0.004),
    ]
    return [
        Piece(
            _edged(fitting.form.inflated(height).relaxed(2, outward=True).cut(*fields), height),
            metal(fitting.colour, Region(fields)),
        )
        for fields, height in plates
    ]


TRIMS: dict[str, Callable[[Fitting], list[Piece]]] = {
    "collar": lambda fitting: _folded_collar(fitting, 0.1, 0.42, 0.018),
    "standing collar": _standing_collar,
    "lapels": _lapels,
    "neckband": lambda fitting: _band(fitting, neckline(*fitting.garment.neck), 0.012),
    "cuffs": lambda fitting: _band(fitting, sleeve(fitting.garment.sleeve), 0.04),
    "hemband": lambda fitting: _band(fitting, above(fitting.garment.hem), 0.04),
    "waistband": lambda fitting: _band(fitting, below(fitting.garment.waist or WAIST), 0.03, 0.94),
    "sash": _sash,
    "plates": _plates,
}
