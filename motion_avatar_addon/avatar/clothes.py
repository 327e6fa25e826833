"""Garments, cut from one loose form that hangs about the body, and put on from the inside out."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Floats
from .atlas import Piece
from .body import Body
from .drape import Drape, around
from .fabric import cloth
from .garment import GARMENTS, Fitting, Garment, Layer
from .outfit import Person
from .paint import noise
from .patterns import WAIST, Region, above, along_arm, arm_side, below, trunk_side
from .shoes import BOOT_TOP
from .surface import Surface, loft, ramp
from .trims import TRIMS, belt

_FIRST_EASE = 0.001
_LAYER_EASE = 0.0055  # room for one garment and its trims


def loose_form(body: Body, tucked_into_boots: bool) -> Surface:
    """MakeHuman's tights, with the anatomy smoothed away and the slack that cloth has."""
    form = body.surface("tights").relaxed(2).relaxed(10, outward=True)
    z, side, along = form.design[:, 2], arm_side(form.design), along_arm(form.design)
    points = form.vertices

    middle = float(body.bone("pelvis")[0, 1]) - 0.015
    top, bottom = body.height_of(np.array([1.36, 0.76]))
    trunk = Drape.upright(points[(side < -0.005) & (z > 0.8)], middle, top, bottom, taper=0.17)
    points = trunk.pushed(points, ramp(z, 1.34, 1.26) * ramp(z, 0.77, 0.86) * ramp(side, 0.0, -0.04))

    leg = Drape(points[(z < 0.74) & (z > 0.11)], body.bone("thigh")[0], body.bone("foot")[0], taper=0.045)
    hem = ramp(z, BOOT_TOP, BOOT_TOP + 0.07) if tucked_into_boots else ramp(z, 0.02, 0.06)
    points = leg.pushed(points, ramp(z, 0.78, 0.66) * hem, ease=0.002)

    arm = Drape(
        points[(side > 0) & (along > 0.08)], body.bone("upperarm")[0], body.bone("hand")[0], taper=0.07
    )
    points = arm.pushed(points, ramp(along, 0.05, 0.13) * ramp(side, 0.0, 0.02))
    return form.moved(points).relaxed(3).relaxed(4, outward=True)


def dress(body: Body, person: Person) -> list[Layer]:
    """The person's garments and belt, innermost first."""
    form = loose_form(body, "boots" in person.worn)
    layers: list[Layer] = []
    ease, over_skirt = _FIRST_EASE, False
    worn = [name for name in GARMENTS if name in person.worn]
    for name in worn:
        garment = GARMENTS[name]
        if over_skirt and not garment.flare:
            garment = replace(garment, hem=WAIST - 0.045)
        if "boots" in person.worn:
            garment = replace(garment, hem=max(garment.hem, BOOT_TOP - 0.04 if not garment.flare else 0))
        marks = garment.marks + person.prints.get(name, ())
        fitting = Fitting(body, _eased(form, garment, ease), replace(garment, marks=marks), person.worn[name])
        layers.append(_sew(fitting, layers))
        ease += _LAYER_EASE
        over_skirt |= garment.flare > 0
        later = worn[worn.index(name) + 1 :]
        closed = garment.flare or not garment.opening
        if "belt" in person.worn and closed and all(_hangs_open(GARMENTS[other]) for other in later):
            layers.append(belt(fitting, person.worn["belt"], WAIST if over_skirt else 0.96))
            ease += _LAYER_EASE / 2
    return layers


def _hangs_open(garment: Garment) -> bool:
    return bool(garment.opening) and not garment.flare


def _eased(form: Surface, garment: Garment, ease: float) -> Surface:
    on_arm = ramp(arm_side(form.design), -0.02, 0.03)
    resting = np.maximum(on_arm, ramp(form.design[:, 2], 1.3, 1.38))
    bell = garment.bell * on_arm * ramp(along_arm(form.design), 0.15, 0.47)
    return form.inflated(ease * (1 - 0.35 * resting) + bell)


def _sew(fitting: Fitting, beneath: list[Layer]) -> Layer:
    garment = fitting.garment
    paint = cloth(fitting.colour, garment.marks, garment.region)
    pieces = [Piece(fitting.panel.hemmed(fitting.body.under_skin), paint)]
    if garment.flare:
        pieces.append(Piece(_skirt(fitting, beneath), paint, 0.8))
    for name in garment.trims:
        pieces += TRIMS[name](fitting)
    return Layer(pieces, garment.region, hidden_beyond=0.07 if garment.flare else 0.02)


def _skirt(fitting: Fitting, beneath: list[Layer]) -> Surface:
    """A bell from the waist to the hem, closed underneath by a lining that the legs pass through."""
    body, garment = fitting.body, fitting.garment
    middle = float(body.bone("pelvis")[0, 1]) - 0.015
    angles = np.linspace(0, np.pi, 33)
    trunk = fitting.form.cut(trunk_side, below(WAIST + 0.03), above(garment.hem))
    waist = around(trunk.crossings(above(WAIST)), middle, angles)
    inner = [p.surface.inflated(0.003).cut(below(0.9)).vertices for layer in beneath for p in layer.pieces]
    hem = float(body.height_of(garment.hem))
    drape = Drape.upright(np.concatenate([trunk.vertices, *inner]), middle, waist[:, 2].max(), hem, taper=0.0)

    start, _, waist_radius = drape.places(waist)
    down = np.linspace(0, 1, 13)[:, None] ** 1.35
    depth = start + (drape.length - start) * down
    flutes = np.cos(16 * angles + 1.8 * np.sin(5 * angles)) * (1 + 0.4 * noise(5 * angles)) * down
    radius = waist_radius + (drape.radius(depth, angles) - waist_radius) * ramp(depth - start, -0.01, 0.06)
    spread = garment.flare * (0.6 + 0.4 * np.cos(angles) ** 2)
    radius = radius + spread * down + garment.flutes * (flutes + down)
    depth = np.vstack([depth, depth[-1] + 0.004, depth[-1] - 0.004, depth[-1] - 0.06, depth[-1] - 0.065])
    radius = np.vstack([radius, radius[-1] - 0.001, radius[-1] - 0.008, radius[-1] * 0.85, radius[-1] * 0])
    grid = drape.points(depth, np.broadcast_to(angles, depth.shape), radius)
    grid[-1] = grid[-1].mean(0)

    design = grid.copy()
    design[..., 2] = WAIST + (garment.hem - WAIST) * (depth - start) / (drape.length - start)
    design[..., 0] = np.minimum(design[..., 0], 0.25) * ramp(design[..., 2], 3, -1.5).clip(0.85)
    shade = np.vstack([1 + 7 * garment.flutes * flutes, np.outer([1, 0.6, 0.35, 0.3], np.ones_like(angles))])
    return loft(grid, design, shade)
