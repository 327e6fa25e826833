"""The numbers per frame that our models read and write.

Rotations are global, less the heading, so that twist survives and errors do not add up along a limb.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.clip import Clip, forward_kinematics, headings
from ..core.rotations import about_z, from_6d, inverse, rotate, to_6d
from ..core.skeleton import Skeleton, opposite, standard_skeleton

FPS = 20


@dataclass(frozen=True)
class Features:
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

    @cached_property
    def columns(self) -> dict[str, slice]:
        widths = {
            "turn": 1,  # radians to the next frame
            "step": 2,  # metres to the next frame, in this frame's heading
            "height": 1,
            "rotations": 6 * len(self.turned),
            "positions": 3 * len(self.placed),
            "foot_steps": 3 * len(self.feet),
            "contacts": len(self.feet),
        }
        stops = np.cumsum(list(widths.values())).tolist()
        return {
            name: slice(stop - width, stop) for (name, width), stop in zip(widths.items(), stops, strict=True)
        }

    @property
    def width(self) -> int:
        return self.columns["contacts"].stop

    def encode(self, clip: Clip) -> Floats:
        """[T, width] for a clip on this skeleton, with contacts, at FPS."""
        assert clip.contacts is not None
        hips = clip.path("Hips")
        heading = headings(clip.turn("Hips"), smoothing=3)
        unturn = inverse(about_z(heading))[:, None]
        parts = (
            _steps(heading),
            rotate(unturn[:, 0], _steps(hips))[:, :2],
            hips[:, 2],
            to_6d(unturn @ clip.rotations[:, self.turned]),
            rotate(unturn, clip.positions[:, self.placed] - hips[:, None] * (1, 1, 0)),
            rotate(unturn, _steps(clip.positions[:, self.feet])),
            clip.contacts,
        )
        return np.concatenate([part.reshape(len(clip), -1) for part in parts], axis=1)

    def decode(self, features: Floats) -> Clip:
        """The clip starts above the origin, heading along -Y."""
        part = {name: features[:, columns].astype(float) for name, columns in self.columns.items()}
        frames = len(features)
        turn = about_z(np.cumsum(part["turn"][:, 0]) - part["turn"][:, 0])
        steps = rotate(turn[:, :2, :2], part["step"])
        hips = np.concatenate([np.cumsum(steps, axis=0) - steps, part["height"]], axis=1)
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

    @cached_property
    def mirror(self) -> tuple[Ints, Ints]:
        """`features[..., order] * signs` is the same motion with left and right swapped."""
        order, signs = np.arange(self.width), np.ones(self.width)
        signs[[self.columns["turn"].start, self.columns["step"].start]] = -1
        for name, bones, flips in (
            ("rotations", self.turned, (1, -1, -1, -1, 1, 1)),
            ("positions", self.placed, (-1, 1, 1)),
            ("foot_steps", self.feet, (-1, 1, 1)),
            ("contacts", self.feet, (1,)),
        ):
            twins = [bones.index(self.skeleton.index(opposite(self.skeleton.names[bone]))) for bone in bones]
            order[self.columns[name]] = order[self.columns[name]].reshape(len(bones), -1)[twins].ravel()
            signs[self.columns[name]] = np.tile(flips, len(bones))
        return order, signs.astype(np.int8)

    def mirrored(self, features: Floats) -> Floats:
        order, signs = self.mirror
        return features[..., order] * signs


def _steps(values: Floats) -> Floats:
    """The change to the next frame; the last frame repeats the one before."""
    steps = np.diff(values, axis=0)
    return np.concatenate([steps, steps[-1:]])


HUMAN = Features(standard_skeleton("biped"))
