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
    scale: float = 1.0  # the rigger works on a character of height 1

    @property
    def rotation(self) -> Floats:
        return about_z(np.array(self.heading))

    @property
    def matrix(self) -> Floats:
        return np.block([[self.rotation * self.scale, self.position[:, None]], [np.zeros(3), 1]])

    def to_local(self, points: Floats) -> Floats:
        return (points - self.position) @ (self.rotation / self.scale)

    def to_world(self, points: Floats) -> Floats:
        return points @ (self.rotation.T * self.scale) + self.position

    def skeleton_to_local(self, skeleton: Skeleton) -> Skeleton:
        return replace(skeleton, heads=self.to_local(skeleton.heads), tails=self.to_local(skeleton.tails))

    def skeleton_to_world(self, skeleton: Skeleton) -> Skeleton:
        return replace(skeleton, heads=self.to_world(skeleton.heads), tails=self.to_world(skeleton.tails))

    def place(self, clip: Clip, skeleton: Skeleton, rest: "Stance") -> Clip:
        """A clip made at the origin, played from here by `skeleton`, whose rest pose stands at `rest`."""
        rotations = self.rotation @ clip.rotations @ rest.rotation.T
        return Clip(skeleton, clip.fps, rotations, self.to_world(clip.positions), clip.contacts)
