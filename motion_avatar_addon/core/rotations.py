"""Rotations as [..., 3, 3] matrices that act on column vectors."""

import numpy as np
import scipy
from scipy.spatial.transform import Rotation

from .arrays import Floats, unit

# Blender 4.2 and 4.3 get an older scipy, which always checks its matrices and warns of gimbal lock.
_RECENT = np.lib.NumpyVersion(scipy.__version__) >= "1.17.0"
_UNCHECKED, QUIETLY = ({option: True} if _RECENT else {} for option in ("assume_valid", "suppress_warnings"))


def rotate(rotations: Floats, vectors: Floats) -> Floats:
    return (rotations @ vectors[..., None])[..., 0]


def inverse(rotations: Floats) -> Floats:
    return rotations.swapaxes(-1, -2)


def from_rotvec(vectors: Floats) -> Floats:
    return Rotation.from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(*vectors.shape, 3)


def flattened(rotations: Floats) -> Rotation:
    return Rotation.from_matrix(rotations.reshape(-1, 3, 3), **_UNCHECKED)


def to_rotvec(rotations: Floats) -> Floats:
    return flattened(rotations).as_rotvec().reshape(rotations.shape[:-1])


def about_z(angles: Floats) -> Floats:
    """Turn to the character's left by `angles` radians."""
    cosine, sine = np.cos(angles, dtype=float), np.sin(angles, dtype=float)
    turns = np.zeros((*np.shape(angles), 3, 3))
    turns[..., 0, 0] = turns[..., 1, 1] = cosine
    turns[..., 0, 1], turns[..., 1, 0], turns[..., 2, 2] = -sine, sine, 1
    return turns


def between(start: Floats, end: Floats) -> Floats:
    """The shortest rotations that take the directions `start` to `end`."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    axis = np.cross(start, end)
    sine = np.linalg.norm(axis, axis=-1, keepdims=True)
    any_normal = np.cross(start, np.eye(3)[np.abs(start).argmin(-1)])
    angle = np.arctan2(sine, (start * end).sum(-1, keepdims=True))
    return from_rotvec(unit(np.where(sine > 1e-9, axis, any_normal)) * angle)


def slerp(start: Floats, end: Floats, amount: Floats | float) -> Floats:
    """Blend along the shortest arc; `amount` broadcasts against the leading axes."""
    return start @ from_rotvec(to_rotvec(inverse(start) @ end) * np.asarray(amount)[..., None])


def to_6d(rotations: Floats) -> Floats:
    """The first two columns, a form without the jumps of angles or quaternions."""
    return np.concatenate([rotations[..., 0], rotations[..., 1]], axis=-1)


def from_6d(columns: Floats) -> Floats:
    """The rotation nearest to two columns that need not be orthonormal."""
    x, y = unit(columns[..., :3]), unit(columns[..., 3:])
    middle, across = unit(x + y), unit(x - y)
    x, y = (middle + across) / np.sqrt(2), (middle - across) / np.sqrt(2)
    return np.stack([x, y, np.cross(x, y)], axis=-1)


def euler_angles(rotations: Floats) -> Floats:
    """[T, ..., 3] degrees about X, then Y, then Z, each frame spelled as near as can be to the last."""
    angles = flattened(rotations).as_euler("xyz", **QUIETLY).reshape(rotations.shape[:-1])
    others = np.pi + angles * (1, -1, 1)
    swaps = np.cos(others[1:] - angles[:-1]).sum(-1) > np.cos(angles[1:] - angles[:-1]).sum(-1)
    angles[1:] = np.where(swaps.cumsum(0)[..., None] % 2, others[1:], angles[1:])
    return np.degrees(np.unwrap(angles, axis=0))
