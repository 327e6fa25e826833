"""A row of the table to a figure: the trunk, neck and tail here, and then everything that they carry."""

import numpy as np

from ...core.arrays import Floats
from .figure import Figure, Frame, Row, Z, pitched, resample, spline, tube
from .growths import grow
from .head import add_head
from .limbs import add_arms, add_legs
from .wings import add_wings

_LATE = {"cut": 1, "hang": 2, "mark": 3}  # nothing may fill the mouth once it is cut


def shape(row: Row) -> Figure:
    figure = Figure()
    trunk = _trunk(figure, row)
    tail, neck = _tail(figure, row, trunk[0]), _neck(figure, row, trunk[-1])
    stations = np.r_[
        np.linspace(-1, 0, len(tail))[:-1], np.linspace(0, 1, len(trunk)), np.linspace(1, 2, len(neck))[1:]
    ]
    figure.midline = np.c_[stations, np.vstack([tail[:0:-1], trunk, neck[1:]])]
    add_legs(figure, row)
    add_arms(figure, row)
    add_head(figure, row, neck[-1, :3])
    add_wings(figure, row)
    _places_for_gear(figure, row)
    grow(figure, row)
    _backbone(figure, row, trunk, neck)
    figure.forms.sort(key=lambda form: _LATE.get(form.mode, 0))
    return figure


def _trunk(figure: Figure, row: Row) -> Floats:
    height, pitch, wide, arch = row["trunk"]
    girth = np.array(row["girth"])
    forward = np.linspace(0, 1, len(girth))
    hang = girth - np.interp(forward, (0, 1), girth[[0, -1]])  # the belly takes most of any change in girth
    rise = arch * 4 * forward * (1 - forward) - row["sag"] * hang
    knots = np.c_[height * Z + np.c_[0 * forward, forward, rise] @ pitched(pitch), girth]
    figure.add(tube(knots, wide, boxy=row["boxy"], steps=5), "body")
    middle = resample(spline(knots), 0.5)
    half_length = 0.5 + (girth[0] + girth[-1]) / 2
    figure.frames["body"] = Frame(middle[:3], pitched(pitch), middle[3], (wide, half_length / middle[3], 1))
    return spline(knots)


def _arc(start: Floats, length: float, angles: Floats) -> Floats:
    """Points in the mirror plane, each link heading at its angle above straight ahead."""
    links = np.c_[0 * angles, np.cos(np.radians(angles)), np.sin(np.radians(angles))] * length / len(angles)
    return start + np.vstack([np.zeros(3), np.cumsum(links, axis=0)])


def _neck(figure: Figure, row: Row, chest: Floats) -> Floats:
    length, angle, base, top, bend = row["neck"]
    along = np.linspace(0, 1, 9)
    points = _arc(chest[:3], length, angle + bend * np.cos(np.linspace(1, row["neck_waves"] + 1, 8) * np.pi))
    knots = np.c_[points, top + (base - top) * (1 - along) ** row["neck_taper"]]
    every = 1 if length > 3 * top else 4
    blend = 0.8 * max(chest[3] - base, 0) * row["smooth"]
    figure.add(tube(knots[::every], row["neck_width"], boxy=row["boxy"], steps=1), "neck", blend)
    return knots


def _tail(figure: Figure, row: Row, rump: Floats) -> Floats:
    """It leaves the rump high up when thin, and continues the trunk when thick."""
    length, angle, curl, wide = row["tail"]
    if not length:
        return rump[None]
    girth = np.array(row["tail_girth"])
    slack = max(rump[3] - girth[0], 0)
    pitch = row["trunk"][1]
    root = rump[:3] + slack * pitched(180 - row["tail_set"] + pitch)[1]
    links = max(12, 2 * len(girth) - 2)
    points = _arc(root, length, 180 - angle - curl * np.linspace(0, 1, links))
    radii = resample(spline(girth[:, None]), np.linspace(0, 1, links + 1))[:, 0]
    points[:, 2] = np.maximum(points[:, 2], 0.85 * radii)
    knots = np.c_[points, radii]
    blend = min(0.6 * slack, 1.5 * girth[0]) * row["smooth"]
    figure.add(tube(knots, wide, boxy=row["boxy"], steps=1), "tail", blend)
    figure.chains["Tail"] = points
    course = points[-1] - root
    figure.frames["tail"] = Frame(root, pitched(np.degrees(np.arctan2(-course[2], -course[1]))), length)
    return knots


def _places_for_gear(figure: Figure, row: Row) -> None:
    """The throat is a ring just clear of the skull, and the gullet is the skin at the front of it."""
    head = figure.frames["head"]
    throat = figure.station(2 - min(max(1.02 * head.size / row["neck"][0], 0.3), 0.8))
    gullet = figure.surface(throat.origin, -throat.axes[2], 3 * throat.size)
    figure.frames["throat"] = Frame(throat.origin, throat.axes, throat.size)
    figure.frames["gullet"] = Frame(gullet, throat.axes, throat.size)
    upright = pitched(0.3 * row["head"][1] + 6)
    figure.frames["crown"] = Frame(head.origin + 0.9 * head.size * upright[2], upright, head.size)


def _backbone(figure: Figure, row: Row, trunk: Floats, neck: Floats) -> None:
    """A backbone runs above the middle of a trunk that stands on legs."""
    upwards = pitched(row["trunk"][1])[2]
    lift = row["backbone"]
    spine = trunk[:, :3] + lift * np.outer(trunk[:, 3], upwards)
    if (
        "Tail" in figure.chains
        and np.linalg.norm(figure.chains["Tail"][0] - trunk[0, :3]) < 0.4 * trunk[0, 3]
    ):
        figure.chains["Tail"] = resample(figure.chains["Tail"], np.linspace(row["tail_start"], 1, 13))
    skull = figure.chains["Head"][0]
    share = np.linspace(0, 1, len(neck))[:, None]
    figure.chains["Spine"] = spine
    figure.chains["Neck"] = (
        neck[:, :3] + (1 - share) * (spine[-1] - neck[0, :3]) + share * (skull - neck[-1, :3])
    )
