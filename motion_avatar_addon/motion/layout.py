"""What the human's and the animals' features share: named columns, a track over the ground, a mirror."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.rotations import about_z, rotate
from ..core.skeleton import opposite

FPS = 20


class Layout:
    """Every layout begins with the columns "turn" and "step"."""

    @property
    def widths(self) -> dict[str, int]:
        raise NotImplementedError

    @property
    def scales(self) -> dict[str, float]:
        """What counts as an error of 1 in each group. A shared scale keeps noisy columns from dominating."""
        raise NotImplementedError

    @cached_property
    def mirror(self) -> tuple[Ints, Ints]:
        """`features[..., order] * signs` is the same motion with left and right swapped."""
        raise NotImplementedError

    @cached_property
    def columns(self) -> dict[str, slice]:
        stops = np.cumsum(list(self.widths.values())).tolist()
        return {
            name: slice(stop - self.widths[name], stop) for name, stop in zip(self.widths, stops, strict=True)
        }

    @property
    def width(self) -> int:
        return sum(self.widths.values())

    def parts(self, features: Floats) -> dict[str, Floats]:
        return {name: features[..., columns].astype(float) for name, columns in self.columns.items()}

    def track(self, parts: dict[str, Floats]) -> tuple[Floats, Floats]:
        """Each frame's heading [T, 3, 3] and place on the ground [T, 2], from the origin."""
        turn = about_z(np.cumsum(parts["turn"][:, 0]) - parts["turn"][:, 0])
        moves = rotate(turn[:, :2, :2], parts["step"])
        return turn, np.cumsum(moves, axis=0) - moves

    def mirrored(self, features: Floats) -> Floats:
        order, signs = self.mirror
        return features[..., order] * signs

    def mirror_of(self, groups: dict[str, tuple[Sequence[str], tuple[int, ...]]]) -> tuple[Ints, Ints]:
        """`groups` gives each group of columns its bones, and the signs of one bone's mirrored numbers."""
        order, signs = np.arange(self.width), np.ones(self.width, np.int8)
        signs[[self.columns["turn"].start, self.columns["step"].start]] = -1
        for name, (bones, flips) in groups.items():
            twins = [bones.index(opposite(bone)) for bone in bones]
            order[self.columns[name]] = order[self.columns[name]].reshape(len(bones), -1)[twins].ravel()
            signs[self.columns[name]] = np.tile(flips, len(bones))
        return order, signs


def steps(values: Floats) -> Floats:
    """The change to the next frame; the last frame repeats the one before."""
    changes = np.diff(values, axis=0)
    return np.concatenate([changes, changes[-1:]])
