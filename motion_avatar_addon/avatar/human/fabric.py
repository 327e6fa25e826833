"""What cloth looks like: its weave and folds, and the seams, pockets and buttons drawn on it."""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Floats, ramp
from ..paint import Paint, line, mix, noise, rgb, shaded
from .patterns import WAIST, WRIST, along_arm, arm_side, in_front, neckline, patch
from .surface import Field

Mark = Callable[[Floats, Floats], Floats]  # design points and the colours so far, to new colours


def cloth(colour: Floats, marks: tuple[str, ...] = (), edge: Field | None = None) -> Paint:
    """`edge` is the distance from the garment's hems, along which it is stitched."""

    def paint(points: Floats) -> Floats:
        x, y, z = points.T
        light = 1 + 0.02 * noise(60 * x + 47 * y + 2 * noise(14 * z))
        if edge is not None:
            inside = edge(points)
            light = light * (1 - 0.13 * line(inside - 0.013, 0.003) + 0.05 * ramp(inside, 0.008, 0))
        colours = shaded(colour, light)
        for name in marks:
            colours = MARKS[name](points, colours)
        return colours

    return paint


def _light(pattern: Field) -> Mark:
    return lambda points, colours: shaded(colours, 1 + pattern(points))


def _inlay(colour: str, pattern: Field) -> Mark:
    return lambda points, colours: mix(colours, rgb(colour), pattern(points))


def _sleeve_folds(points: Floats) -> Floats:
    x, y, z = points.T
    along = along_arm(points)
    gathered = ramp(np.abs(along - 0.23), 0.08, 0.01) + 0.7 * ramp(along, 0.34, 0.42)
    folds = noise(75 * along + 1.6 * np.sin(45 * y + 25 * (x + z))) * gathered * (arm_side(points) > 0.02)
    seam = line(x - 0.17 - 0.12 * (z - 1.3), 0.003) * (z > 1.22)
    return 0.07 * folds - 0.13 * seam


def _waist_folds(points: Floats) -> Floats:
    x, y, z = points.T
    pulled = ramp(np.abs(z - 1.04), 0.17, 0.02) * ramp(x, 0.02, 0.1) * (arm_side(points) < 0)
    return 0.07 * pulled * noise(48 * (z - 0.9 * x) + np.sin(25 * y))


def _leg_folds(points: Floats) -> Floats:
    x, y, z = points.T
    gathered = ramp(np.abs(z - 0.45), 0.09, 0.01) + ramp(z, 0.22, 0.1) + ramp(np.abs(z - 0.79), 0.06, 0.01)
    seam = line(y + 0.018, 0.003)
    fly = line(x - 0.022, 0.0025) * ramp(z, 0.83, 0.85) + line(x, 0.003)
    pocket = line(np.hypot(x - 0.16, z - 0.96) - 0.075, 0.003)
    back_pocket = line(np.maximum(np.abs(x - 0.08) - 0.042, np.abs(z - 0.875) - 0.045), 0.003) * (y > 0.02)
    stitches = seam + (fly + pocket) * (y < -0.02) + back_pocket
    return 0.07 * gathered * noise(55 * z + 1.5 * np.sin(40 * x + 35 * y)) - 0.17 * stitches


def _denim(points: Floats) -> Floats:
    x, y, z = points.T
    worn = ramp(np.abs(y + 0.018), 0.02, 0.09) * ramp(np.abs(z - 0.6), 0.35, 0.05)
    return 0.2 * worn + 0.045 * noise(420 * (x + y) + 30 * noise(90 * z))


def _knit(points: Floats) -> Floats:
    x, _, z = points.T
    return 0.04 * np.sin(420 * np.where(arm_side(points) > 0, 0.7 * (x + z), x))


def _stripes(points: Floats) -> Floats:
    height = np.where(arm_side(points) > 0.01, along_arm(points), points[:, 2])
    return 0.75 * ramp(np.sin(150 * height), 0.35, 0.65) * (points[:, 2] < 1.31)


def _checks(points: Floats) -> Floats:
    x, _, z = points.T
    return 0.16 - 0.17 * (ramp(np.sin(130 * x), -0.2, 0.2) + ramp(np.sin(130 * z), -0.2, 0.2))


def _mail(points: Floats) -> Floats:
    x, y, z = points.T
    rings = 0.13 * np.sin(400 * z) * np.sin(400 * (x + y)) - 0.36
    lames = 0.05 - 0.22 * (z / 0.065 % 1) - 0.4 * line(z / 0.065 % 1 - 0.95, 0.08)
    return np.where((z > 0.78) & (z < WAIST) & (x < 0.3), lames, rings)


def _buttons(across: float, bottom: float, top: float, spacing: float, radius: float) -> Field:
    def pattern(points: Floats) -> Floats:
        x, _, z = points.T
        nearest = bottom + spacing * np.round((np.clip(z, bottom, top) - bottom) / spacing)
        distance = np.hypot(1.2 * (x - across), z - nearest)
        return ramp(distance, radius + 0.001, radius - 0.001) * (in_front(points) > 0)

    return pattern


def _placket(points: Floats) -> Floats:
    return -0.16 * line(points[:, 0] - 0.013, 0.0025) * (in_front(points) > 0)


def _closure(points: Floats) -> Floats:
    return -0.45 * line(points[:, 0], 0.004) * (in_front(points) > 0)


def _pocket(left: float, right: float, bottom: float, top: float) -> Field:
    def pattern(points: Floats) -> Floats:
        inside = patch(left, right, bottom, top)(points)
        flap = line(points[:, 2] - top + 0.028, 0.004) * (inside > 0)
        return -0.22 * np.maximum(line(inside, 0.003), flap) * (in_front(points) > 0.01)

    return pattern


def _braid(points: Floats) -> Floats:
    x, _, z = points.T
    front = line(x - 0.017, 0.009) * (in_front(points) > 0)
    cuff = line(along_arm(points) - WRIST + 0.04, 0.012) * (arm_side(points) > 0)
    return np.maximum(np.maximum(front, cuff), line(z - 0.27, 0.014))


def _tie(points: Floats) -> Floats:
    down = neckline()(points)
    width = np.where(down < 0.028, 0.013 - 0.2 * down, np.minimum(0.005 + 0.08 * down, 0.016))
    return ramp(points[:, 0] - width, 0.001, -0.001) * (in_front(points) > 0) * (points[:, 2] > 1.0)


MARKS: dict[str, Mark] = {
    "top": _light(lambda points: _sleeve_folds(points) + _waist_folds(points)),
    "legs": _light(_leg_folds),
    "denim": _light(_denim),
    "knit": _light(_knit),
    "checks": _light(_checks),
    "mail": _light(_mail),
    "placket": _light(_placket),
    "closure": _light(_closure),
    "chest pockets": _light(_pocket(0.065, 0.125, 1.19, 1.27)),
    "hip pockets": _light(_pocket(0.075, 0.16, 0.88, 0.965)),
    "coat pockets": _light(_pocket(0.075, 0.16, 0.8, 0.93)),
    "stripes": _inlay("white", _stripes),
    "braid": _inlay("gold", _braid),
    "tie": _inlay("#7d2430", _tie),
    "small buttons": _inlay("#cfc9bb", _buttons(0.0, 0.95, 1.35, 0.08, 0.005)),
    "two buttons": _inlay("#26211f", _buttons(0.0, 1.01, 1.09, 0.08, 0.009)),
    "double buttons": _inlay("#2b2420", _buttons(0.04, 0.9, 1.185, 0.095, 0.0105)),
}
