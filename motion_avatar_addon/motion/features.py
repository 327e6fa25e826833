"""The numbers per frame that the human model reads and writes.

Rotations are global, less the heading, so that twist survives and errors do not add up along a limb.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Floats
from ..core.clip import Clip, forward_kinematics, headings
from ..core.rotations import about_z, from_6d, inverse, rotate, to_6d
from ..core.skeleton import Skeleton, standard_skeleton
from .layout import FPS as FPS
from .layout import Layout, steps


@dataclass(frozen=True)
class Features(Layout):
    skeleton: Skeleton

    @cached_property
    def turned(self) -> list[int]:
        """Bones whose rotation is stored. The rest follow their parents: most captures do not move them."""
        names = self.skeleton.names
        return [
            bone for bone, name in enumerate(names) if bone and not name.endswith(("ToeBase", "Shoulder"))
        ]

    @cached_property
    def placed(self) -> list[int]:
        return list(range(2, len(self.skeleton.names)))

    @cached_property
    def feet(self) -> list[int]:
        """Each foot's ankle, then its ball."""
        return [bone for bone, name in enumerate(self.skeleton.names) if name.endswith(("Foot", "ToeBase"))]

    @property
    def widths(self) -> dict[str, int]:
        return {
            "turn": 1,  # radians to the next frame
            "step": 2,  # metres to the next frame, in this frame's heading
            "height": 1,
            "rotations": 6 * len(self.turned),
            "positions": 3 * len(self.placed),
            "foot_steps": 3 * len(self.feet),
            "contacts": len(self.feet),
        }

    @property
    def scales(self) -> dict[str, float]:
        travel = {"turn": 0.02, "step": 0.008, "height": 0.04}
        return travel | {"rotations": 0.3, "positions": 0.15, "foot_steps": 0.04, "contacts": 1.0}

    def encode(self, clip: Clip) -> Floats:
        """[T, width] for a clip on this skeleton, with contacts, at FPS."""
        assert clip.contacts is not None
        hips = clip.path("Hips")
        heading = headings(clip.turn("Hips"), smoothing=3)
        unturn = inverse(about_z(heading))[:, None]
        parts = (
            steps(heading),
            rotate(unturn[:, 0], steps(hips))[:, :2],
            hips[:, 2],
            to_6d(unturn @ clip.rotations[:, self.turned]),
            rotate(unturn, clip.positions[:, self.placed] - hips[:, None] * (1, 1, 0)),
            rotate(unturn, steps(clip.positions[:, self.feet])),
            clip.contacts,
        )
        return np.concatenate([part.reshape(len(clip), -1) for part in parts], axis=1)

    def decode(self, features: Floats) -> Clip:
        """The clip starts above the origin, heading along -Y."""
        part, frames = self.parts(features), len(features)
        turn, travel = self.track(part)
        hips = np.concatenate([travel, part["height"]], axis=1)
        rotations = np.tile(np.eye(3), (frames, len(self.skeleton.names), 1, 1))
        rotations[:, self.turned] = turn[:, None] @ from_6d(part["rotations"].reshape(frames, -1, 6))
        return self.pose(rotations, hips, part["contacts"].clip(0, 1).reshape(frames, -1, 2))

    def pose(self, rotations: Floats, hips: Floats, contacts: Floats | None = None) -> Clip:
        """A clip in which only the stored bones turn."""
        rotations = rotations.copy()
        for bone, parent in enumerate(self.skeleton.parents):
            if bone and bone not in self.turned:
                rotations[:, bone] = rotations[:, parent]
        positions = forward_kinematics(self.skeleton, rotations, {self.skeleton.index("Hips"): hips})
        return Clip(self.skeleton, FPS, rotations, positions, contacts)

    @property
    def groups(self) -> dict[str, tuple[Sequence[str], tuple[int, ...]]]:
        turned, placed, feet = (
            [self.skeleton.names[b] for b in bones] for bones in (self.turned, self.placed, self.feet)
        )
        return {
            "rotations": (turned, (1, -1, -1, -1, 1, 1)),
            "positions": (placed, (-1, 1, 1)),
            "foot_steps": (feet, (-1, 1, 1)),
            "contacts": (feet, (1,)),
        }


HUMAN = Features(standard_skeleton("biped"))
