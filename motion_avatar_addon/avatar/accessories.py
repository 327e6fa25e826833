"""Hats, glasses, scarves and capes."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import FORWARD, LEFT, UP, Floats
from .assets import table
from .atlas import Piece
from .body import Body
from .drape import Drape, around
from .hair import over_hat_band
from .paint import line, mix, noise, plain, rgb, shaded
from .patterns import neckline
from .surface import loft, ramp, tube


@dataclass(frozen=True)
class Hat:
    rings: list[list[float]]  # size against the head, height, then optionally a peak and a neck guard
    trim: tuple[int, int] = (0, 0)  # the rings between which it has a second colour
    trim_colour: str = ""
    lean: float = 0.0
    pleats: float = 0.0
    points: float = 0.0
    open: bool = False  # it rests on the hair and does not cover it
    hides_hair: bool = False


HATS = {name: Hat(**row) for name, row in table("hats").items()}


def hat(body: Body, shape: Hat, colour: Floats) -> Piece:
    size, height, peak, guard = np.array([[*ring, 0, 0][:4] for ring in shape.rings]).T[..., None]
    angles = np.linspace(0, np.pi, 21)
    pleats = np.cos(10 * angles) * ramp(height, 0.05, 0.08) * shape.pleats
    front = np.cos(angles).clip(0)
    x = 0.084 * size * (1 + pleats) * np.sin(angles) ** 0.92
    y = -0.056 - 0.105 * size * (1 + pleats) * np.cos(angles) - peak * front**1.2
    y = y + shape.lean * height.clip(0) ** 2 * 1.2
    z = height - guard * ramp(angles, 0.75, 1.15) - 0.3 * peak * front * (0.3 + np.sin(angles) ** 2)
    z = z + shape.points * (height > 0.03) * np.abs(np.arange(len(angles)) % 4 - 2) / 2
    grid = np.stack([x, y, z], axis=-1)
    grid[..., 2] -= over_hat_band(grid * [1, 1, 0])
    design = np.stack(np.broadcast_arrays(np.arange(len(size))[:, None], angles, pleats), axis=-1)
    trim = rgb(shape.trim_colour) if shape.trim_colour else shaded(colour, np.array([0.6]))[0].clip(0.04)

    def paint(points: Floats) -> Floats:
        ring, angle, fold = points.T
        banded = (ring > shape.trim[0]) & (ring < shape.trim[1])
        return shaded(mix(colour, trim, banded.astype(np.float32)), 1 + fold + 0.025 * noise(14 * angle))

    return Piece(loft(body.on_head(grid), design), paint, 0.8)


def glasses(body: Body, colour: Floats) -> list[Piece]:
    turn = np.linspace(0, 2 * np.pi, 19)
    x = 0.032 + 0.0225 * np.sign(np.cos(turn)) * np.abs(np.cos(turn)) ** 0.75
    z = 1.543 + 0.0165 * np.sign(np.sin(turn)) * np.abs(np.sin(turn)).round(9) ** 0.8
    rim = np.column_stack([x, -0.161 + 3.2 * x * x, z])
    bridge = np.array([[-0.001, -0.1625, 1.5505], [0.005, -0.162, 1.55], [0.0105, -0.1605, 1.548]])
    arm = np.array(
        [
            [0.054, -0.151, 1.548],
            [0.069, -0.143, 1.549],
            [0.076, -0.1, 1.552],
            [0.077, -0.052, 1.555],
            [0.073, -0.034, 1.54],
        ]
    )
    wires = [
        tube(path, np.array(0.0017), across, 4) for path, across in ((rim, FORWARD), (bridge, UP), (arm, UP))
    ]
    wires[0][-1] = wires[0][0]
    wires[1][0, :, 0] = 0
    return [Piece(loft(body.on_head(wire)), plain(colour), 0.5) for wire in wires]


def _neck_ring(body: Body, drop: float, scoop: float, count: int) -> Floats:
    ring = body.skin.crossings(neckline(drop, scoop))
    return around(ring, float(body.bone("neck_01")[0, 1]) - 0.012, np.linspace(0, np.pi, count))


def _roll(ring: Floats, radii: Floats) -> Floats:
    """A tube round half a ring, with both ends on the mirror plane."""
    grid = tube(ring, radii, UP, sides=8)
    grid[[0, -1], :, 0] = 0
    return grid


def scarf(body: Body, colour: Floats, clothes: Floats) -> list[Piece]:
    low, high = _neck_ring(body, 0.006, 0.008, 14), _neck_ring(body, -0.012, 0.0, 14)
    centre = high.mean(0) * [0, 1, 1]
    coils = [
        _roll(centre + (low - centre) * [1.28, 1.25, 1] + 0.012 * UP, np.array([0.021, 0.02])),
        _roll(centre + (high - centre) * [1.2, 1.2, 1] + 0.016 * UP, np.array([0.017, 0.015])),
    ]
    top, bottom = float(low[0, 2]) + 0.01, float(body.height_of(1.1))
    chest = Drape.upright(clothes[clothes[:, 0] < 0.07], float(centre[1]), top, bottom, taper=0.05)
    depth = np.linspace(0, chest.length, 9)
    path = chest.points(depth, 0 * depth, chest.radius(depth, 0 * depth) + 0.008)
    path[:, 0] = 0.016 + 0.016 * ramp(depth, 0, 0.12)
    radii = np.column_stack([path[:, 0] - 0.001, np.full(len(path), 0.007)])
    end = tube(path, radii, LEFT, sides=8)
    end = np.concatenate([end, np.broadcast_to(path[-1], end[-1:].shape)])

    def knitted(points: Floats) -> Floats:
        x, y, z = points.T
        stripes = line(z - bottom - 0.025, 0.007) + line(z - bottom - 0.05, 0.007)
        return mix(shaded(colour, 1 + 0.05 * noise(260 * x + 150 * y)), rgb("light"), 0.7 * stripes)

    return [Piece(loft(grid), knitted) for grid in (*coils, end)]


def cape(body: Body, colour: Floats, clothes: Floats) -> list[Piece]:
    """It lies on the shoulders and hangs behind the arms, to the knee."""
    ring = _neck_ring(body, 0.006, 0.012, 14)
    middle = float(body.bone("neck_01")[0, 1])
    top, bottom = float(ring[:, 2].max()) + 0.02, float(body.height_of(0.47))
    shoulder = body.bone("upperarm")[0]
    back = clothes[(clothes[:, 0] < shoulder[0] + 0.02) | (clothes[:, 2] < body.height_of(0.85))]
    drape = Drape.upright(back[back[:, 2] < top - 0.02], middle, top, bottom, taper=0.0)
    down, across = np.meshgrid(np.linspace(0, 1, 15) ** 1.7, np.linspace(0, 1, 19), indexing="ij")
    depth = down * drape.length
    first = 1.25 + 0.8 * ramp(depth, 0.02, 0.16)
    angle = first + (np.pi - first) * across
    folds = np.cos(7 * np.pi * (1 - across) + np.sin(9 * (1 - across))) * ramp(down, 0.05, 0.9)
    radius = drape.radius(depth, angle) + 0.008 + 0.05 * down + 0.015 * (folds + down)
    outer, inner = drape.points(depth, angle, radius), drape.points(depth, angle, radius - 0.007)
    outer[0] = inner[0] = around(ring, middle, angle[0]) + 0.012 * UP
    inner[-1], inner[:, 0] = outer[-1], outer[:, 0]
    inner[..., 1] -= 0.001 * (across > 0) * (down < 1) * (down > 0)
    grid = np.concatenate([inner[:, ::-1], outer], axis=1)
    shade = np.concatenate([0.62 + 0.06 * folds[:, ::-1], 1 + 0.1 * folds], axis=1)
    centre = ring.mean(0) * [0, 1, 1]
    cowl = _roll(
        centre + (ring - centre) * 1.22 + 0.012 * UP, np.linspace([0.009] * 2, [0.022] * 2, len(ring))
    )
    return [Piece(loft(grid, shade=shade), plain(colour), 0.5), Piece(loft(cowl), plain(colour * 0.9), 0.5)]
