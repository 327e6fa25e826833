"""A humanoid's leg joints. Everything here is for the left leg, in the character's own frame."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import FORWARD, Bools, Floats, unit
from .volume import Volume

SOLE_BAND = 0.03  # of the height
LONG_SOLE = 0.18  # of the height
FOOTPRINT_CELL = 0.01
KNEE_SHARE = 0.49  # of the way from hip to ankle
BALL_SHARE = 0.72  # of the way from heel to toe
ANKLE_RISE = 0.31  # of the foot's length


@dataclass(frozen=True)
class Footprint:
    """The ends of a sole on the ground, supposing that it points to -Y."""

    heel: Floats
    toe: Floats
    width: float

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.toe - self.heel))

    def above(self, points: Floats) -> Floats:
        """The points that stand over the sole, which leaves out most of a hem around it."""
        ahead = unit(self.toe - self.heel)
        offsets = points - (self.heel + self.toe) / 2
        along, across = offsets @ ahead, offsets @ np.array([ahead[1], -ahead[0], 0])
        return points[(np.abs(along) < 0.58 * self.length) & (np.abs(across) < 0.7 * self.width)]

    def shin_at(self, points: Floats, height: float) -> Floats:
        """The middle of the leg at this height, or at the highest below it where the leg is modelled."""
        over = self.above(points[points[:, 2] < self.heel[2] + height + 0.01])
        if len(over) == 0:
            return self.heel + 0.25 * (self.toe - self.heel)
        ring = over[over[:, 2] >= np.quantile(over[:, 2], 0.98) - 0.02]
        return (np.quantile(ring, [0.05, 0.95], axis=0).mean(0) + ring.mean(0)) / 2


@dataclass(frozen=True)
class Leg:
    hip: Floats
    knee: Floats
    ankle: Floats
    ball: Floats
    toe: Floats


def find_footprint(points: Floats) -> Footprint | None:
    """The sole among the samples of the left half, or None if there is none to be seen."""
    if len(points) == 0 or points[:, 2].min() > 0.15:
        return None
    floor = points[:, 2].min()
    low = points[points[:, 2] < floor + SOLE_BAND]
    cells = ((low[:, :2] - low[:, :2].min(0)) / FOOTPRINT_CELL).astype(int)
    covered = np.zeros(cells.max(0) + 1, bool)
    covered[tuple(cells.T)] = True
    patches = ndimage.label(covered, np.ones((3, 3)))[0]
    patch = patches[tuple(cells.T)]
    boxes = [covered[box] for box in ndimage.find_objects(patches)]
    could_be_sole = np.array([False] + [_is_sole_shaped(box) for box in boxes])

    # The largest patch that touches the ground, and any in line with it, such as a high heel.
    contact = np.bincount(patch, low[:, 2] < floor + 0.012) * could_be_sole
    if not contact.any():
        return None
    main = low[patch == contact.argmax(), 0]
    middle = np.bincount(patch, low[:, 0]) / np.maximum(np.bincount(patch), 1)
    sole = low[((contact > 0) & (middle >= main.min()) & (middle <= main.max()))[patch]]

    back, front = np.quantile(sole[:, 1], [0.997, 0.003])
    third = (back - front) / 3
    if third < 0.003:
        return None
    rear_x, fore_x = (
        np.quantile(sole[end, 0], [0.03, 0.97]).mean()
        for end in (sole[:, 1] > back - third, sole[:, 1] < front + third)
    )
    splay = (fore_x - rear_x) / 4
    heel, toe = np.array([rear_x - splay, back, floor]), np.array([fore_x + splay, front, floor])
    ahead = unit(toe - heel)
    width = np.ptp(np.quantile(sole @ np.array([ahead[1], -ahead[0], 0]), [0.02, 0.98]))
    return Footprint(heel, toe, float(width))


def _is_sole_shaped(covered: Bools) -> bool:
    """Not a plinth, and not the hem of a gown, which is long and hollow."""
    extent = max(covered.shape) * FOOTPRINT_CELL
    return extent < LONG_SOLE or (extent < 2 * LONG_SOLE and bool(covered.mean() > 0.5))


def hidden_footprint(points: Floats, shoulder: Floats) -> Footprint | None:
    """Where a foot would be under a gown that reaches the floor; None if there is no such hem."""
    hem = points[points[:, 2] < SOLE_BAND, 1]
    if len(hem) == 0 or np.ptp(hem) < LONG_SOLE:
        return None
    under, length = shoulder * (0.6, 1, 0), 0.18 * shoulder[2]
    return Footprint(under - 0.3 * length * FORWARD, under + 0.7 * length * FORWARD, 0.4 * length)


def fit_leg(volume: Volume, points: Floats, foot: Footprint, hip: Floats, side: int) -> Leg:
    """`points` are the samples of this half. They, `foot`, `hip` and the result are mirrored to the left."""
    rise = float(np.clip(ANKLE_RISE * foot.length, 0.07 * hip[2], 0.3 * hip[2]))
    ankle = foot.shin_at(points, 1.5 * rise)
    ankle[2] = foot.heel[2] + rise

    straight = hip + KNEE_SHARE * (ankle - hip)
    knee = _centre_in_leg(volume, straight, 0.2 * hip[2], side)
    knee[1] = min(knee[1], straight[1] - 0.008 * hip[2])  # a knee must know which way it bends

    lift = np.array([0, 0, 0.25 * rise])
    ball = foot.heel + BALL_SHARE * (foot.toe - foot.heel)
    return Leg(hip, knee, ankle, ball + lift, foot.toe + lift)


def _centre_in_leg(volume: Volume, guess: Floats, reach: float, side: int) -> Floats:
    """The middle of the leg's section around `guess`; `guess` itself where a skirt hides the leg."""
    layer = volume.layer(guess[2])
    places = volume.centres[layer] * (side, 1, 1)
    near = (places[:, 0] > 0) & (np.linalg.norm(places - guess, axis=1) < max(reach, 1.2 * guess[0]))
    if not near.any():
        return guess.copy()
    depth = volume.depth[layer]
    between_legs = depth[near & (places[:, 0] < volume.size)].max(initial=0)
    if between_legs > 0.6 * depth[near].max():
        return guess.copy()
    return np.append(volume.core_of(layer[near])[:2] * (side, 1), guess[2])
