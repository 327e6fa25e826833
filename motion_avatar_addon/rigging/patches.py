"""What the network sees of a body: small windows onto its solid, spread evenly over it.

Filling the surface first makes the view the same whatever is inside: teeth, eyes, a body under clothes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..core.arrays import Bools, Floats, Ints

POINTS = 40_000  # on the surface: enough to leave few of its voxels empty
PATCHES = 192
PATCH = 6  # voxels along a side
WINDOW = 8  # voxels along a side, and again at half the resolution
FEATURES = 2 * WINDOW**3
_CROWDING = 1.12  # this many more patches are cut than kept, since some hold only a sliver
_LONGEST = 40  # patches


@dataclass(frozen=True)
class Patches:
    windows: NDArray[np.uint8]  # [PATCHES, FEATURES] eighths of each cell that are solid
    places: Floats  # [PATCHES, 3] in patches, from the ground under the body's middle
    origin: Floats  # [3]
    size: float  # of a patch


def cut_patches(points: Floats, shift: Floats) -> Patches:
    """`points` [3, N] lie on the surface. `shift` [3], from 0 to 1, moves the grid for another view."""
    low, high = points.min(1), points.max(1)
    extent, points = high - low, points - low[:, None]
    size = _patch_size(points[:, ::12], extent, shift)
    voxel = size / PATCH
    margin = (shift * PATCH).astype(np.float32)
    cells = (points * np.float32(1 / voxel) + margin[:, None]).astype(np.int32)
    counts = (extent / size + shift + 1.01).astype(int)
    solid = fill(cells, PATCH * counts).view(np.uint8)
    halved = solid[::2] + solid[1::2]
    halved = halved[:, ::2] + halved[:, 1::2]
    halved = halved[:, :, ::2] + halved[:, :, 1::2]

    filled = np.flatnonzero(halved > 0)
    mass, where = halved.ravel()[filled], np.array(np.unravel_index(filled, halved.shape))
    patch = np.ravel_multi_index(tuple(where // (PATCH // 2)), tuple(counts))
    masses = np.bincount(patch, mass)
    kept = np.flatnonzero((masses > 0) & (masses < PATCH**3))
    kept = np.resize(kept[np.argsort(-masses[kept], kind="stable")], PATCHES)
    middles = np.array([np.bincount(patch, mass * axis)[kept] / masses[kept] for axis in where])
    centres = (middles + 1).astype(int)

    windows = np.hstack([8 * _windows(solid, 2 * centres), _windows(halved, centres)])
    corner = low - margin * voxel
    origin = np.append(corner[:2] + (where[:2] @ mass.astype(float) / mass.sum() + 0.5) * 2 * voxel, low[2])
    return Patches(windows, (corner + centres.T * 2 * voxel - origin) / size, origin, size)


def fill(cells: Ints, shape: Ints) -> Bools:
    """The voxels that the surface `cells` [3, N] wall in on five sides of six, which forgives holes."""
    shell = np.zeros(shape, bool)
    shell.ravel()[(cells[0] * shape[1] + cells[1]) * shape[2] + cells[2]] = True
    cells = np.array(np.unravel_index(np.flatnonzero(shell), shell.shape))
    walls = np.zeros(shape, np.uint8)
    for axis, (one, two) in enumerate(((1, 2), (0, 2), (0, 1))):
        ray, depth = cells[one] * shape[two] + cells[two], cells[axis].astype(np.int16)
        first, last = (np.full((shape[one], shape[two]), far, np.int16) for far in (shape[axis], -1))
        np.minimum.at(first.ravel(), ray, depth)
        np.maximum.at(last.ravel(), ray, depth)
        steps = np.expand_dims(np.arange(shape[axis], dtype=np.int16), (one, two))
        walls += (steps >= np.expand_dims(first, axis)).view(np.uint8)
        walls += (steps <= np.expand_dims(last, axis)).view(np.uint8)
    return walls >= 5


def _patch_size(points: Floats, extent: Floats, shift: Floats) -> float:
    """The size at which the surface crosses the wanted number of patches."""
    size = float(extent.max()) / 12
    for _ in range(3):
        x, y, z = (points / size + shift[:, None]).astype(np.int32)
        crossed = np.count_nonzero(np.bincount((x * 48 + y) * 48 + z) > 0)
        size = max(size * (crossed / (_CROWDING * PATCHES)) ** 0.5, float(extent.max()) / _LONGEST)
    return size


def _windows(grid: NDArray[np.uint8], centres: Ints) -> NDArray[np.uint8]:
    views = sliding_window_view(np.pad(grid, WINDOW // 2), (WINDOW,) * 3)
    return views[tuple(centres)].reshape(PATCHES, -1)
