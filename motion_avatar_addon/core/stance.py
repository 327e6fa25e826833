"""Where a character stands and which way it faces."""

from dataclasses import dataclass, replace

import numpy as np

from .arrays import Floats
from .clip import Clip
from .rotations import about_z
from .skeleton import Skeleton


@dataclass(frozen=True)
class Stance:
    """It takes a character at the origin that faces -Y to its place in the world."""

    position: Floats  # on the ground
    heading: float  # radians to the left

    @property
    def rotation(self) -> Floats:
        return about_z(np.array(self.heading))

    @property
    def matrix(self) -> Floats:
        return np.block([[self.rotation, self.position[:, None]], [np.zeros(3), 1]])

    def localise(self, points: Floats) -> Floats:
        return (points - self.position) @ self.rotation

    def localise_skeleton(self, skeleton: Skeleton) -> Skeleton:
        return replace(skeleton, heads=self.localise(skeleton.heads), tails=self.localise(skeleton.tails))

    def place(self, clip: Clip, skeleton: Skeleton, rest: "Stance") -> Clip:
        """A clip made at the origin, played from here by `skeleton`, whose rest pose stands at `rest`."""
        rotations = self.rotation @ clip.rotations @ rest.rotation.T
        return Clip(
            skeleton, clip.fps, rotations, clip.positions @ self.rotation.T + self.position, clip.contacts
        )
