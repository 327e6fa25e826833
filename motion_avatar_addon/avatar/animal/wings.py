"""Spread wings and paired fins, laid out in a plane: x along the span and y forwards, in spans."""

from itertools import pairwise

import numpy as np

from ...core.arrays import Floats
from .figure import Figure, Frame, Row, X, bearing, cross, plate, resample, spline, square_to, tube
from .tables import WINGS


def add_wings(figure: Figure, row: Row) -> None:
    if not row["wings"]:
        return
    design = WINGS[row["wings"]]
    span, chord, lift, sweep, tilt = row["wing"]
    place = figure.station(row["wing_set"][0])
    root = place.at(bearing(90, row["wing_set"][1]) * (row["trunk"][2], 1, 1) * 0.72)
    outwards = bearing(90 + sweep, lift)
    forwards = square_to(outwards, bearing(0, tilt))
    frame = Frame(root, np.array([outwards, forwards, cross(outwards, forwards)]), span, (1, chord, 1))
    figure.frames["wing"] = frame
    bones = _flat(design["bones"])
    figure.chains["LeftWing"] = frame.at(bones)
    if "arm" in design:
        knots = np.c_[frame.at(bones), np.array(design["arm"]) * span]
        arm = tube(knots, design.get("flat", 1), steps=1, side=frame.axes[2])
        figure.add(arm, "wing_arm", 0.06 * span * row["smooth"])
    for outline in design.get("outlines", ()):
        corners = frame.at(spline(_flat(outline)))
        figure.add(plate(corners, design["thickness"] * span), "wing", 2 * design["thickness"] * span)
    if "fingers" in design:
        _membrane(figure, frame, bones, _flat(design["fingers"]))
    for feathers in design.get("feathers", ()):
        _feathers(figure, frame, bones, feathers)


def _flat(points: list[list[float]]) -> Floats:
    return np.c_[points, np.zeros(len(points))]


def _membrane(figure: Figure, frame: Frame, bones: Floats, tips: Floats) -> None:
    """Skin from the arm to the finger tips, slack between them. The last tip is on the flank."""
    wrist = bones[2]
    outline = [bones[0] * 1, (bones[0] + wrist) / 2 * (1, 0.6, 1), wrist, bones[3]]
    for start, end in pairwise([bones[3], *tips]):
        for share in (0.25, 0.5, 0.75, 1):
            point = start + (end - start) * share
            slack = 0.7 * share * (1 - share) * np.linalg.norm(end - start)
            outline.append(point + slack * (wrist * 0.8 - point) / np.linalg.norm(wrist * 0.8 - point))
    figure.add(plate(frame.at(outline), 0.005 * frame.size), "wing", 0.01 * frame.size)
    for tip in tips[:-1]:
        knuckle = (wrist + tip) / 2 + 0.025 * X
        figure.add(frame.tube([(*wrist, 0.02), (*knuckle, 0.015), (*tip, 0.009)]), "wing_arm")
    figure.add(frame.tube([(*wrist, 0.02), (*np.add(wrist, (0.015, 0.09, 0)), 0.004)]), "claw")


def _feathers(figure: Figure, frame: Frame, bones: Floats, row: Row) -> None:
    """One rank of feathers, fanning from straight back at the body to outwards at the hand."""
    along = np.linspace(0, 1, row["count"])
    roots = resample(bones, along * row["reach"])
    for root, (length, angle) in zip(
        roots, resample(np.c_[row["lengths"], row["angles"]], along), strict=True
    ):
        quill = bearing(180 - angle, 0) * length
        points = frame.at([root, root + 0.72 * quill, root + quill])
        radii = np.array([0.85, 1, 0.72]) * row["width"] * frame.size
        vane = tube(np.c_[points, radii], row["thickness"] / row["width"], steps=1, side=frame.axes[2])
        figure.add(vane, row["skin"])
