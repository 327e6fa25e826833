"""The spine, neck, head and tail: a yaw, a roll and a pitch [T, J] for each of their bones."""

import numpy as np

from ....core.arrays import Floats
from ....motion.layout import FPS
from .body import Body, elevation
from .performance import Performance

ALONG_SPINE = np.array([-0.5, -0.2, 0.2, 0.5])
# The share of `rear` in a serpent's bones from hips to head: upright, and added by a full lunge.
REARED = np.array([0, 0.15, 0.7, 1.15, 1.25, 1.0, 0.45, 0])
LUNGED = np.array([0.1, 0.15, -0.3, -0.8, -1.05, -0.95, -0.55, 0])
GRAZING_ROOM = 0.35  # the share of their usual distance from the ground that a feeding head and neck keep
STEEPEST_NECK = 0.88  # the sine of the angle at which a neck hangs to graze


def slant(body: Body, chest: Floats, rump: Floats) -> Floats:
    """The pitch of a body whose chest and rump are at these heights; -1 is lying down."""
    if body.legs is None or not body.legs.front.any():
        return np.zeros_like(chest)
    return np.arcsin(((chest - rump) * body.drop / body.trunk).clip(-0.6, 0.78))


def _grazing_head(body: Body) -> tuple[float, float]:
    """The elevation of a head that feeds from the ground, and the height of its base."""
    length = float(np.linalg.norm(body.spans[body.head]))
    sine = min(0.9, 0.6 * body.skeleton.heads[body.head, 2] / length)
    return -float(np.arcsin(sine)), sine * length + GRAZING_ROOM * body.floors[body.head]


def _neck_span(body: Body) -> Floats:
    return body.spans[body.neck].sum(0)


def stoop(body: Body, play: Performance) -> None:
    """Lower the body by as much as the neck falls short of the ground."""
    if body.legs is None or not play["graze"].any():
        return
    shoulders = body.skeleton.tails[body.spine[-1], 2]
    short = max(shoulders - STEEPEST_NECK * np.linalg.norm(_neck_span(body)) - _grazing_head(body)[1], 0)
    if body.legs.front.any():
        play.add("chest", -play["graze"] * min(short / body.drop + 0.05, 0.55))
        return
    rise = np.sin(body.incline)
    tipped = np.clip(rise - short / body.trunk, -0.45, rise - 0.15)
    play.add("pitch", play["graze"] * (np.arcsin(tipped) - body.incline))
    play.add("rump", -play["graze"] * np.clip((short - (rise - tipped) * body.trunk) / body.drop, 0.08, 0.5))


def _neck_and_head(body: Body, play: Performance, angles: Floats, pitch: Floats) -> None:
    """The head holds steady against the body's rocking, unless it is limp."""
    bones = [*body.neck, body.head]
    share = np.arange(1, len(bones) + 1) / len(bones)
    steady = share * (0.8 if body.neck else 0.15) * (1 - play["limp"][:, None])
    chest = angles[:, :, body.spine[-1]].copy()
    chest[2] += play["level"] * body.incline
    angles[:, :, bones] = chest[..., None] * (1 - steady)
    yaws, rolls, pitches = angles
    yaws[:, bones] += play["look"][:, None] * (share if body.neck else 0.4)
    rolls[:, bones] += play["tilt"][:, None] * share**2
    pitches[:, body.head] += play["head"] * (1 if body.neck else 0.6)
    pitches[:, body.neck] += play["neck"][:, None] * (0.7 + 0.6 * share[:-1])
    if body.legs is None:
        return
    graze = play["graze"].clip(0, 1)
    head_elevation, head_height = _grazing_head(body)
    pitches[:, body.head] += graze * (
        head_elevation - body.elevations[body.head] - pitch * (1 - steady[:, -1])
    )
    if body.neck:
        pitches[:, body.neck] -= play["reach"][:, None] * (body.elevations[body.neck] - 0.05).clip(0.15)
        span = _neck_span(body)
        shoulders = body.skeleton.tails[body.spine[-1]] - body.pivot
        height = body.pivot[2] + play["rump"] * body.drop + shoulders[2] * np.cos(pitch)
        height -= shoulders[1] * np.sin(pitch)
        hang = np.arcsin(((head_height - height) / np.linalg.norm(span)).clip(-STEEPEST_NECK, 0.3))
        straightened = 0.7 * (elevation(span) - body.elevations[body.neck])
        grazing = (hang - elevation(span) + 0.5 * play["neck"])[:, None] + straightened
        pitches[:, body.neck] += graze[:, None] * (grazing - pitches[:, body.neck])


def _tail(body: Body, play: Performance, angles: Floats, headings: Floats) -> None:
    """Each bone does what the one before it did a moment ago."""
    share = np.arange(1, len(body.tail) + 1) / len(body.tail)
    earlier = play.times[:, None] - body.build.tail_lag * share

    def late(values: Floats) -> Floats:
        return np.interp(earlier, play.times, values)

    yaw, roll, pitch = angles[:, :, body.spine[0]]
    limp, rest = play["limp"][:, None], body.elevations[body.tail]
    # A hanging tail is held out of the way of a rump that goes down.
    stream = np.maximum(late(play["stream"]), (rest < 0) * (-0.45 * play["rump"][:, None]).clip(0))
    lift = late(play["tail"]) * (0.6 + 0.6 * share) + late(play["curl"]) * share - stream * rest
    if body.legs:
        height = play["altitude"] + (play["lift"] * body.leg + play["rump"] * body.drop) / body.size
        lift -= (0.16 * FPS * late(np.gradient(height))).clip(-0.45, 0.45) * share
        lift -= late(pitch + play["level"] * body.incline) * (1 - 0.55 * share**0.5 * (1 - limp))
    else:
        lift -= late(pitch)
    wag = late(play["wag"]) * (0.4 + 0.9 * share)
    trailing = (late(headings) - headings[:, None]).clip(-0.8, 0.8) * (not body.build.winding)
    angles[0][:, body.tail] = late(yaw) + trailing - wag * np.cos(rest + lift) - late(play["wrap"]) * share
    angles[1][:, body.tail] = roll[:, None] + wag * np.sin(rest + lift)
    angles[2][:, body.tail] = -lift


def bend_trunk(body: Body, play: Performance, headings: Floats) -> Floats:
    """Angles [3, T, J] from the heading. Bones that are not part of the trunk are left at 0."""
    angles = np.zeros((3, len(headings), len(body.spans)))
    pitch = play["pitch"] + slant(body, play["chest"], play["rump"]) - play["level"] * body.incline
    turns = np.stack([play["yaw"], play["roll"], pitch])
    curves = np.stack([play["bend"], play["twist"], -play["arch"]])
    angles[:, :, body.spine] = turns[..., None] + curves[..., None] * ALONG_SPINE
    _neck_and_head(body, play, angles, pitch)
    if body.tail:
        _tail(body, play, angles, headings)
    if body.legs is None and body.neck:
        bones = [*body.spine, *body.neck, body.head]
        angles[2][:, bones[:-1]] -= body.elevations[bones[:-1]]
        places = np.linspace(0, len(REARED) - 1, len(bones)).round().astype(int)
        angles[2][:, bones] += play["rear"][:, None] * (REARED + play["reach"][:, None] * LUNGED)[:, places]
    return angles
