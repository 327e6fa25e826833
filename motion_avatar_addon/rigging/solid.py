"""The solid that a surface encloses, for moving joints into the middle of limbs and out to their ends."""

import numpy as np
from scipy import ndimage

from ..core.arrays import Bools, Floats, unit
from .patches import fill

SECTION = 20  # voxels from a joint to the edge of the section through it
STRIDE = 3  # voxels
_ACROSS = np.indices((2 * SECTION + 1,) * 2).transpose(1, 2, 0) - SECTION


class Solid:
    def __init__(self, points: Floats, voxel: float) -> None:
        self.voxel, self.corner = voxel, points.min(0) - 1.5 * voxel
        cells = np.ascontiguousarray(((points - self.corner) / voxel).T, np.int32)
        self.grid = fill(cells, cells.max(1) + 2)

    def holds(self, points: Floats) -> Bools:
        cells = np.clip((points - self.corner) / self.voxel, 0, np.array(self.grid.shape) - 1).astype(int)
        return self.grid[cells[..., 0], cells[..., 1], cells[..., 2]]

    def centred(self, joint: Floats, along: Floats, twin: Floats | None = None) -> Floats:
        """The joint, moved across its limb to the middle.

        Where the limb is one with the trunk or with its `twin`, as in a skirt, it is only moved inside.
        """
        along = unit(along)
        first = unit(np.cross(along, np.eye(3)[np.abs(along).argmin()]))
        axes = np.array([first, np.cross(along, first)]) * self.voxel
        islands = ndimage.label(self.holds(joint + _ACROSS @ axes), np.ones((3, 3)))[0]
        if not islands.any():
            return joint
        cells = _ACROSS[islands > 0]
        start = cells[(cells**2).sum(1).argmin()]
        island = islands == islands[tuple(start + SECTION)]
        cells, depth = _ACROSS[island], ndimage.distance_transform_edt(np.pad(island, 1))[1:-1, 1:-1][island]
        shared = (
            twin is not None and np.linalg.norm(joint + cells @ axes - twin, axis=1).min() < 3 * self.voxel
        )
        merged = shared or np.abs(cells).max() == SECTION
        if merged and not start.any():
            return joint
        reach, middle = 2.0 if merged else max(1.2 * depth.max(), 2.0), start
        for _ in range(1 if merged else 3):
            pull = depth**2 * np.exp(-0.5 * ((cells - middle) ** 2).sum(1) / reach**2)
            middle = pull @ cells / pull.sum()
        return joint + middle @ axes

    def onward(self, joint: Floats, tip: Floats, reach: float) -> Floats:
        """Points [n, 3] from the tip on to the end of its limb, around bends. Just the tip if that is far."""
        line, way = [tip], unit(tip - joint)
        for _ in range(int(reach / (STRIDE * self.voxel))):
            ahead = line[-1] + STRIDE * self.voxel * way
            middle = self.centred(ahead, way)
            if not self.holds(middle) or np.linalg.norm(middle - ahead) > STRIDE * self.voxel:
                return np.array(line)
            way = unit(way + unit(middle - line[-1]))
            line.append(middle)
        return tip[None]

    def end(self, joint: Floats, tip: Floats) -> Floats:
        """Where the line from the joint through its tip leaves the solid, if within twice as far."""
        line = joint + np.linspace(0.5, 2, 40)[:, None] * (tip - joint)
        inside = self.holds(line)
        return tip if inside[-1] or not inside.any() else line[np.flatnonzero(inside)[-1]]
