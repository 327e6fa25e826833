"""Rotations from angles, written out because they are made for every bone of every frame."""

import numpy as np

from ....core.arrays import Floats, unit
from ....core.rotations import between, rotate

BARELY_BACK = np.array([0, 1e-6, 0])


def orient(yaw: Floats, roll: Floats, pitch: Floats) -> Floats:
    """Raise the nose by `pitch`, then lean left by `roll`, then turn left by `yaw`."""
    (cz, cy, cx), (sz, sy, sx) = (wave(np.broadcast_arrays(yaw, roll, -pitch)) for wave in (np.cos, np.sin))
    rows = (
        *(cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx),
        *(sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx),
        *(-sy, cy * sx, cy * cx),
    )
    return np.stack(rows, axis=-1).reshape(*cz.shape, 3, 3)


def about(axes: Floats, angles: Floats) -> Floats:
    """Turn by `angles` times the length of `axes`, by Rodrigues' formula."""
    angles = (angles * np.linalg.norm(axes, axis=-1))[..., None, None]
    x, y, z = np.moveaxis(unit(axes), -1, 0)
    cross = np.stack([0 * x, -z, y, z, 0 * x, -x, -y, x, 0 * x], axis=-1).reshape(*x.shape, 3, 3)
    return np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross)


def raised_to(spans: Floats, heights: Floats, lean: Floats = BARELY_BACK) -> Floats:
    """`spans`, tipped up where they would end below `heights`, with their length kept.

    The deeper one would go, the more its bearing gives way to `lean`, so that an upright one cannot flip.
    """
    lengths = np.linalg.norm(spans, axis=-1)
    rise = np.minimum(np.maximum(spans[..., 2], heights), lengths)
    bearing = (spans + 2 * (rise - spans[..., 2])[..., None] * lean) * (1, 1, 0)
    raised = unit(bearing) * np.sqrt(lengths**2 - rise**2)[..., None]
    raised[..., 2] = rise
    return raised


def keep_above(rotations: Floats, spans: Floats, heights: Floats, lean: Floats = BARELY_BACK) -> Floats:
    """The rotations of bones, changed so that none ends less than `heights` above its own head."""
    turned = rotate(rotations, spans)
    low = turned[..., 2] < heights - 1e-9
    if low.any():
        rotations = rotations.copy()
        rotations[low] = between(turned[low], raised_to(turned, heights, lean)[low]) @ rotations[low]
    return rotations
