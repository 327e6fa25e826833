"""Legs and arms: joints from a posture in the table, flesh around them, and a foot or a hand."""

from itertools import pairwise

import numpy as np

from ...core.arrays import Floats, unit
from .figure import Figure, Frame, Row, X, Y, Z, bearing, cross, pitched, square_to, tube
from .growths import attach
from .tables import PARTS, POSTURES

_LEG_CHAINS = {
    1: ["LeftLeg"],
    2: ["LeftFrontLeg", "LeftLeg"],
    3: ["LeftFrontLeg", "LeftMidLeg", "LeftLeg"],
    4: ["LeftFrontLeg", "LeftMidLeg", "LeftMid2Leg", "LeftLeg"],
}


def add_legs(figure: Figure, row: Row) -> None:
    legs = POSTURES[row["posture"]]
    for name, leg in zip(_LEG_CHAINS.get(len(legs), ()), legs, strict=True):
        hind = name == "LeftLeg"
        radii = np.array(row["hind"] if hind and row["hind"] else row["legs"])
        foot = row["hind_foot"] if hind and row["hind_foot"] else row["foot"]
        place = figure.station(leg["at"])
        half_width = place.size * row["trunk"][2]
        out = max(leg.get("out", 0.62) * half_width * row["straddle"], 1.2 * radii[1], 1.45 * radii[4])
        socket = place.origin + out * X - leg.get("down", 0.12) * place.size * Z
        socket[2] = max(socket[2], 2 * radii[4])
        offsets = np.array(leg["joints"], float)
        reach = row["reach"] * (1 if "turn" in leg else socket[2])
        offsets[:, :2] *= reach
        offsets[:, 2] *= socket[2]
        heading = bearing(leg.get("turn", 0), 0)
        axes = np.array([cross(heading, Z), heading, Z])
        joints = np.vstack([socket, socket * (1, 1, 0) + offsets @ axes])
        joints[-1, 2] = max(PARTS[foot]["ball"] * radii[4], joints[-1, 2])
        joints[2, 2] = max(joints[2, 2], 1.05 * radii[2])
        toes = bearing(leg.get("turn", 0) + leg.get("toes", 0), 0)
        sole = Frame(joints[-1] * (1, 1, 0), np.array([cross(toes, Z), toes, Z]), radii[4])
        _flesh(figure, row, joints, radii, "leg", leg.get("flat", 0.68))
        attach(figure, PARTS[foot], row, sole)
        figure.chains[name] = np.vstack([joints, sole.at((0, PARTS[foot]["toe"], 0.3))])


def add_arms(figure: Figure, row: Row) -> None:
    if not row["arms"]:
        return
    length, *radii = row["arms"]
    arm = POSTURES[row["arm_posture"]][0]
    place = figure.station(arm["at"])
    socket = place.origin + place.size * np.array(arm["socket"]) * (row["trunk"][2], 1, 1)
    raised = pitched(row["arm_lift"])[[1, 0, 2]][:, [1, 0, 2]]
    joints = socket + np.vstack([np.zeros(3), arm["joints"]]) @ raised * length
    forward = unit(np.array(arm["hand"], float) @ raised)
    back = square_to(forward, np.array(arm["back"], float) @ raised)
    hand = Frame(joints[-1], np.array([cross(forward, back), forward, back]), radii[3])
    _flesh(figure, row, joints, np.array(radii), "arm", 1)
    attach(figure, PARTS[row["hand"]], row, hand)
    collar = place.origin + (socket - place.origin) * (0.25, 0.8, 1)
    figure.chains["LeftArm"] = np.vstack([collar, joints, hand.at((0, PARTS[row["hand"]]["toe"], 0))])


def _flesh(figure: Figure, row: Row, joints: Floats, radii: Floats, skin: str, flat: float) -> None:
    knots, boxy = np.c_[joints, radii[: len(joints)]], row["boxy"]
    if row["jointed"]:
        figure.add(tube(knots * (1, 1, 1, 0.62), steps=1), "joint")
        for start, end in pairwise(knots):
            swell = start + np.outer((0.12, 0.4, 0.88), end - start)
            swell[:, 3] *= (0.9, 1.12, 0.95)
            figure.add(Frame(start[:3], np.eye(3), start[3]).ball((0, 0, 0), 0.88), "joint")
            figure.add(tube(swell, boxy=boxy, steps=1), skin)
        return
    socket, knee, hock = knots[:3]
    inset = (socket + knee) / 2
    inset[3] = 0.56 * socket[3] + 0.44 * knee[3]
    wide = max(flat, 0.9 * knee[3] / socket[3])
    figure.add(
        tube([socket, inset, knee], wide, boxy=boxy, steps=2), "thigh", 0.5 * socket[3] * row["smooth"]
    )
    calf, slim = knee + (hock - knee) * 0.3, knee + (hock - knee) * 0.8
    calf[3], slim[3] = 0.72 * knee[3] + 0.24 * hock[3], 0.98 * hock[3] + 0.04 * knee[3]
    lower = [knee * (1, 1, 1, 0.94), calf, slim, hock * (1, 1, 1, row["knobbly"])]
    if len(knots) > 3:
        shank = hock + (knots[3] - hock) * 0.3
        shank[3] = knots[3, 3]
        lower += [shank, knots[3]]
    side = X if abs(unit(hock[:3] - knee[:3])[0]) < 0.7 else Y
    figure.add(tube(lower, 0.9, boxy=boxy, steps=1, side=side), skin, 0.25 * knee[3] * row["smooth"])
