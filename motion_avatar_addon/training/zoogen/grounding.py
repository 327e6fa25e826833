"""An artist's clip, keyed in place at its own tempo, as features in body time with travel and contacts."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_closing, gaussian_filter1d

from ...core.arrays import FORWARD, UP, Bools, Floats, unit
from ...core.clip import Clip
from ...core.errors import MotionAvatarError
from ...core.plan import GAITS
from ...motion.animal.features import ANIMAL, CEILING, body_unit
from ...motion.layout import FPS
from .labels import Deed

# Seconds that a cycle may take at a normal pace, on an animal the size of a wolf.
PERIODS = {
    "walk": (0.9, 1.25),
    "trot": (0.62, 0.75),
    "run": (0.52, 0.6),
    "sneak": (1.3, 1.8),
    "crawl": (1.2, 1.8),
    "fly": (0.6, 0.9),
    "swim": (1.0, 1.6),
    "slither": (1.2, 1.8),
}
SHORTEST_ACTION, SHORTEST_FALL, LONGEST_ACTION = 1.1, 1.6, 4.5  # seconds
CRUISING = {"fly": 4.5, "glide": 4.5, "swim": 1.5, "slither": 1.0}  # legs a second, where no foot tells
CLIMBING = 0.5  # legs a second, on beating wings
LOOPS_WITHIN = 0.02  # legs between its first and last joints, besides what they move in a frame or two
FINER = 3  # samples to a frame, since a galloping foot is down for only two or three frames
TOUCHING = 0.045  # legs over the floor
SLOWEST, SLIPPING, LEAPING = 0.15, 0.7, 2.5  # legs a second: of a gait, of a planted foot, of a leap


def grounded(clip: Clip, deed: Deed, airborne: bool) -> tuple[Floats, bool]:
    """The features of a clip on a neutral skeleton, and whether its last frame is its first again."""
    size = body_unit(clip.skeleton)
    if deed.action in PERIODS:
        clip = _without_pause(clip)
    pose = _poses(clip)
    if np.ptp(pose, axis=0).max() < 0.004:
        raise MotionAvatarError("It holds a still pose.")
    stride = _gaps(pose[1:], pose[:-1]).mean()
    if deed.steady and _gaps(pose[0], pose[-1]) > LOOPS_WITHIN + 1.5 * stride:
        clip = _loop_in(clip, stride)
        pose = _poses(clip)
    gap = _gaps(pose[0], pose[-1])
    cyclic = bool(gap < LOOPS_WITHIN + 1.5 * stride)
    frames = round(_body_seconds(pose, clip.seconds, deed) * FPS)
    if cyclic:
        clip = _three_cycles(clip, closed=gap < 0.5 * stride)
    samples = frames * FINER * (3 if cyclic else 1)
    clip = replace(clip.resample(samples / clip.seconds), fps=FPS * FINER)

    down = np.zeros((len(clip), len(clip.skeleton.legs)), bool)
    if airborne:
        rise = clip.skeleton.head("Hips")[2] + 2 * CEILING * size - clip.path("Hips")[:, 2].min()
        if deed.action == "die":  # it falls to the ground
            rise = -np.quantile(clip.positions[-1, 1:, 2], 0.1)
        clip = replace(clip, positions=clip.positions + rise * UP)
    elif clip.skeleton.legs and deed.action not in CRUISING:
        clip, down = _stepping(clip, deed)
    contacts = down[::FINER, :, None].repeat(2, -1).astype(float)
    features = ANIMAL.encode(
        Clip(clip.skeleton, FPS, clip.rotations[::FINER], clip.positions[::FINER], contacts)
    )
    if deed.action in CRUISING and deed.manner != "hover":
        _cruise(features, CRUISING[deed.action])
    if deed.action == "fly":
        features[:, ANIMAL.columns["climb"]] += CLIMBING / FPS * (0.3 if deed.manner == "hover" else 1)
    return (features[frames : 2 * frames + 1] if cyclic else features), cyclic


def hovers(clip: Clip) -> bool:
    """Whether it flies upright and on the spot."""
    trunk = unit(clip.path("Spine2") - clip.path("Hips"))
    return trunk[:, 2].mean() > 0.6 and np.ptp(clip.path("Hips")[:, 1]) < 3 * body_unit(clip.skeleton)


def _body_seconds(pose: Floats, seconds: float, deed: Deed) -> float:
    if deed.action not in PERIODS:
        longest = np.inf if deed.steady else LONGEST_ACTION
        return float(np.clip(seconds, SHORTEST_FALL if deed.action == "die" else SHORTEST_ACTION, longest))
    power = (np.abs(np.fft.rfft(pose[:-1] - pose[:-1, :1], axis=0)) ** 2).sum((1, 2))
    cycles = 1 + int(power[1:].argmax())
    return cycles * float(np.clip(seconds / cycles, *PERIODS[deed.action]))


def _poses(clip: Clip) -> Floats:
    """The joints less the travel, in legs."""
    return (clip.positions[:, 1:] - clip.path("Hips")[:, None] * (1, 1, 0)) / body_unit(clip.skeleton)


def _gaps(poses: Floats, others: Floats) -> Floats:
    return np.linalg.norm(poses - others, axis=-1).mean(-1)


def _loop_in(clip: Clip, stride: float) -> Clip:
    """The part of it, at least half, that loops best; all of it if none does."""
    pose, half = _poses(clip), (len(clip) + 1) // 2
    gaps = {start: _gaps(pose[start], pose[start + half :]) for start in range(len(clip) - half)}
    start = min(gaps, key=lambda start: gaps[start].min())
    return clip[start : start + half + int(gaps[start].argmin()) + 1] if gaps[start].min() < stride else clip


def _three_cycles(clip: Clip, closed: bool) -> Clip:
    """Only a `closed` cycle repeats its first frame at its end."""
    period = len(clip) - closed
    travel = (clip.path("Hips")[-1] - clip.path("Hips")[0]) * (1, 1, 0) * period / (len(clip) - 1)
    lap, frame = np.divmod(np.arange(3 * period + 1), period)
    positions = clip.positions[frame] + lap[:, None, None] * travel
    return Clip(clip.skeleton, clip.fps, clip.rotations[frame], positions)


def _without_pause(clip: Clip) -> Clip:
    """Exporters may pad a cycle with its last pose, to the length of the file's longest clip."""
    if len(clip) < 3:
        return clip
    moves = np.linalg.norm(np.diff(clip.positions, axis=0), axis=-1).mean(1)
    return clip[: int(np.flatnonzero(moves >= 0.05 * moves.max())[-1]) + 2]


def _cruise(features: Floats, speed: float) -> None:
    """Send it straight ahead, in place, unless it travels already."""
    steps = features[:, ANIMAL.columns["step"]]
    if np.linalg.norm(steps.mean(0)) * FPS < 0.2 * speed:
        steps += speed / FPS * FORWARD[:2]


def _stepping(clip: Clip, deed: Deed) -> tuple[Clip, Bools]:
    """The clip on the floor, moving so that its stance feet stand still, and when each foot is down."""
    skeleton, size = clip.skeleton, body_unit(clip.skeleton)
    balls = [skeleton.chain(leg)[-1] for leg in skeleton.legs]
    heights = (clip.positions[:, balls, 2] - skeleton.heads[balls, 2]) / size
    lowest = np.quantile(heights, 0.1, axis=0)
    floor = (
        lowest.min() if deed.manner == "stay" else np.median(heights[0] if deed.action == "die" else lowest)
    )
    clip = replace(clip, positions=clip.positions - floor * size * UP)
    over = heights - floor - (lowest - floor).clip(0, 2 * TOUCHING)
    slides = np.gradient(clip.positions[:, balls, :2], axis=0) * clip.fps / size

    if deed.action in GAITS or deed.manner == "running":
        ground = _treadmill(slides[over < TOUCHING])
        speed = float(np.linalg.norm(ground))
        if speed > SLOWEST:  # keyed in place: a foot bears weight while it is low and goes with the ground
            share = 0.0 if deed.manner == "running" else 0.2 if deed.action == "run" else 0.35
            low = over < np.maximum(share * over.max(0), 1.5 * TOUCHING)
            along = slides @ ground / speed**2
            down = low & (along > 0.1) | (over < TOUCHING) & (along > -0.3 * (deed.action != "run"))
            velocity = -np.append(along[down].mean() * ground, 0) * size
            return _moved(clip, np.tile(velocity, (len(clip), 1))), down
    low = over < TOUCHING
    travel = np.linalg.norm(np.gradient(clip.path("Hips")[:, :2], axis=0), axis=1) * clip.fps / size
    down = low & (np.linalg.norm(slides, axis=-1) < SLIPPING + 0.5 * travel[:, None])
    down |= binary_closing(down, np.ones((2 * FINER, 1))) & low
    return (_leaping(clip, ~low.any(1)) if deed.action == "jump" else clip), down


def _treadmill(slides: Floats) -> Floats:
    """The velocity of the ground under low feet that slide by [N, 2]: along the body or across it."""
    if not len(slides):
        raise MotionAvatarError("No foot touches the ground.")
    middle = np.median(slides, axis=0)
    return middle * (np.arange(2) == np.abs(middle).argmax())


def _leaping(clip: Clip, aloft: Bools) -> Clip:
    """A jump that trails its hind legs, or leaves nose up and lands nose down, is a leap forward."""
    size = body_unit(clip.skeleton)
    pitches = clip.rotations[aloft][:, clip.skeleton.chain("Spine"), 2, 1].mean(1)
    trailing = np.ptp((clip.path("LeftToeBase") - clip.path("Hips"))[:, 1]) > 0.7 * size
    if not aloft.any() or not (trailing or np.ptp(pitches) > 0.35) or np.ptp(clip.path("Hips")[:, 1]) > size:
        return clip
    return _moved(clip, gaussian_filter1d(aloft * 1.0, FINER)[:, None] * LEAPING * size * FORWARD)


def _moved(clip: Clip, velocities: Floats) -> Clip:
    return replace(clip, positions=clip.positions + velocities.cumsum(0)[:, None] / clip.fps)
