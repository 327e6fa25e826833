"""Where a head parts from its body: a plane to place the joints by."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, unit
from .volume import Volume

TILTS = np.radians([0, 12, 24, 36])  # the cut dips in front, to pass under the jaw
SLACK = 1.18  # a cut this much larger than the narrowest is still in the neck


@dataclass(frozen=True)
class Cut:
    centre: Floats
    normal: Floats  # towards the head
    radius: float


def cut_neck(volume: Volume, start: Floats, end: Floats, reach: float) -> Cut:
    """Of the narrow sections between `start` and `end`, the one nearest the head."""
    axis, length = unit(end - start), float(np.linalg.norm(end - start))
    throat = np.cross([1.0, 0.0, 0.0], axis)
    offsets = volume.centres - start
    along = offsets @ axis
    near = np.flatnonzero(
        (np.abs(along - length / 2) < length / 2 + reach) & ((offsets**2).sum(1) - along**2 < reach**2)
    )
    stations = np.arange(0, length + 1e-9, volume.size / 2)
    normals = np.cos(TILTS)[:, None] * axis + np.sin(TILTS)[:, None] * throat

    def in_slab(normal: Floats, station: Floats) -> Floats:
        gap = np.abs((offsets[near] @ normal)[:, None] - station * (axis @ normal))
        return np.maximum(1 - gap / volume.size, 0)

    areas = np.array([in_slab(normal, stations).sum(0) for normal in normals]) + 1
    last = np.flatnonzero(areas.min(0) <= SLACK * areas.min())[-1]
    normal = normals[areas[:, last].argmin()]
    weights = in_slab(normal, stations[last])[:, 0] * volume.depth[near] ** 2
    centre = start + stations[last] * axis
    if weights.any():
        centre = np.average(volume.centres[near], axis=0, weights=weights)
    return Cut(centre, normal, float(np.sqrt(areas[:, last].min() / np.pi)) * volume.size)
