"""The skin with its painted face, the eyes, and gloves."""

import numpy as np

from ...core.arrays import Floats, ramp
from ..paint import Paint, blob, line, mix, noise, plain, rgb, shaded
from .atlas import Piece
from .body import Body
from .hair import beard_region, scalp_region
from .outfit import Person
from .patterns import WRIST, along_arm, outside, sleeve
from .surface import loft

_LASHES = rgb("#1f1512")


def skin(body: Body, person: Person) -> list[Piece]:
    surface = body.surface("skin", _tint(body, person))
    if "gloves" in person.worn:
        surface = surface.cut(sleeve(WRIST - 0.02))
    _, y, z = surface.design[surface.faces].mean(1).T
    head = (z > 1.41) & (surface.uvs[:, 0, 1] > 0.15)  # the inside of the mouth lies lower in the UVs
    face = head & (y < -0.1) & (z < 1.625)
    return [
        Piece(surface.select(~head), plain(person.skin), 0.6),
        Piece(surface.select(head & ~face), _face(person), 1.3),
        Piece(surface.select(face), _face(person), 3.6),
    ]


def _tint(body: Body, person: Person) -> Floats:
    """Per vertex: lips, nails, the flush of cheeks, nose and ears, and shade in the creases."""
    design, masks = body.arrays["design"], body.arrays
    female = person.physique.sex == "female"
    made_up = female and person.physique.age not in ("child", "teen")
    flush = (0.75 if female else 0.45) * blob(design, (0.043, -0.13, 1.513), (0.02, 0.04, 0.016))
    flush += 0.45 * blob(design, (0, -0.168, 1.512), (0.014, 0.016, 0.012)) + 0.5 * masks["mask.ears"]
    flush += 0.4 * ramp(along_arm(design), WRIST + 0.04, WRIST + 0.15) * (design[:, 0] > 0.4)
    tint = mix(np.ones(3), np.array([1.0, 0.84, 0.83]), flush)
    tint = mix(tint, np.array([0.9, 0.56, 0.6] if made_up else [0.91, 0.71, 0.72]), masks["mask.lips"])
    tint = mix(tint, np.array([1.05, 1.0, 1.02]), masks["mask.fingernails"])
    socket = blob(design, (0.031, -0.138, 1.55), (0.019, 0.02, 0.009))
    tint = mix(tint, np.array([0.76, 0.68, 0.69]), (0.8 if made_up else 0.55) * socket)
    nostril = blob(design, (0.0085, -0.152, 1.5065), (0.005, 0.006, 0.0035))
    mouth = blob(design, (0.0, -0.143, 1.478), (0.022, 0.013, 0.002))
    return mix(tint, np.array([0.4, 0.22, 0.22]), np.clip(0.9 * nostril + 1.3 * mouth, 0, 1))


def _face(person: Person) -> Paint:
    female = person.physique.sex == "female"
    grown = person.physique.age not in ("child", "teen")

    def paint(points: Floats) -> Floats:
        x, y, z = points.T
        colours = np.repeat(person.skin[:, None], len(points), axis=1).T
        if person.hair.beard or (grown and not female):
            stubble = ramp(beard_region(points), -0.004, 0.004 if person.hair.beard else 0.016)
            colours = mix(
                colours, person.hair.beard_colour * 0.8, stubble * (0.9 if person.hair.beard else 0.1)
            )
        if person.hair.style != "bald":
            roots = scalp_region(points, person.hair.style) + 0.0012 * noise(900 * (x + y))
            colours = mix(colours, person.hair.colour * 0.72, ramp(roots, -0.004, 0.002))
        front = np.flatnonzero((y < -0.105) & (z > 1.46) & (z < 1.62))
        colours[front] = _features(points[front], colours[front], person)
        return colours

    return paint


def _features(points: Floats, colours: Floats, person: Person) -> Floats:
    x, _, z = points.T
    female = person.physique.sex == "female"
    across = (x - 0.0305) / 0.0135  # -1 at the eye's inner corner, 1 at its outer
    upper_lid = 1.5445 + 0.0048 * (1 - across**2).clip(0) ** 0.8 + 0.0008 * across
    lower_lid = 1.5445 - 0.004 * (1 - across**2).clip(0) + 0.0008 * across
    within = ramp(across, -1.1, -0.8) * ramp(across, 1.3 if female else 1.12, 0.95)
    light = 1.0 - 0.16 * line(z - upper_lid - 0.0042, 0.0012) * within
    if person.physique.age == "old":
        light = light * (1 - _wrinkles(x, z))
    colours = shaded(colours, light)
    colours = mix(colours, _LASHES, 0.4 * line(z - lower_lid, 0.0011) * within)
    colours = mix(colours, _LASHES, 0.92 * line(z - upper_lid, 0.0023 if female else 0.0016) * within)

    along = (x - 0.01) / 0.045
    middle = 1.5655 + (0.0042 if female else 0.003) * np.sin(np.pi * along.clip(0, 1) ** 1.1 * 1.2)
    thickness = (0.0021 if female else 0.0031) * (1.1 - 0.85 * along.clip(0, 1) ** 2.5)
    hairs = noise(1100 * (x - 1.2 * along * (z - middle)))
    brow = ramp(np.abs(z - middle) + 0.0003 * hairs, thickness + 0.0007, thickness - 0.0007)
    ends = ramp(along, -0.06, 0.12) * ramp(along, 1.05, 0.9)
    return mix(
        colours,
        person.hair.colour * min(0.72, 0.48 / person.hair.colour.max()),
        (0.88 + 0.1 * hairs) * brow * ends,
    )


def _wrinkles(x: Floats, z: Floats) -> Floats:
    forehead = ramp(np.sin(620 * (z + 2.2 * x * x) + np.sin(90 * x)), 0.6, 1) * line(z - 1.59, 0.02)
    bags = line(np.hypot(0.7 * (x - 0.031), z - 1.547) - 0.014, 0.0014) * ramp(z, 1.543, 1.537)
    crows_feet = ramp(np.sin(11 * np.arctan2(z - 1.545, x - 0.04)), 0.5, 1) * line(x - 0.052, 0.006)
    smile = line(x - 0.036 + 16 * (z - 1.478) ** 2, 0.002) * line(z - 1.489, 0.026)
    return 0.09 * (forehead * ramp(x, 0.055, 0.03) + bags + crows_feet * line(z - 1.545, 0.01)) + 0.12 * smile


def eye(body: Body, iris: Floats) -> Piece:
    helper = body.surface("eye").vertices
    centre, radii = (helper.max(0) + helper.min(0)) / 2, np.ptp(helper, axis=0) / 2
    polar, turn = np.meshgrid(np.linspace(0, 1.75, 8), np.linspace(0, 2 * np.pi, 15), indexing="ij")
    ball = np.stack([np.sin(polar) * np.cos(turn), -np.cos(polar), np.sin(polar) * np.sin(turn)], axis=-1)

    def paint(points: Floats) -> Floats:
        x, _, z = points.T
        radius = np.hypot(x, z - 0.03)
        fibres = 1.05 - 0.55 * ramp(radius, 0.32, 0.44) - 0.9 * z + 0.12 * noise(9 * np.arctan2(z, x))
        colours = mix(shaded(iris, fibres), rgb("#efe9e2"), ramp(radius, 0.42, 0.46))
        colours = mix(colours, rgb("#0c0a0a"), ramp(radius, 0.2, 0.17))
        colours = shaded(colours, 1 - 0.35 * ramp(z, 0.1, 0.4) - 0.2 * ramp(np.abs(x), 0.5, 0.95))
        return mix(colours, np.ones(3), 0.9 * ramp(np.hypot(x, z - 0.17), 0.075, 0.04))

    return Piece(loft(centre + radii * ball, ball), paint, 5.0)


def gloves(body: Body, colour: Floats) -> Piece:
    hand = body.skin.cut(outside(sleeve(WRIST - 0.04))).relaxed(3)
    cuff = ramp(along_arm(hand.design), WRIST + 0.02, WRIST - 0.02)
    return Piece(hand.inflated(0.0014 + 0.003 * cuff).hemmed(body.under_skin), plain(colour), 0.4)
