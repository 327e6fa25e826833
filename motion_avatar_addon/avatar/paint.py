"""Small tools for painting by formula. Colours are sRGB from 0 to 1."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Floats, ramp
from ..core.vocabulary import COLOURS

Paint = Callable[[Floats], Floats]  # design points [N, 3] to colours [N, 3]
_NOISE = np.random.default_rng(0).uniform(-1, 1, 1024).astype(np.float32)


def rgb(colour: str) -> Floats:
    """One of the vocabulary's colours, or "#rrggbb"."""
    return np.array(list(bytes.fromhex(COLOURS.get(colour, colour)[1:])), dtype=np.float32) / 255


def shaded(colour: Floats, light: Floats) -> Floats:
    """Scale a colour's brightness. Some of the change is added, so that it shows on black too."""
    return ((np.atleast_2d(colour).T + 0.08) * light - 0.08).T


def mix(under: Floats, over: Floats, amount: Floats) -> Floats:
    under = np.atleast_2d(under).T
    return (under + (np.atleast_2d(over).T - under) * amount).T


def plain(colour: Floats) -> Paint:
    return lambda points: np.broadcast_to(colour, points.shape)


def line(distance: Floats, width: float) -> Floats:
    """1 on a line, fading to 0 at `width` from it."""
    return ramp(np.abs(distance), width, 0.3 * width)


def noise(values: Floats) -> Floats:
    """Smooth noise from -1 to 1, with about one bump per unit."""
    cell = np.floor(values)
    index = cell.astype(np.int32)
    before, after = _NOISE.take(index & 1023), _NOISE.take((index + 1) & 1023)
    return before + (after - before) * ramp(values - cell, 0, 1)


def blob(points: Floats, centre: tuple[float, ...], radii: tuple[float, ...]) -> Floats:
    """A soft spot: 1 at the centre, and a third at the radii."""
    squares = [((axis - at) / radius) ** 2 for axis, at, radius in zip(points.T, centre, radii, strict=True)]
    return np.exp(-np.minimum(squares[0] + squares[1] + squares[2], 30))
