"""Horns, manes, shells, feet, markings and gear: the pieces of parts.toml, placed on a figure."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats, unit
from .figure import Figure, Frame, Row, plate, spline, tube
from .solids import Cone, Solid
from .tables import PARTS

_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def grow(figure: Figure, row: Row) -> None:
    for entry in row["parts"].split():
        name, _, scale = entry.partition("*")
        attach(figure, PARTS[name], row, scale=float(scale or 1))
    for on, *ball, skin, blur in ([*mark, 0.02][:9] for mark in row["marks"]):
        piece = {"on": on, "balls": [ball], "skin": skin, "blend": blur, "mode": "mark"}
        attach(figure, {"pieces": [piece]}, row)


def attach(figure: Figure, part: Row, row: Row, place: Frame | None = None, scale: float = 1) -> None:
    shared = {key: value for key, value in part.items() if key != "pieces"}
    for own in part["pieces"]:
        piece = shared | own
        frames = [place] if place else _frames(figure, piece, row)
        for frame in frames:
            solids = _solids(piece, frame, scale)
            blend = piece.get("blend", 0) * frame.size
            mode = piece.get("mode", "add")
            thickness = piece["thickness"] * frame.size if mode == "wrap" else 0
            figure.add(solids, piece["skin"], blend, mode, thickness)


def _frames(figure: Figure, piece: Row, row: Row) -> list[Frame]:
    """A named frame, a station on the midline, or [first, last, count] of them."""
    on = piece["on"]
    if isinstance(on, str):
        return [figure.frames[on]] if on in figure.frames else []
    stations = np.linspace(*on) if isinstance(on, list) else np.array([on])
    sizes = piece.get("sizes", [1])
    frames = []
    for share, station in zip(np.linspace(0, 1, len(stations)), stations, strict=True):
        frame = figure.station(station)
        wide = row["tail"][3] if station < 0 else row["neck_width"] if station > 1 else row["trunk"][2]
        if "sizes" in piece:  # it stands on the back, and is measured in the trunk's radius
            size = np.interp(share, np.linspace(0, 1, len(sizes)), sizes) * max(row["girth"])
            frames.append(Frame(frame.at((0, 0, 0.95)), frame.axes, float(size)))
        else:
            frames.append(replace(frame, shape=(wide, 1, 1)))
    return frames


def _solids(piece: Row, frame: Frame, scale: float) -> list[Solid]:
    """`scale` grows a piece about the part's `root`."""
    root = np.array(piece.get("root", (0, 0, 0)), float)
    frame = replace(frame, origin=frame.at(root * (1 - scale)), size=frame.size * scale)
    boxy = piece.get("boxy", 0)
    solids: list[Solid] = []
    for *centre, wide, long, tall in piece.get("balls", ()):
        radii = np.array([wide, long, tall]) * frame.shape
        solids += frame.ball(centre, radii, boxy, piece.get("pitch", 0))
    if tufts := piece.get("tufts"):
        solids += _tufts(frame, np.array(tufts["over"][:3]), np.array(tufts["over"][3:]), tufts)
    for knots in piece.get("tubes", ()):
        solids += frame.tube(knots, piece.get("wide", 1), piece.get("tall", 1), boxy)
    for corners in piece.get("plates", ()):
        outline = spline(corners) if piece.get("round") else corners
        solids += plate(frame.at(outline), piece["thickness"] * frame.size, piece.get("curl", 0) / frame.size)
    return solids


def _tufts(frame: Frame, centre: Floats, radii: Floats, tufts: Row) -> list[Cone]:
    """Locks of hair spread evenly over an ellipsoid, each standing out and then flowing one way."""
    count = np.arange(tufts["count"])
    out = (count + 0.2) / len(count)
    ring, turn = np.sqrt(1 - out**2), count * _GOLDEN_ANGLE
    normals = np.c_[out, ring * np.cos(turn), ring * np.sin(turn)]
    flow = np.array(tufts.get("flow", (0, 0, 0))) @ frame.axes
    cones = []
    for normal in normals[normals @ tufts.get("side", (1, 0, 0)) >= tufts.get("from", 0)]:
        root, radius = frame.at(centre + normal * radii * 0.86), tufts["radius"] * frame.size
        if "length" in tufts:
            outwards, length = normal @ frame.axes, tufts["length"] * frame.size
            middle = root + 0.5 * length * unit(outwards + 0.6 * flow)
            tip = middle + 0.6 * length * unit(outwards + 1.5 * flow)
            knots = np.c_[[root, middle, tip], radius * np.array([0.92, 0.66, 0.1])]
            cones += tube(knots, 0.72, steps=2, side=outwards)
        else:
            cones += Frame(root, frame.axes, radius).ball((0, 0, 0), 1)
    return cones
