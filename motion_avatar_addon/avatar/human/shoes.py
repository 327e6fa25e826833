"""Shoes and boots, lofted in level rings from the sole up. The foot inside is removed."""

import numpy as np

from ...core.arrays import Floats, ramp
from ..paint import Paint, line, mix, rgb, shaded
from .atlas import Piece
from .body import Body
from .drape import Drape
from .garment import Layer
from .patterns import below
from .surface import loft

BOOT_TOP = 0.33
_SHOE_TOP = 0.07
# On the neutral foot, from the ankle: height, toe end, heel end, half width.
_LAST = np.array(
    [
        [-0.016, -0.08, -0.08, 0.0],
        [-0.016, -0.2, 0.05, 0.044],
        [-0.014, -0.207, 0.055, 0.049],
        [0.003, -0.208, 0.056, 0.05],
        [0.005, -0.204, 0.054, 0.047],
        [0.018, -0.202, 0.056, 0.047],
        [0.031, -0.19, 0.057, 0.045],
        [0.041, -0.16, 0.056, 0.043],
        [0.051, -0.122, 0.054, 0.041],
        [0.066, -0.09, 0.051, 0.039],
        [0.082, -0.066, 0.049, 0.038],
        [0.092, -0.056, 0.048, 0.037],
    ]
)
# Height, and distance from the skin.
_SHOE_COLLAR = np.array([[0.07, 0.005], [0.073, 0.002], [0.066, -0.007]])
_BOOT_SHAFT = np.array(
    [
        [0.125, 0.007],
        [0.17, 0.008],
        [0.22, 0.01],
        [0.26, 0.013],
        [0.288, 0.017],
        [0.29, 0.021],
        [0.33, 0.023],
        [0.333, 0.02],
        [0.325, -0.004],
    ]
)
_ANGLES = np.linspace(0, 2 * np.pi, 21)


def footwear(body: Body, colour: Floats, *, boots: bool, sporty: bool) -> Layer:
    ankle = body.bone("foot")[0] * [1, 1, 0]
    foot = body.skin.vertices[body.skin.design[:, 2] < 0.04]
    size = np.ptp(foot[:, 1]) / 0.252
    height, toe, heel, width = _LAST.T[..., None]
    y = (toe + heel) / 2 + (toe - heel) / 2 * _squarish(np.cos(_ANGLES))
    x = (
        width
        * _squarish(np.sin(_ANGLES))
        * (0.8 + 0.22 * ramp(y, 0.0, -0.11) + 0.2 * ramp(height, 0.03, 0.08))
    )
    design = np.stack(np.broadcast_arrays(x, y, height), axis=-1)
    toe_spring = 0.009 * ramp(y, -0.13, -0.22)
    arch = 0.009 * ramp(y, 0.0, -0.012) * ramp(y, -0.1, -0.04) * (height < 0) * (not sporty)
    grid = ankle + size * (design + (toe_spring + arch)[..., None] * [0, 0, 1])

    top = BOOT_TOP if boots else _SHOE_TOP
    heights, eases = (_BOOT_SHAFT if boots else _SHOE_COLLAR).T
    z = body.skin.design[:, 2]
    shin = Drape(
        body.skin.vertices[(z > _SHOE_TOP - 0.004) & (z < 0.42)],
        body.bone("calf")[0],
        body.bone("foot")[0],
        0.8,
    )
    depth, angle = np.meshgrid(
        (shin.start[2] - body.height_of(heights)) / -shin.axis[2], _ANGLES, indexing="ij"
    )
    shaft = shin.points(depth, angle, shin.radius(depth, angle) + eases[:, None])
    keep = grid[:, 0, 2] < shaft[0, 0, 2] - 0.006
    shaft_design = design[-1] * [1, 1, 0] + heights[:, None, None] * [0, 0, 1]
    surface = loft(np.concatenate([grid[keep], shaft]), np.concatenate([design[keep], shaft_design]))
    return Layer([Piece(surface, _leather(colour, boots, sporty), 1.2)], below(top), below(top - 0.005))


def _squarish(wave: Floats) -> Floats:
    return np.sign(wave) * np.abs(wave).round(9) ** 0.8


def _leather(colour: Floats, boots: bool, sporty: bool) -> Paint:
    def paint(points: Floats) -> Floats:
        x, y, z = points.T
        tongue = ramp(y, -0.14, -0.135) * ramp(y, -0.03, -0.04) * ramp(z, 0.035, 0.04) * (not boots)
        seams = line(y + 0.155, 0.002) + line(np.hypot(y - 0.06, z) - 0.06, 0.002)
        seams = seams + line(np.abs(x) - 0.02, 0.002) * tongue + line(z - BOOT_TOP + 0.044, 0.005)
        colours = shaded(colour, 1 - 0.25 * seams + 0.1 * ramp(y, -0.12, -0.2) * ramp(z, 0.02, 0.035))
        laces = tongue * ramp(np.abs(x), 0.017, 0.014) * ramp(np.sin(380 * (y - z)), 0.0, 0.5)
        colours = mix(colours, rgb("white") if sporty else colour * 0.5, laces)
        return mix(colours, rgb("#e4e0d6" if sporty else "#2a211c"), ramp(z, 0.0052, 0.0036))

    return paint
