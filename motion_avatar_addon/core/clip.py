"""A skeleton in motion."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from .arrays import Floats, Ints
from .rotations import about_z, from_6d, inverse, rotate, to_6d
from .skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Clip:
    """Poses in the skeleton's own space, so that they do not depend on bone rolls.

    Bone j moves a rest point p to `positions[t, j] + rotations[t, j] @ (p - skeleton.heads[j])`.
    """

    skeleton: Skeleton
    fps: float
    rotations: Floats  # [T, J, 3, 3], identity at rest
    positions: Floats  # [T, J, 3], each bone's head
    contacts: Floats | None = None  # [T, legs, 2], from 0 to 1: the heel and the ball are on the ground

    def __len__(self) -> int:
        return len(self.rotations)

    @property
    def seconds(self) -> float:
        """The time from the first frame to the last."""
        return (len(self) - 1) / self.fps

    def path(self, bone: str) -> Floats:
        return self.positions[:, self.skeleton.index(bone)]

    def turn(self, bone: str) -> Floats:
        return self.rotations[:, self.skeleton.index(bone)]

    def __getitem__(self, frames: slice | Ints | list[int]) -> "Clip":
        contacts = None if self.contacts is None else self.contacts[frames]
        return Clip(self.skeleton, self.fps, self.rotations[frames], self.positions[frames], contacts)

    def at(self, times: Floats) -> "Clip":
        """The poses at these frames, which need not be whole."""

        def at_times(values: Floats) -> Floats:
            return CubicSpline(np.arange(len(self)), values)(times)

        contacts = None if self.contacts is None else at_times(self.contacts).clip(0, 1)
        rotations = from_6d(at_times(to_6d(self.rotations)))
        return Clip(self.skeleton, self.fps, rotations, at_times(self.positions), contacts)

    def stretched(self, frames: int) -> "Clip":
        return self if frames == len(self) else self.at(np.linspace(0, len(self) - 1, frames))

    def resample(self, fps: float) -> "Clip":
        """The same seconds of motion at another rate, to the nearest frame."""
        return replace(self.stretched(max(round(self.seconds * fps), 1) + 1), fps=fps)

    def moved(self, shift: Floats, turn: Floats | float = 0.0) -> "Clip":
        """Turned about the Z axis and then shifted, as a whole or frame by frame."""
        about = about_z(np.asarray(turn))[..., None, :, :]
        positions = rotate(about, self.positions) + shift[..., None, :]
        return replace(self, rotations=about @ self.rotations, positions=positions)


def chained(*clips: Clip) -> Clip:
    """One after another. Either all have contacts, or none."""
    rotations, positions = (
        np.concatenate([getattr(c, name) for c in clips]) for name in ("rotations", "positions")
    )
    contacts = [clip.contacts for clip in clips if clip.contacts is not None]
    return Clip(
        clips[0].skeleton, clips[0].fps, rotations, positions, np.concatenate(contacts) if contacts else None
    )


def turn_between(first: Floats, second: Floats) -> float:
    """The turn about Z that best takes the rotations `first` [..., 3, 3] to `second`."""
    return float(headings((second @ inverse(first)).reshape(-1, 3, 3).mean(0)[None], 1)[0])


def headings(rotations: Floats, smoothing: float) -> Floats:
    """A bone's unwrapped turn about Z from rest, smoothed over that many frames. It holds when lying down."""
    cosine, sine = rotations[:, 0, 0] + rotations[:, 1, 1], rotations[:, 1, 0] - rotations[:, 0, 1]
    cosine, sine = gaussian_filter1d(np.stack([cosine, sine]), smoothing, mode="nearest")
    return np.unwrap(np.arctan2(sine, cosine))


def forward_kinematics(skeleton: Skeleton, rotations: Floats, placed: dict[int, Floats]) -> Floats:
    """Head positions [T, J, 3]. Bones in `placed` go where it says, and the rest follow their parents."""
    positions = np.empty(rotations.shape[:-1])
    for bone, parent in enumerate(skeleton.parents):
        if bone in placed:
            positions[:, bone] = placed[bone]
        elif parent < 0:
            positions[:, bone] = skeleton.heads[bone]
        else:
            offset = skeleton.heads[bone] - skeleton.heads[parent]
            positions[:, bone] = positions[:, parent] + rotate(rotations[:, parent], offset)
    return positions
