"""What can be measured on an animal's motion, in legs, degrees and the model's own seconds.

A height "of standing" is 1 where the neutral pose has it and 0 on the ground.
"""

import numpy as np

from ...core.arrays import Floats, spans
from ...core.clip import Clip
from ...core.rotations import inverse, rotate, to_rotvec
from ...core.skeleton import Skeleton
from ..layout import FPS
from .features import ANIMAL, body_unit


def measure(skeleton: Skeleton, takes: Floats) -> dict[str, Floats]:
    """Features [N, T, width] to one value per take for each measure."""
    rows = [_travel(take) | _posture(ANIMAL.decode(take, skeleton)) for take in takes]
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def _travel(features: Floats) -> dict[str, float]:
    part = ANIMAL.parts(features)
    heading, velocity = np.degrees(part["turn"][:, 0].cumsum()), part["step"] * FPS
    front_left, _, _, hind_left, _, _, _, hind_right = part["feet"][:, 1::3].T
    swing = [foot - foot.mean() for foot in (front_left, hind_right, hind_left)]
    return {
        "turn": heading[-1],
        "turn_range": np.ptp(heading),
        "speed": np.linalg.norm(velocity, axis=1).mean(),
        "forward": -velocity[:, 1].mean(),
        "diagonals": swing[0] @ (swing[1] - swing[2]) / (np.square(swing).sum() / 1.5 + 1e-9),
    }


def _posture(clip: Clip) -> dict[str, float]:
    skeleton, size = clip.skeleton, body_unit(clip.skeleton)

    def tip(chain: str) -> Floats:
        """The end of a chain, or the hips where there is none."""
        bone = (skeleton.chain(chain) or [skeleton.index("Hips")])[-1]
        reach = rotate(clip.rotations[:, bone], skeleton.tails[bone] - skeleton.heads[bone])
        return (clip.positions[:, bone] + reach) / size

    def turned(bone: str, against: str) -> Floats:
        return np.degrees(to_rotvec(inverse(clip.turn(against)) @ clip.turn(bone)))

    def pace(points: Floats) -> Floats:
        return np.linalg.norm(np.diff(points, axis=0), axis=-1) * FPS

    spine, balls = skeleton.chain("Spine"), [skeleton.chain(leg)[-1] for leg in skeleton.legs]
    rise = (clip.positions[..., 2] - skeleton.heads[:, 2]) / size
    trunk = clip.positions[:, spine, 2].mean(1) / skeleton.heads[spine, 2].mean()
    clearance = rise[:, balls or spine].min(1)
    hips, nose = clip.path("Hips") / size, tip("Head")
    own = rotate(
        inverse(clip.turn("Hips"))[:, None], np.stack([tip("LeftWing"), tip("Tail")], 1) - hips[:, None]
    )
    return {
        "flight": clearance.max(),
        "flights": len(spans(clearance > 0.15)),
        "aloft_start": clearance[:3].mean(),
        "aloft_end": clearance[-3:].mean(),
        "climb": hips[-1, 2] - hips[0, 2],
        "trunk_start": trunk[:3].mean(),  # of standing
        "trunk_end": trunk[-3:].mean(),
        "trunk_lowest": trunk.min(),
        "hips_end": hips[-3:, 2].mean() * size / skeleton.head("Hips")[2],
        "rearing": (rise[:, skeleton.index("Head")] - rise[:, spine[0]].clip(0)).max(),
        "nose_lowest": nose[:, 2].min() * size / skeleton.tails[skeleton.index("Head"), 2],
        "nose_speed": pace(nose).max(),
        "jaw": np.abs(turned("Jaw", "Head")[:, 0]).max(),
        "gaze_range": np.ptp(turned("Head", "Hips")[:, 2]),
        "foot_height": rise[:, balls or spine].max(),
        "wing_beat": np.abs(np.diff(own[:, 0, 2])).mean()
        * FPS
        / (np.linalg.norm(own[:, 0], axis=1).max() + 1e-9),
        "tail_swing": np.abs(np.diff(own[:, 1, 0])).mean() * FPS,
        "energy": pace(clip.positions[:, 1:] / size).mean(),
    }
