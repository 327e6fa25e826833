"""What the human's and the animals' features share: named columns, a track over the ground, a mirror."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..core.rotations import about_z, rotate
from ..core.skeleton import CHAINS, opposite

FPS = 20
LEG_GROUPS = ("feet", "contacts")  # may name whole legs, not bones


class Layout:
    """Every layout begins with the columns "turn" and "step"."""

    @property
    def widths(self) -> dict[str, int]:
        raise NotImplementedError

    @property
    def scales(self) -> dict[str, float]:
        """What counts as an error of 1 in each group. A shared scale keeps noisy columns from dominating."""
        raise NotImplementedError

    @property
    def groups(self) -> dict[str, tuple[Sequence[str], tuple[int, ...]]]:
        """The bones or legs that each group of columns describes, and the signs of one's mirror image."""
        raise NotImplementedError

    @cached_property
    def mirror(self) -> tuple[Ints, Ints]:
        """`features[..., order] * signs` is the same motion with left and right swapped."""
        order, signs = np.arange(self.width), np.ones(self.width, np.int8)
        signs[[self.columns["turn"].start, self.columns["step"].start]] = -1
        for name, (bones, flips) in self.groups.items():
            twins = [bones.index(opposite(bone)) for bone in bones]
            order[self.columns[name]] = order[self.columns[name]].reshape(len(bones), -1)[twins].ravel()
            signs[self.columns[name]] = np.tile(flips, len(bones))
        return order, signs

    @cached_property
    def chains(self) -> dict[str, Bools]:
        """The columns of each chain. "Hips" has those that place the body, and is no part of "Spine"."""
        chain_of = {bone: chain for chain, bones in CHAINS.items() for bone in bones} | {"Hips": "Hips"}
        owners = np.full(self.width, "Hips", object)
        for name, (bones, flips) in self.groups.items():
            legs = name in LEG_GROUPS and set(bones) <= CHAINS.keys()
            owners[self.columns[name]] = np.repeat(
                bones if legs else [chain_of[b] for b in bones], len(flips)
            )
        return {chain: owners == chain for chain in dict.fromkeys(map(str, owners))}

    def mask(self, names: Collection[str]) -> Bools:
        """The columns of these groups."""
        return np.repeat([name in names for name in self.widths], list(self.widths.values()))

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


def steps(values: Floats) -> Floats:
    """The change to the next frame; the last frame repeats the one before."""
    changes = np.diff(values, axis=0)
    return np.concatenate([changes, changes[-1:]])
