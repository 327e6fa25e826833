"""Garments, cut from one loose form that hangs about the body, and put on from the inside out."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ...core.arrays import ramp
from ..paint import noise
from .atlas import Piece
from .body import Body
from .drape import Drape, around
from .fabric import cloth
from .garment import GARMENTS, Fitting, Garment, Layer
from .outfit import Person
from .patterns import WAIST, WRIST, Region, above, along_arm, arm_side, below, neckline, trunk_side, within
from .shoes import BOOT_TOP
from .surface import Surface, loft
from .trims import TRIMS, belt

_OVERLAP = 0.018  # how far what lies beneath reaches in under a hem
_LINING = 0.06  # how far up inside a skirt it is closed
_ANKLE = 0.07
_FIRST_EASE = 0.003
_LAYER_EASE = 0.0055  # room for one garment and its trims


def loose_form(body: Body, *, tucked_into_boots: bool, slim_legs: bool) -> Surface:
    """MakeHuman's tights, with the anatomy smoothed away and the slack that cloth has."""
    form = _clear_of_skin(body, body.surface("tights").cut(above(_ANKLE)).relaxed(2))
    away_from_neck = ramp(neckline()(form.design), 0.0, 0.06)
    form = form.relaxed(14, away_from_neck, outward=True)
    z, side, along = form.design[:, 2], arm_side(form.design), along_arm(form.design)
    points = form.vertices

    middle = float(body.bone("pelvis")[0, 1]) - 0.015
    top, bottom = body.height_of(np.array([1.36, 0.76]))
    trunk = Drape.upright(points[(side < -0.005) & (z > 0.8)], middle, top, bottom, taper=0.17)
    points = trunk.pushed(points, ramp(z, 1.34, 1.26) * ramp(z, 0.765, 0.835) * ramp(side, 0.0, -0.04))

    taper = 0.075 if tucked_into_boots or slim_legs else 0.05
    leg = Drape(points[(z < 0.74) & (z > 0.11)], body.bone("thigh")[0], body.bone("foot")[0], taper)
    hem = ramp(z, BOOT_TOP, BOOT_TOP + 0.12) if tucked_into_boots else 1.0
    points = leg.pushed(points, ramp(z, 0.78, 0.66) * hem)
    points[:, 2] -= 0.014 * ramp(z, 0.2, _ANKLE)  # trousers rest on the shoe

    arm = Drape(
        points[(side > 0) & (along > 0.08)], body.bone("upperarm")[0], body.bone("hand")[0], taper=0.07
    )
    points = arm.pushed(points, ramp(along, 0.05, 0.13) * ramp(side, 0.0, 0.02))
    form = _clear_of_skin(body, form.moved(points).relaxed(3)).relaxed(4, away_from_neck, outward=True)
    return _straight_down_the_middle(form)


def _straight_down_the_middle(form: Surface) -> Surface:
    """Filling hollows spreads the cloth unevenly, which would make ties and plackets bulge."""
    x, y, z = form.design.T
    middle = ramp(x, 0.13, 0.04) * ramp(z, 1.38, 1.33) * ramp(z, 0.8, 0.9)
    even = form.vertices[:, 0] * (middle @ x) / (middle @ form.vertices[:, 0])
    return replace(form, design=np.column_stack([x + middle * (even - x), y, z]))


def _clear_of_skin(body: Body, form: Surface) -> Surface:
    """The tights follow the morphs only roughly, and sink into strong muscles."""
    z = body.skin.design[:, 2]
    skin = body.skin.vertices[(z > 0.1) & (z < 1.42) & (along_arm(body.skin.design) < WRIST)]
    nearest = KDTree(form.vertices).query(skin, k=2)[1]
    heights = ((skin[:, None] - form.vertices[nearest]) * form.normals[nearest]).sum(-1)
    lift = np.zeros(len(form.vertices))
    np.maximum.at(lift, nearest, np.minimum(heights + 0.002, 0.012))
    return form.inflated(np.maximum(form.neighbour_mean @ lift, 0.5 * lift))


def dress(body: Body, person: Person) -> list[Layer]:
    """The person's garments and belt, innermost first."""
    form = loose_form(
        body, tucked_into_boots="boots" in person.worn, slim_legs=person.physique.sex == "female"
    )
    layers: list[Layer] = []
    ease, over_skirt = _FIRST_EASE, False
    worn = [name for name in GARMENTS if name in person.worn]
    tucked_in = [name for name in worn if name == "t-shirt" and "belt" in person.worn]
    worn.sort(key=lambda name: name not in tucked_in)
    for name in worn:
        garment = replace(GARMENTS[name], hem=GARMENTS["shirt"].hem) if name in tucked_in else GARMENTS[name]
        if over_skirt and not garment.flare:
            garment = replace(garment, hem=WAIST - 0.045)
        if "boots" in person.worn and not garment.flare:
            garment = replace(garment, hem=max(garment.hem, BOOT_TOP - 0.02))
        marks = garment.marks + person.prints.get(name, ())
        later = [GARMENTS[other] for other in worn[worn.index(name) + 1 :]]
        collar_lift = _LAYER_EASE * sum("neckband" in other.trims for other in later)
        garment = replace(garment, marks=marks)
        fitting = Fitting(body, _eased(form, garment, ease), garment, person.worn[name], collar_lift)
        layers.append(_sew(fitting, layers))
        ease += _LAYER_EASE
        over_skirt |= garment.flare > 0
        if "belt" in person.worn and not _hangs_open(garment) and all(map(_hangs_open, later)):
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
    deep_inside = [within(garment.region, _OVERLAP)]
    if garment.flare:
        deep_inside.append(above(garment.hem + _LINING + _OVERLAP))
    return Layer(pieces, garment.region, Region(tuple(deep_inside)))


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
    depth = np.vstack(
        [depth, depth[-1] + 0.004, depth[-1] - 0.004, depth[-1] - 0.9 * _LINING, depth[-1] - _LINING]
    )
    radius = np.vstack([radius, radius[-1] - 0.001, radius[-1] - 0.008, radius[-1] * 0.85, radius[-1] * 0])
    grid = drape.points(depth, np.broadcast_to(angles, depth.shape), radius)
    grid[-1] = grid[-1].mean(0)

    design = grid.copy()
    design[..., 2] = WAIST + (garment.hem - WAIST) * (depth - start) / (drape.length - start)
    design[..., 0] = np.minimum(design[..., 0], 0.25) * ramp(design[..., 2], 3, -1.5).clip(0.85)
    shade = np.vstack([1 + 7 * garment.flutes * flutes, np.outer([1, 0.6, 0.35, 0.3], np.ones_like(angles))])
    return loft(grid, design, shade)
