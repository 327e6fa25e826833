"""Hats, glasses, scarves and capes."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import FORWARD, UP, Floats, ramp
from ..assets import table
from ..paint import line, mix, noise, plain, rgb, shaded
from .atlas import Piece
from .body import Body
from .drape import Drape, around
from .hair import over_hat_band
from .patterns import neckline
from .surface import half_tube, loft, tube


@dataclass(frozen=True)
class Hat:
    rings: list[list[float]]  # size against the head, height, then optionally a peak and a neck guard
    trim: tuple[int, int] = (0, 0)  # the rings between which it has a second colour
    trim_colour: str = ""
    lean: float = 0.0
    pleats: float = 0.0
    points: float = 0.0
    cocked: float = 0.0  # how far the brim is turned up between three corners
    hides_hair_from: float = 0.012  # height over the band


HATS = {name: Hat(**row) for name, row in table("hats").items()}


def hat(body: Body, shape: Hat, colour: Floats) -> Piece:
    size, height, peak, guard = np.array([[*ring, 0, 0][:4] for ring in shape.rings]).T[..., None]
    angles = np.linspace(0, np.pi, 21)
    pleats = np.cos(10 * angles) * ramp(height, 0.05, 0.08) * shape.pleats
    front = np.cos(angles).clip(0)
    turned_up = shape.cocked * ramp(size, 1.1, 1.9) * (0.15 + np.abs(np.sin(1.5 * angles)))
    size, height = size - 6 * turned_up, height + turned_up
    x = 0.084 * size * (1 + pleats) * np.sin(angles) ** 0.92
    y = -0.056 - 0.105 * size * (1 + pleats) * np.cos(angles) - peak * front**1.2
    y = y + shape.lean * height.clip(0) ** 2 * 1.2
    z = height - guard * ramp(angles, 0.75, 1.15) - 0.4 * peak * front * (0.55 + np.sin(angles) ** 2)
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


def _neck_ring(body: Body, clothes: Floats, drop: float, scoop: float) -> Floats:
    """Half a ring about the neck, outside any collar."""
    middle = float(body.bone("neck_01")[0, 1]) - 0.012
    ring = around(body.skin.crossings(neckline(drop, scoop)), middle, np.linspace(0, np.pi, 14))
    collar = clothes[np.linalg.norm(clothes - body.bone("neck_01")[0], axis=1) < 0.095]
    collar = collar[collar[:, 2] > np.interp(collar[:, 1], ring[:, 1], ring[:, 2]) + 0.012]
    level = np.concatenate([ring, collar]) * [1, 1, 0]
    return Drape.upright(level, middle, 0.0, -1.0, taper=0.0).pushed(ring)


def _roll(ring: Floats, radii: Floats) -> Floats:
    """A tube round half a ring, with both ends on the mirror plane."""
    grid = tube(ring, radii, UP, sides=8)
    grid[[0, -1], :, 0] = 0
    return grid


def scarf(body: Body, colour: Floats, clothes: Floats) -> list[Piece]:
    ring = _neck_ring(body, clothes, 0.002, 0.008)
    centre = ring.mean(0) * [0, 1, 1]
    coils = [
        _roll(centre + (ring - centre) * 1.08 + 0.016 * UP, np.array([0.02, 0.019])),
        _roll(centre + (ring - centre) * [0.92, 0.92, 0.8] + 0.038 * UP, np.array([0.016, 0.017])),
    ]
    top, bottom = float(ring[0, 2]) + 0.01, float(body.height_of(1.1))
    chest = Drape.upright(clothes[clothes[:, 0] < 0.07], float(centre[1]), top, bottom, taper=0.05)
    depth = np.linspace(0, chest.length, 9)
    path = chest.points(depth, 0 * depth, chest.radius(depth, 0 * depth) + 0.008)
    widths = np.column_stack([0.026 + 0.022 * ramp(depth, 0, 0.14), np.full(len(path), 0.008)])
    end = half_tube(path, widths, sides=6)
    end = np.concatenate([end, np.broadcast_to(path[-1], end[-1:].shape)])

    def knitted(points: Floats) -> Floats:
        x, y, z = points.T
        stripes = line(z - bottom - 0.025, 0.007) + line(z - bottom - 0.05, 0.007)
        return mix(shaded(colour, 1 + 0.05 * noise(260 * x + 150 * y)), rgb("light"), 0.7 * stripes)

    return [Piece(loft(grid), knitted) for grid in (*coils, end)]


def cape(body: Body, colour: Floats, clothes: Floats) -> list[Piece]:
    """It lies on the shoulders and hangs behind the arms, to the knee."""
    ring = _neck_ring(body, clothes, 0.006, 0.012)
    middle = float(body.bone("neck_01")[0, 1])
    top, bottom = float(ring[:, 2].max()) + 0.02, float(body.height_of(0.47))
    shoulder = body.bone("upperarm")[0]
    back = clothes[(clothes[:, 0] < shoulder[0]) | (clothes[:, 2] < body.height_of(0.85))]
    drape = Drape.upright(back[back[:, 2] < top - 0.02], middle, top, bottom, taper=0.0)
    down, across = np.meshgrid(np.linspace(0, 1, 15) ** 1.7, np.linspace(0, 1, 19), indexing="ij")
    depth = down * drape.length
    first = 1.5 + 0.55 * ramp(depth, 0.0, 0.12)
    angle = first + (np.pi - first) * across
    folds = np.cos(7 * np.pi * (1 - across) + np.sin(9 * (1 - across))) * ramp(down, 0.05, 0.9)
    radius = drape.radius(depth + 0.02, angle) + 0.008 + 0.05 * down + 0.015 * (folds + down)
    neck = around(ring, middle, angle[0]) + 0.012 * UP
    outer, inner = drape.points(depth, angle, radius), drape.points(depth, angle, radius - 0.006)
    for side in (outer, inner):
        shoulder_slope = 0.3 * (side[..., 0] - neck[:, 0]).clip(0)
        side[..., 2] -= shoulder_slope * ramp(depth, 0.3, 0.0)
        side[0] = neck
    inner[:, 0] = outer[:, 0]
    hem = (inner[-1:] + outer[-1:]) / 2 - 0.003 * UP
    grid = np.concatenate([np.vstack([inner, hem])[:, :0:-1], np.vstack([outer, hem])], axis=1)
    folds = np.vstack([folds, folds[-1]])
    shade = np.concatenate([0.66 + 0.06 * folds[:, :0:-1], 1 + 0.1 * folds], axis=1)
    centre = ring.mean(0) * [0, 1, 1]
    cowl = _roll(
        centre + (ring - centre) * 1.05 + 0.012 * UP, np.linspace([0.012] * 2, [0.022] * 2, len(ring))
    )
    return [Piece(loft(grid, shade=shade), plain(colour), 0.5), Piece(loft(cowl), plain(colour * 0.9), 0.5)]
