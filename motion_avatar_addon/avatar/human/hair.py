"""Sculpted hair: a sheet of locks combed over the skull, and beards.

A hair surface's design points are (lock number, distance along the strand, height over a hat's band).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.ndimage import map_coordinates
from scipy.spatial import ConvexHull

from ...core.arrays import UP, Floats, ramp, unit
from ..assets import table
from ..paint import Paint, noise, plain, rgb, shaded
from .atlas import Piece
from .body import Body
from .drape import Drape
from .outfit import Hair
from .surface import Surface, half_tube, loft, spline, tube

_TABLE = table("hairstyles")
_LINES = {name: np.array(points) for name, points in _TABLE["lines"].items()}
_CENTRE = np.array([0.0, -0.055, 1.565])
_GOLDEN = 0.618  # its multiples spread evenly
_LOCKS, _COLUMNS_PER_LOCK, _ROWS = 14, 3, 13


@dataclass(frozen=True)
class Style:
    through: list[str]  # the lines that the strands pass, from root to tip
    hairline: str
    thickness: list[float]  # from root to tip, on top of the head
    sides: float  # the share of that thickness at the ears and nape
    ridges: float  # the height of a lock
    ragged: float = 0.0  # how much the locks differ in length
    curls: float = 0.0
    tufts: int = 0
    tuft_roots: tuple[float, float] = (0.0, 0.0)  # the stretch of the strands where they start
    gathered: str = ""  # what the tips are tied into
    hangs_to: float = 0.0


@dataclass(frozen=True)
class _Locks:
    grid: Floats  # [rows, columns, 3]; a column is a strand
    design: Floats
    shade: Floats
    centre: Floats  # of the head


STYLES = {name: Style(**row) for name, row in _TABLE["styles"].items()}


def over_hat_band(points: Floats) -> Floats:
    return points[..., 2] - 1.584 + 0.16 * (points[..., 1] - _CENTRE[1])


def scalp_region(points: Floats, style: str) -> Floats:
    edge = spline(_LINES[STYLES[style].hairline], 60)
    bearing, edge_bearing = (np.arctan2(np.abs(p[:, 0]), _CENTRE[1] - p[:, 1]) for p in (points, edge))
    height = points[:, 2] - np.interp(bearing, edge_bearing, edge[:, 2]).astype(points.dtype)
    return height - 4 * (points[:, 0] - 0.073).clip(0) * (points[:, 2] < 1.56)  # not the ears


def beard_region(points: Floats) -> Floats:
    x, y, z = points.T
    cheek = 1.468 + 0.024 * ramp(x, 0.018, 0.036) + 0.045 * ramp(y, -0.115, -0.07) - z
    throat = z - 1.422 - 0.06 * ramp(y, -0.095, -0.045)
    return np.minimum(np.minimum(cheek, throat), -0.066 - y)


def strands(colour: Floats, *, curly: bool = False) -> Paint:
    def paint(points: Floats) -> Floats:
        lock, along, _ = points.T
        wander = lock + 0.12 * noise(14 * along + 0.7 * lock)
        light = 0.08 * noise(3.1 * wander) + 0.08 * noise(9.7 * wander + 40) + 0.05 * noise(23 * wander)
        if curly:
            light = (
                0.24 * np.sin(420 * along + 5 * noise(2.5 * lock)) * np.sin(11 * lock + 4 * noise(90 * along))
            )
        return shaded(colour, 1 + light + 0.07 * noise(22 * along + 1.3 * noise(2 * lock)))

    return paint


def grow_hair(
    body: Body, hair: Hair, collar: Floats, hidden_from: float | None, rng: np.random.Generator
) -> list[Piece]:
    """Long hair lies over the points `collar`. A hat hides what is `hidden_from` or more over its band."""
    pieces = [_beard(body, hair)] if hair.beard else []
    if hair.moustache:
        pieces.append(_moustache(body, hair))
    if hair.style == "bald":
        return pieces
    style = STYLES[hair.style]
    hatted = hidden_from is not None
    locks = _locks(body, style, collar, hatted, rng)
    sheet = loft(locks.grid, locks.design, locks.shade)
    if hidden_from is not None:
        sheet = sheet.cut(lambda points: hidden_from - points[:, 2])
    tufts = [_tuft(locks, style, index, rng) for index in range(0 if hatted else style.tufts)]
    paint = strands(hair.colour, curly=style.curls > 0)
    pieces += [Piece(surface, paint, 1.5) for surface in (sheet, *tufts)]
    if style.gathered:
        pieces += _gathered(body, style, hair.colour, hatted)
    return pieces


def _on_skull(body: Body, directions: Floats) -> Floats:
    """Points on the neutral skull's convex hull, seen from its centre."""
    design = body.skin.design
    x, y, z = design.T
    ear = (x > 0.066) & (z < 1.56) & (np.abs(y + 0.05) < 0.022)
    skull = design[(z > 1.475) & ~ear & ((y > -0.11) | (z > 1.565))] - _CENTRE
    planes = ConvexHull(np.concatenate([skull, skull * [-1, 1, 1]])).equations
    radius = 1 / (directions @ (planes[:, :3] / -planes[:, 3:]).T).max(-1)
    return _CENTRE + directions * radius[..., None]


def _locks(body: Body, style: Style, collar: Floats, hatted: bool, rng: np.random.Generator) -> _Locks:
    lock = np.arange(_LOCKS * _COLUMNS_PER_LOCK + 1) / _COLUMNS_PER_LOCK
    ridge = np.abs(np.sin(np.pi * lock)) * (0.8 + 0.4 * noise(np.floor(lock) + rng.integers(999)))
    lines = [np.resize(_LINES[name], (max(len(_LINES[name]), 2), 3)) for name in style.through]
    guides = np.stack([unit(spline(line, len(lock)) - _CENTRE) for line in lines])
    directions = unit(CubicSpline(np.linspace(0, 1, len(guides)), guides)(_row_places()))
    along = _row_places()[:, None]
    directions[1:] += style.ragged * along[1:, :, None] * (ridge - 0.8)[:, None] * (guides[-1] - guides[-2])
    directions = unit(directions)

    scalp = _on_skull(body, directions)
    thickness = PchipInterpolator(np.linspace(0, 1, len(style.thickness)), style.thickness)(along)
    thickness = thickness * (style.sides + (1 - style.sides) * ramp(scalp[..., 2], 1.56, 1.64))
    swell = ramp(along, 0, 0.2) * (1 if style.hangs_to else ramp(along, 1.25, 0.8))
    spacing = np.linalg.norm(np.gradient(scalp, axis=1), axis=-1)
    swell = swell * ramp(spacing, 0.0, 0.003)  # not where locks meet
    uneven = 1 + 0.5 * noise(3 * along + 5 * np.floor(lock))
    lift = thickness + style.ridges * (ridge - 0.3) * swell * uneven
    lift = lift + style.curls * swell * rng.uniform(-1, 1, lift.shape)
    if hatted:
        lift = lift + (np.minimum(lift, 0.005) - lift) * ramp(over_hat_band(scalp), -0.045, -0.012)
    neutral = _CENTRE + directions * (np.linalg.norm(scalp - _CENTRE, axis=-1) + lift + 0.001)[..., None]
    grid, band = body.on_head(neutral), over_hat_band(neutral)
    if style.hangs_to:
        grid = _hang(body, style, grid, ridge, collar)
    else:
        sunk = body.on_head(scalp - 0.003 * directions)
        grid = np.concatenate([sunk[:1], grid, sunk[-1:]])
        band = np.pad(band, ((1, 1), (0, 0)), mode="edge")
    band = np.pad(band, [(0, grid.shape[0] - band.shape[0]), (grid.shape[1] - band.shape[1], 0)], mode="edge")
    lock, ridge = (np.pad(row, (grid.shape[1] - len(row), 0), mode="edge") for row in (lock, ridge))
    length = np.linalg.norm(np.diff(grid, axis=0, prepend=grid[:1]), axis=-1).cumsum(0)
    design = np.stack(np.broadcast_arrays(lock, length, band), axis=-1)
    shade = 1 + min(45 * style.ridges, 0.2) * (ridge - 0.7) + 0.12 * np.tanh(band / 0.05)
    return _Locks(grid, design, shade, body.on_head(_CENTRE))


def _tuft(locks: _Locks, style: Style, index: int, rng: np.random.Generator) -> Surface:
    """A leaf of hair that lies along the locks and lifts at its tip, to break up the outline."""
    rows, columns = locks.shade.shape
    along = np.linspace(0, 1, 6)
    start = style.tuft_roots[0] + np.ptp(style.tuft_roots) * (index * _GOLDEN % 1)
    across = 0.03 + 0.94 * ((index + 0.5) / style.tufts) ** 1.5
    row = np.minimum(start + 0.55 * along, 1) * (rows - 3) + 1
    column = (across + rng.uniform(-0.035, 0.035) * along) * (columns - 1)
    path = np.column_stack(
        [
            map_coordinates(axis, [row, column], order=1, mode="nearest")
            for axis in np.moveaxis(locks.grid, -1, 0)
        ]
    )
    outward = unit(path - locks.centre)
    size = 1 - 0.55 * across
    path += outward * (size * rng.uniform(0.004, 0.009) * along**1.5 - 0.0015)[:, None]
    swell = size * np.array([0.3, 0.7, 1.0, 1.0, 0.65, 0.0])
    grid = tube(path, np.outer(swell, [0.0042, 0.014]), outward, sides=4)
    grid[..., 0] = np.maximum(grid[..., 0], 1e-4)
    design = np.stack(
        np.broadcast_arrays(index + np.array([0.5, 1, 0.5, 0, 0.5]), 0.06 * along[:, None], 0), axis=-1
    )
    return loft(grid, design, np.outer(1.0 + 0.16 * along, [1.04, 1.0, 0.9, 1.0, 1.04]))


def _row_places() -> Floats:
    """Rows crowd at the two ends, where the thickness changes fastest."""
    even = np.linspace(0, 1, _ROWS)
    return (even + ramp(even, 0, 1)) / 2


def _hang(body: Body, style: Style, cap: Floats, ridge: Floats, collar: Floats) -> Floats:
    """Continue the locks down past the ears, and close the sheet against the neck."""
    middle = float(body.on_head(_CENTRE)[1]) + 0.01
    long = style.hangs_to < 1.4
    bottom = (
        body.height_of(style.hangs_to) if long else body.on_head(_CENTRE * [0, 1, 0] + style.hangs_to * UP)[2]
    )
    support = np.concatenate([cap[-1], collar[collar[:, 0] < 0.1]] if long else [cap[-1]])
    drape = Drape.upright(support, middle, cap[-1, :, 2].max(), float(bottom), taper=0.03)
    start, angle, radius = drape.places(cap[-1])
    down = np.linspace(0, 1, 10 if long else 6)[1:, None]
    depth = start + (drape.length - start) * down * (0.88 + 0.025 * ridge + 0.09 * np.sin(angle / 2) ** 4)
    swept = long * 0.42 * ramp(depth, 0.02, 0.17)  # behind the shoulders
    angle = angle + (np.pi - angle) * swept
    loose = drape.radius(depth, angle) + style.ridges * (1.6 * ridge - 0.4) + 0.003 * np.sin(55 * depth)
    radius = radius + (loose - radius) * ramp(depth - start, 0, 0.04) - 0.012 * ramp(down, 0.7, 1.1)
    fall = drape.points(depth, angle, radius)
    neck = body.bone("neck_01")[1] * [0, 1, 1] - 0.02 * UP
    inside = fall[-1] + 0.15 * (neck - fall[-1])
    grid = np.concatenate([cap, fall, [inside, np.broadcast_to(neck, inside.shape)]])
    behind_face = grid[:, :1] * [0.62, 1, 1]
    behind_face[: len(cap)] += 0.2 * (neck + 0.05 * UP - behind_face[: len(cap)])
    behind_face[len(cap) :, :, :2] = neck[:2] + np.array([0.01, 0.02])
    return np.concatenate([behind_face, grid], axis=1)


def _bundle(body: Body, path: Floats, radii: Floats, locks: int) -> Surface:
    """Half a fluted tube along a path in the mirror plane."""
    grid = half_tube(path, radii[:, None], 2 * locks)
    lock = np.arange(2 * locks + 1) / 2
    ridge = np.abs(np.sin(np.pi * lock))
    grid = path[:, None] + (grid - path[:, None]) * (0.92 + 0.13 * ridge)[:, None]
    design = np.stack(np.broadcast_arrays(lock, np.linspace(0, 0.2, len(path))[:, None], 0), axis=-1)
    return loft(body.on_head(grid), design, 0.88 + 0.14 * ridge)


def _gathered(body: Body, style: Style, colour: Floats, hatted: bool) -> list[Piece]:
    root = np.array([0, 0.028, 1.535]) if hatted else _LINES[style.through[-1]][0]
    out = unit(root - _CENTRE)
    if style.gathered == "bun":
        turn = np.linspace(0.3, np.pi, 9)
        path, radii = root + np.outer(0.034 - 0.03 * np.cos(turn), out), 0.04 * np.sin(turn)
    else:
        bends = [
            [0, 0.035, -0.004],
            [0, 0.056, -0.045],
            [0, 0.055, -0.1],
            [0, 0.052, -0.15],
            [0, 0.062, -0.2],
        ]
        path = CubicSpline(np.arange(6), root + np.array([[0, 0, 0], *bends]))(np.linspace(0, 5, 14))
        radii = spline(np.array([0.011, 0.019, 0.027, 0.025, 0.016, 0.0]), 14)
    band = _bundle(
        body, root + np.outer([0.006, 0.01, 0.017, 0.02], out), np.array([0.01, 0.018, 0.018, 0.01]), 3
    )
    return [Piece(_bundle(body, path, radii, 6), strands(colour), 1.3), Piece(band, plain(rgb("dark")), 0.4)]


def _beard(body: Body, hair: Hair) -> Piece:
    jaw = body.skin.cut(beard_region)
    x, y, z = jaw.design.T
    full = ramp(beard_region(jaw.design), 0, 0.012)
    jaw = jaw.relaxed(12, full, outward=True).inflated(0.008 * full - 0.0004)
    chin = full * ramp(z, 1.468, 1.43) * ramp(y, -0.08, -0.125) * ramp(x, 0.065, 0.0)
    jaw = jaw.moved(jaw.vertices + hair.beard * chin[:, None] * np.array([0, -0.42, -1]))
    lock = 9 * np.arctan2(x, -0.05 - y)
    design = np.column_stack([lock, 2 * jaw.vertices[:, 2], z])
    return Piece(replace(jaw, design=design), strands(hair.beard_colour), 1.6)


def _moustache(body: Body, hair: Hair) -> Piece:
    knots = [[0.0005, -0.162, 1.493], [0.011, -0.16, 1.491], [0.022, -0.153, 1.486], [0.032, -0.143, 1.475]]
    radii = spline(
        np.array([[0.0, 0.0], [0.006, 0.004], [0.006, 0.0045], [0.005, 0.004], [0.004, 0.003], [0, 0]]), 11
    )
    grid = tube(spline(np.array(knots), 11), radii, UP, sides=8)
    design = np.stack([150 * grid[..., 0] + 120 * grid[..., 2], grid[..., 2], grid[..., 2]], axis=-1)
    return Piece(loft(body.on_head(grid), design), strands(hair.beard_colour * 0.92), 2.0)
