"""Cloth that hangs round a pair of legs: skirts, robes and long coats."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Bools, Floats, Ints, ramp, unit
from ..core.skeleton import SIDES, Skeleton, opposite
from .fabric import Net
from .territory import Territory, bones_of

# Shares of the hip joint's height.
CROTCH_DROP = 0.08
SHORTEST_SKIRT = 0.16
BAND = 0.2  # cloth this far along the surface from the middle is part of the skirt
BRIDGE_CLEARANCE = 0.07  # ahead of the legs or behind them; nearer, thighs merely overlap
LEG_ROOM = 0.15  # cloth this near a leg must keep up with it


@dataclass(frozen=True)
class Skirt:
    cloth: Floats  # [V] from 0 on the legs themselves to 1 on the skirt
    nearest: Ints  # [V] the leg bone beside the skirt, whichever way its pleats face; -1 elsewhere
    hem: Bools  # [V] cloth that hangs among the feet
    lag: Floats  # [V] the share of its leg weight that a vertex can leave to the pelvis
    leftness: Floats  # [V] from 0 at the right leg to 1 at the left
    long: bool  # it reaches well below the knees, and follows the shins


def find_skirt(net: Net, territory: Territory, skeleton: Skeleton) -> Skirt | None:
    """Look for faces that run from one leg to the other."""
    needed = {side + bone for side in SIDES for bone in ("UpLeg", "Leg", "Foot")}
    if len(skeleton.legs) != 2 or not needed <= set(skeleton.names):
        return None
    if unit(skeleton.head("Head") - skeleton.head("Hips"))[2] < 0.85:  # between a bird's legs is its belly
        return None
    x, y, z = net.points.T
    left, right = (_leg_axis(skeleton, side, z) for side in SIDES)
    middle = (left + right) / 2
    # The blend runs from leg to leg, and wider where a flare leaves room.
    blend_width = np.maximum(left[:, 0] - right[:, 0], 1.1 * np.abs(y - middle[:, 1]) + 1e-6)
    leftness = ramp(0.5 + (x - middle[:, 0]) / blend_width)
    axis = np.where(leftness[:, None] > 0.5, left, right)
    hip_height = skeleton.head("LeftUpLeg")[2]
    drop = np.maximum(1 - z / hip_height, 0)
    distance = np.linalg.norm(net.points - axis, axis=1) / hip_height

    on_left, on_right = (_in_leg(skeleton, side)[territory.owner][net.faces].any(1) for side in SIDES)
    bridge = np.unique(net.faces[on_left & on_right])
    bridge = bridge[np.abs(y - axis[:, 1])[bridge] > BRIDGE_CLEARANCE * hip_height]
    bridge = bridge[z[bridge] > 1.3 * skeleton.head("LeftFoot")[2]]  # shoes may overlap too
    if drop[bridge].max(initial=0) < SHORTEST_SKIRT:
        return None

    # Other layers, such as the open front of a coat, must move as the skirt beneath them does.
    above_hem = ramp((drop[bridge].max() - drop) / 0.05 + 2) * (z < hip_height + 0.1)
    worn = bones_of(skeleton, "Spine", "Leg")[territory.owner]  # and not a hand, a sword or a tail
    slack = np.maximum(distance - LEG_ROOM, 0) * above_hem * worn
    band = net.around(bridge, hip_height * np.clip(2 * (drop[bridge] - CROTCH_DROP), 0, BAND))
    # Giving up this much, cloth just meets a thigh that is raised level, and does not stand up above it.
    lag = slack / (drop + distance + 1e-9)
    # Pelvis, thighs and shins would be five bones, so a skirt uses either the first or the last.
    knee_drop = 1 - skeleton.head("LeftLeg")[2] / hip_height
    long = bool(drop[bridge].max() > knee_drop + 0.1)
    if long:
        lag *= ramp((0.9 * knee_drop - drop) / (0.6 * knee_drop))
    low = bridge[drop[bridge] > 0.7]
    hem = net.around(low, np.full(len(low), 0.8 * hip_height)) & (drop > 0.7)
    cloth = np.maximum(band | hem, ramp(slack / 0.04)) * worn
    legs = np.array(skeleton.chain("LeftLeg") + skeleton.chain("RightLeg"))
    nearest = np.where((cloth > 0.5) & (drop > CROTCH_DROP), legs[territory.distances[:, legs].argmin(1)], -1)
    return Skirt(cloth, nearest, hem, lag, leftness, long)


def drape(weights: Floats, skeleton: Skeleton, skirt: Skirt) -> Floats:
    """Share the skirt evenly between the legs, and let its flare lag behind them."""
    weights = np.where(
        skirt.nearest[:, None] < 0, weights, np.eye(weights.shape[1], dtype=np.float32)[skirt.nearest]
    )
    for side in SIDES:
        handed_up = [(bone, skirt.hem.astype(float)) for bone in reversed(skeleton.below(side + "Foot"))]
        for bone, share in [*handed_up, (skeleton.index(side + "Leg"), skirt.cloth * (not skirt.long))]:
            given = share * weights[:, bone]
            weights[:, skeleton.parents[bone]] += given
            weights[:, bone] -= given
    draped = weights.copy()
    pelvis = skeleton.parents[skeleton.index("LeftUpLeg")]
    for left in skeleton.chain("LeftLeg")[:2]:
        right = skeleton.index(opposite(skeleton.names[left]))
        both = weights[:, left] + weights[:, right]
        for bone, share in ((left, skirt.leftness), (right, 1 - skirt.leftness)):
            draped[:, bone] += skirt.cloth * (share * both - weights[:, bone])
            draped[:, bone] *= 1 - skirt.lag
        draped[:, pelvis] += both * skirt.lag
    return draped


def _in_leg(skeleton: Skeleton, side: str) -> Bools:
    return np.isin(np.arange(len(skeleton.names)), skeleton.below(side + "UpLeg"))


def _leg_axis(skeleton: Skeleton, side: str, heights: Floats) -> Floats:
    """[V, 3] the point on the line from hip to ankle at each height."""
    hip, ankle = skeleton.head(side + "UpLeg"), skeleton.head(side + "Foot")
    return hip + ((heights - hip[2]) / min(ankle[2] - hip[2], -1e-6))[:, None] * (ankle - hip)
