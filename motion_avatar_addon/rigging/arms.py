"""A humanoid's arm joints, traced through the solid from the fingertips inwards."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import UP, Bools, Floats, unit
from ..core.errors import MotionAvatarError
from .volume import Volume

ATTEMPTS = 4  # hat brims, wings and ears may stick out further than a hand
SHORTEST_REACH = 0.2  # of the height, from the mirror plane to the fingertips
SHORT_ARM = 0.36  # of the height: a lowered arm that seems shorter may be lying against the body
FLATTEST_ARM = 2.6
DETOUR = 0.3  # of the reach: what lies further off the way from tip to trunk is a prop
SHOULDER_SHARE = 0.195  # of the span from the mirror plane to the fingertips, with the arm held out
WRIST_SHARE = 0.74  # of the way from shoulder to fingertips
ELBOW_SHARE = 0.515  # of the way from shoulder to wrist


@dataclass(frozen=True)
class Arm:
    """A right arm is kept mirrored, as a left one."""

    shoulder: Floats
    elbow: Floats
    wrist: Floats
    knuckles: Floats
    radius: float  # of the upper arm


@dataclass(frozen=True)
class _Tube:
    """Sections of a limb from its tip to where it meets the trunk."""

    centres: Floats  # [S, 3]
    radii: Floats  # [S]
    reach: float
    bulk: int  # voxels
    flatness: float  # width over thickness


def fit_arms(volume: Volume) -> tuple[Arm, Arm]:
    """The left and the right arm."""
    x, _, z = volume.centres.T
    # Measured from the mirror plane and the ground, nothing on a body is as far away as a hand.
    reach = volume.distance_from(np.flatnonzero((np.abs(x) < volume.size) | ((z < 0.04) & volume.mirrored)))
    left, right = (_find_tube(volume, reach, x * side > 0, side) for side in (1, -1))
    if not (left and right and _alike(left, right)):
        # One hand holds something, so trust only what both sides have.
        shared = _find_tube(volume, reach, (x > 0) & volume.mirrored, 1)
        left, right = (shared, shared) if shared else (left, right)
    if left is None or right is None:
        raise MotionAvatarError(
            "No pair of arms was found; the mesh must be an upright humanoid in a T-pose or an A-pose."
        )
    return _place_joints(volume, left, 1), _place_joints(volume, right, -1)


def _alike(left: _Tube, right: _Tube) -> bool:
    return abs(np.log(left.reach / right.reach)) < 0.08 and abs(np.log(left.bulk / right.bulk)) < 0.2


def _find_tube(volume: Volume, reach: Floats, allowed: Bools, side: int) -> _Tube | None:
    # A blade that points forwards out of the fist is further away than the fingers, but is not the arm.
    ahead = np.abs(volume.centres[:, 1] - np.median(volume.centres[reach == 0, 1]))
    untried = np.where(allowed, reach - 1.2 * np.maximum(ahead - 0.2 * reach, 0), 0)
    flat = None
    for _ in range(ATTEMPTS):
        tip = untried.argmax()
        length = float(reach[tip])
        if untried[tip] < max(SHORTEST_REACH, 0.6 * flat.reach if flat else 0):
            break
        from_tip = np.where(allowed, volume.distance_from(np.array([tip]), 0.85 * length), np.inf)
        on_the_way = from_tip + reach < (1 + DETOUR) * length
        tube = _trace(volume, np.where(on_the_way, from_tip, np.inf), length)
        if tube:
            tube = replace(tube, centres=tube.centres * (side, 1, 1))
            if tube.flatness < FLATTEST_ARM:
                return tube
            flat = flat or tube  # a wing if there is a rounder limb, else a wide sleeve
        untried[np.isfinite(from_tip)] = 0
    return flat


def _trace(volume: Volume, from_tip: Floats, reach: float) -> _Tube | None:
    """Cut the solid at equal distances from a tip. None if the cuts are not those of an arm."""
    step = 1.5 * volume.size
    voxels = np.flatnonzero(from_tip < 0.8 * reach)
    section = (from_tip[voxels] / step).astype(int)
    centres: list[Floats] = []
    radii: list[float] = []
    flatness, bulk = [], 0
    for index in np.unique(section):
        ring = voxels[section == index]
        weights = volume.depth[ring]
        centre = np.average(volume.centres[ring], axis=0, weights=weights)
        spread = np.average(((volume.centres[ring] - centre) ** 2).sum(1), weights=weights)
        radius = float(np.sqrt(2 * spread))
        if index * step > 0.5 * reach and radius > 1.3 * np.median(radii[-4:]) + 0.3 * volume.size:
            break
        centres.append(centre)
        radii.append(radius)
        flatness.append(radius / (weights.max() + volume.size / 2))
        bulk += len(ring) * (index * step < 0.5 * reach)
    slender = len(radii) >= 5 and np.median(radii[len(radii) // 2 :]) < 0.24 * reach
    if not slender or not 0.25 < centres[-1][2] < 0.9:
        return None
    return _Tube(np.array(centres), np.array(radii), reach, bulk, float(np.median(flatness)))


def _place_joints(volume: Volume, tube: _Tube, side: int) -> Arm:
    line = tube.centres.copy()
    line[1:-1] = (line[:-2] + line[1:-1] + line[2:]) / 3
    travelled = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))])

    def at(distance: float) -> Floats:
        return np.array([np.interp(distance, travelled, axis) for axis in line.T])

    # The upper arm's axis runs on into the shoulder. Its few sections are steadied by the whole arm's.
    upper = travelled > min(0.52 * tube.reach, travelled[-3] - 1e-9)
    start, start_distance = line[upper].mean(0), float(travelled[upper].mean())
    own = unit(np.polyfit(travelled[upper], line[upper], 1)[0])
    overall = unit(start - at(0.25 * tube.reach))
    inwards = unit(own + overall * (1, 0, 1))
    radius = float(np.median(tube.radii[upper]))
    shoulder = _shoulder(volume, start, inwards, start_distance, radius, side)
    hanging = shoulder - line[0]
    if unit(hanging)[2] > 0.5 and np.linalg.norm(hanging) < SHORT_ARM:
        shoulder = _climb_flank(volume, shoulder, radius, side)
    length = start_distance + float(np.linalg.norm(shoulder - start))

    expected = (1 - WRIST_SHARE) * length
    narrowness = np.log(tube.radii + volume.size) + 0.5 * ((travelled - expected) / (0.09 * length)) ** 2
    narrowness[travelled < min(0.65 * expected, travelled[-1])] = np.inf  # fingers are narrower still
    likelihood = np.exp(-8 * (narrowness - narrowness.min()))
    wrist_distance = float(np.average(travelled, weights=likelihood))
    elbow_distance = length - ELBOW_SHARE * (length - wrist_distance)
    untraced = np.interp(elbow_distance, [start_distance, length], [0, 1])
    elbow = start + untraced * (shoulder - start) if untraced else at(elbow_distance)
    wrist = at(wrist_distance)
    along_hand = unit(unit(at(0.45 * wrist_distance) - wrist) + 0.5 * unit(wrist - elbow))
    return Arm(shoulder, elbow, wrist, wrist + 0.52 * wrist_distance * along_hand, radius)


def _shoulder(
    volume: Volume, start: Floats, inwards: Floats, from_tip: float, radius: float, side: int
) -> Floats:
    """The point on the arm's axis that stands over the side of the chest."""
    steps = np.linspace(0, 0.8 * from_tip, 80)
    axis = start + steps[:, None] * inwards
    share = axis[:, 0] / (np.abs(axis[:, 0]) + from_tip + steps)
    typical = axis[np.abs(share - SHOULDER_SHARE).argmin()]

    chest = volume.layer(typical[2] - 2.2 * radius)
    places = volume.centres[chest]
    beside = np.abs(places[:, 1] - typical[1]) < radius
    columns = np.unique((np.abs(places[beside, 0]) / volume.size).astype(int))
    half_width = (columns == np.arange(len(columns))).sum() * volume.size
    level = abs(inwards[0]) ** 4  # a lowered arm is itself in the way of that measurement
    wanted = typical[0] + 0.4 * level * np.clip(half_width - typical[0], -0.2 * typical[0], typical[0])
    index = int(np.abs(axis[:, 0] - wanted).argmin())

    # A steep arm's axis leaves through the top of the shoulder before it gets that far in.
    covered = volume.at((axis + np.array([0, 0, 0.8 * radius])) * (side, 1, 1)) >= 0
    if inwards[2] > 0.3 and covered[: index + 1].any():
        index = int(np.flatnonzero(covered[: index + 1])[-1])
    joint = axis[index]

    # Sleeves sag below a lowered arm, so the top of the shoulder has a say in the joint's height.
    rises = np.arange(0, 3 * radius, volume.size / 2)
    outside = volume.at((joint + rises[:, None] * UP) * (side, 1, 1)) < 0
    excess = rises[outside.argmax()] - min(1.1 * radius, 0.075 * (from_tip + steps[index]))
    return joint + UP * max(excess, 0) * np.clip(inwards[2], 0, 0.6)


def _climb_flank(volume: Volume, joint: Floats, radius: float, side: int) -> Floats:
    """An arm that lies against the body seems to end where it first touches. Its shoulder is further up,
    where the outline turns in to the neck."""
    heights = np.arange(joint[2], 0.93, volume.size)
    layers = [volume.centres[volume.layer(height)] for height in heights]
    outline = np.array([(layer[:, 0] * side).max(initial=0) for layer in layers])
    turned = np.flatnonzero(outline < 0.62 * outline[:1])
    if len(turned) == 0 or turned[0] * volume.size < max(2.5 * radius, 0.1):
        return joint
    flank = outline[: turned[0]]
    if (flank > 1.15 * np.minimum.accumulate(flank) + volume.size).any():  # past a neck, up a large head
        return joint
    index = turned[0] - round(1.3 * radius / volume.size)
    layer = layers[index]
    outer = layer[layer[:, 0] * side > outline[index] - 2 * radius]
    return np.array([outline[index] - 1.1 * radius, outer[:, 1].mean(), heights[index]])
