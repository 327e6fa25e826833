"""Regions of the neutral body, as fields that are positive inside. Lengths are in metres."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...core.arrays import Floats, ramp
from .surface import Field

WAIST = 1.03
WRIST = 0.445  # along the arm from the shoulder
_SHOULDER = (0.168, -0.015, 1.331)


@dataclass(frozen=True)
class Region:
    """Where all of its fields are positive. They are kept apart so that cutting leaves sharp corners."""

    fields: tuple[Field, ...]

    def __call__(self, points: Floats) -> Floats:
        return reduce(np.minimum, (field(points) for field in self.fields))


def along_arm(points: Floats) -> Floats:
    x, y, z = points.T
    return 0.695 * (x - _SHOULDER[0]) - 0.12 * (y - _SHOULDER[1]) - 0.709 * (z - _SHOULDER[2])


def arm_side(points: Floats) -> Floats:
    """Positive on the arm's side of a plane that passes through the armpit and under the hand."""
    x, _, z = points.T
    return (x - 0.158) + 0.45 * (z - 1.25)


def trunk_side(points: Floats) -> Floats:
    return -arm_side(points)


def above(height: float) -> Field:
    """Everything over a level cut through the trunk or legs, and the arms."""
    return lambda points: np.maximum(points[:, 2] - height, 4 * arm_side(points) - 0.1)


def below(height: float) -> Field:
    return outside(above(height))


def outside(field: Field) -> Field:
    return lambda points: -field(points)


def within(field: Field, margin: float) -> Field:
    return lambda points: field(points) - margin


def sleeve(length: float) -> Field:
    return lambda points: np.maximum(length - along_arm(points), -4 * arm_side(points) - 0.02)


def armhole(points: Floats) -> Floats:
    x, _, z = points.T
    return np.maximum(0.138 + 0.04 * ramp(z, 1.33, 1.23) - x, np.minimum(1.225 - z, -arm_side(points)))


def neckline(drop: float = 0.0, scoop: float = 0.0) -> Field:
    """`drop` lowers and widens it all round; `scoop` lowers the front."""

    def field(points: Floats) -> Floats:
        x, y, z = points.T
        from_neck = np.hypot(x, y + 0.022) + 0.55 * (1.4 + 0.4 * y + 0.012 * ramp(y, -0.01, 0.03) - z)
        return np.minimum(from_neck - 0.06 - drop - scoop * ramp(y, -0.02, -0.1), 3 * (1.425 - z))

    return field


def in_front(points: Floats) -> Floats:
    return -0.035 - points[:, 1]


def opening(point: float, gap: float) -> Field:
    """All but a front opening: a V from the neck down to the height `point`, then `gap` to either side."""

    def field(points: Floats) -> Floats:
        x, _, z = points.T
        width = gap + (0.062 - gap) * np.clip((z - point) / (1.38 - point), 0 if gap else -1, 1)
        return np.maximum(x - width, -in_front(points))

    return field


def patch(left: float, right: float, bottom: float, top: float) -> Region:
    """A rectangle on the front."""
    return Region(
        (
            in_front,
            lambda points: top - points[:, 2],
            lambda points: points[:, 2] - bottom,
            lambda points: points[:, 0] - left,
            lambda points: right - points[:, 0],
        )
    )
