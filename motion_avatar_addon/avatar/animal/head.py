"""The skull, the muzzle or beak, a mouth that can open, eyes and ears. Lengths are in skull radii."""

import numpy as np

from ...core.arrays import Floats, unit
from .figure import Eye, Figure, Frame, Row, Z, bearing, cross, pitched, resample, spline, square_to, tube
from .solids import Cone, Plate, Slit

_MUZZLE_ROOT = 0.4
_LEAST_BITE = 0.45  # from the chin to the back of the mouth


def add_head(figure: Figure, row: Row, centre: Floats) -> None:
    radius, pitch, wide, long = row["head"]
    head = Frame(centre, pitched(pitch), radius)
    figure.frames["head"] = Frame(centre, head.axes, radius, (wide, 1, 1))
    blend = 0.6 * radius * row["smooth"] * min(1, abs(1 - row["neck"][3] / radius) * 3)
    figure.add(head.ball((0, 0, 0), (wide, long, row["skull_height"]), row["boxy"]), "head", blend)
    _muzzle(figure, row, head)
    if row["eye"][0]:
        _eyes(figure, row, head)
    if row["ear"][0]:
        _ears(figure, row, head)


def _muzzle(figure: Figure, row: Row, head: Frame) -> None:
    length, base, tip, drop, wide, droop = row["muzzle"]
    thickness, gape, corner, lip = row["jaw"]
    along = np.linspace(0, 1, 4)
    forward = _MUZZLE_ROOT + (length - _MUZZLE_ROOT) * along
    root_height = -0.6 * (1 - base) * row["stop"]
    height = root_height + (-drop - root_height) * along - droop * along**2
    radii = tip + (base - tip) * (1 - along) ** row["muzzle_taper"]
    upper = np.c_[0 * along, forward, height, radii]
    boxy, blend = max(row["boxy"], row["muzzle_boxy"]), row["muzzle_blend"] * head.size * row["smooth"]
    figure.add(head.tube(upper, wide, boxy=boxy), "muzzle", blend)

    lips, chin = height - lip * radii, forward - along * tip * row["overbite"]
    jaw_radii = (
        radii * np.interp(along, (0, 1), (0.8 * base, tip * thickness)) / (base + (tip - base) * along)
    )
    start = min(corner * length, chin[-1] + jaw_radii[-1] - _LEAST_BITE)
    opening = np.tan(np.radians(gape)) * np.maximum(forward - start, 0)
    lower = np.c_[0 * along, chin, lips - opening - jaw_radii * (0.6 * along - 0.25), jaw_radii]
    figure.add(head.tube(lower, wide, boxy=boxy), "jaw", 0.4 * blend)
    _mouth(figure, row, head, spline(np.c_[forward, lips]), start)
    if row["teeth"][0]:
        _teeth(figure, row, head, np.c_[forward, lips, radii * wide * (1 - lip**2) ** 0.5, opening], start)

    figure.frames["nose"] = Frame(head.at(upper[-1, :3]), head.axes, tip * head.size, (wide, 1, 1))
    figure.frames["chin"] = Frame(head.at(lower[-1, :3]), head.axes, head.size)
    figure.chains["Head"] = head.at([(0, -0.35, -0.1), (0, length + 0.8 * tip, height[-1])])
    hinge = (0, max(start - 0.35, 0.05), lips[0] - 0.08)
    figure.chains["Jaw"] = head.at([hinge, lower[-1, :3] + jaw_radii[-1] * np.array([0, 0.6, -0.4])])


def _mouth(figure: Figure, row: Row, head: Frame, lips: Floats, start: float) -> None:
    """A slit under the line of the upper lip, given as forward and up, which opens from `start` on."""
    length, base, tip, _, wide, _ = row["muzzle"]
    places = np.linspace(start, length + 1.3 * tip, 12)
    smile = row["smile"] * np.clip(1 - (places - start) / 0.45, 0, 1) ** 2
    gap = np.tan(np.radians(row["jaw"][1])) * (places - start) / 2
    line = np.c_[places, np.interp(places, *lips.T) + smile - gap, gap]
    reach = 1.1 * row["mouth_width"] * max(0 if row["beak"] else row["head"][2], wide * base, wide * tip)
    slit = Slit(head.origin, head.axes, line * head.size, reach * head.size, row["grin"] / head.size)
    figure.add([slit], "mouth", 0.05 * head.size, "cut")


def _teeth(figure: Figure, row: Row, head: Frame, gum: Floats, start: float) -> None:
    """Teeth hang from the upper jaw and stop short of the lower one. `gum` is forward, up, out and gap."""
    count, size = row["teeth"]
    places = np.linspace(gum[-1, 0], start + 0.4 * (gum[-1, 0] - start), count)
    spots = [(0.8 * out, forward, up, gap) for forward, up, out, gap in resample(gum, places, gum[:, 0])]
    out, forward, up, gap = spots[0]
    spots += [(out * np.cos(turn), forward + out * np.sin(turn), up, gap) for turn in (0.6, 1.25)]
    teeth: list[Cone] = []
    for out, forward, up, gap in spots:
        teeth += head.tube([(out, forward, up + size, size), (out, forward, up - 0.5 * gap, 0.2 * size)])
    figure.add(teeth, "tooth", mode="hang")


def _eyes(figure: Figure, row: Row, head: Frame) -> None:
    size, azimuth, elevation, bulge = row["eye"]
    radius = size * head.size
    outwards = bearing(azimuth, elevation) @ head.axes
    spot = figure.surface(head.origin, outwards, 3 * head.size)
    gaze = unit(bearing(azimuth * 0.92, elevation * 0.5) @ head.axes)
    if stalk := row["eye_stalk"] * head.size:
        top = spot + stalk * unit(Z + 0.3 * outwards)
        figure.add(
            tube([(*spot - radius * outwards, 0.6 * radius), (*top, 0.5 * radius)]), "head", 0.4 * radius
        )
        spot = top
    ball = radius * (1.45 - 0.35 * bulge)
    centre = spot - gaze * ball * (0.8 - 0.75 * bulge)
    figure.add(Frame(centre, head.axes, ball).ball((0, 0, 0), 1), "head", 0.35 * radius)
    upwards = square_to(gaze, unit(head.axes[2] + Z))
    figure.eyes.append(Eye(centre + gaze * ball, np.array([cross(gaze, upwards), upwards, gaze]), radius))
    figure.frames["eye"] = Frame(
        centre + gaze * ball, np.array([cross(gaze, upwards), gaze, upwards]), radius
    )


def _ears(figure: Figure, row: Row, head: Frame) -> None:
    """A cupped leaf, from round (point 0) to a triangle (point 1)."""
    length, width, point, lean, sweep, turn = row["ear"]
    root = figure.surface(head.origin, bearing(*row["ear_set"]) @ head.axes, 2 * head.size)
    lengthways = bearing(90 + sweep, 90 - lean) @ head.axes
    facing = square_to(lengthways, bearing(turn, 0) @ head.axes)
    along = np.array([0, 0.16, 0.32, 0.48, 0.62, 0.75, 0.86, 0.94, 0.985, 1])
    oval = np.sqrt(np.maximum(1 - (along / 0.55 - 0.45 / 0.55) ** 2, 0))
    triangle = np.minimum(1.25 * (1 - along) ** 0.82, 1)
    half = np.c_[(oval + point * (triangle - oval)) * width, along * (length + 0.25)] * head.size
    outline = np.vstack([half, half[-2::-1] * (-1, 1)])
    axes = np.array([cross(lengthways, facing), lengthways, facing])
    curl, thickness = row["ear_cup"] / (width * head.size), 0.1 * head.size
    origin = root - head.size * (0.25 * lengthways + 0.3 * row["ear_cup"] * width * facing)
    figure.add([Plate(origin, axes, outline, thickness, curl)], "ear", 0.14 * head.size * row["smooth"])
    lining = outline * (0.6, 0.6) + (0, 0.2 * half[-1, 1])
    figure.add(
        [Plate(origin + thickness * 1.1 * facing, axes, lining, thickness, curl)],
        "lining",
        0.5 * thickness,
        "stain",
    )
    figure.frames["ear"] = Frame(origin + half[-1, 1] * lengthways, axes[[0, 2, 1]], head.size)
