"""An action on any standard animal skeleton, at 20 frames a second, timed for the size of a wolf."""

import numpy as np

from ....core.arrays import FORWARD, LEFT, UP, Floats
from ....core.clip import Clip
from ....core.errors import MotionAvatarError
from ....core.rotations import rotate
from ....core.skeleton import Skeleton
from ....motion.animal.repertoire import actions_of
from ....motion.layout import FPS
from .body import Body, measure
from .feet import Footing, place_feet
from .legs import pose_legs, shortfall
from .performance import Performance, perform
from .script import Move, moves_of
from .travel import Path, carry, follow_path, follow_track
from .trunk import GRAZING_ROOM, bend_trunk, stoop
from .turning import about, keep_above, orient
from .wings import pose_arms, pose_wings


def variants_of(species: str, action: str) -> list[Move]:
    """The ways in which the species does the action, the plain one first."""
    if action not in actions_of(species):
        raise MotionAvatarError(f'"{action}" is not something that a {species} can do.')
    return list(moves_of(species, action))


def _joints(body: Body, rotations: Floats, hips: Floats) -> Floats:
    """Every bone's head [T, J, 3], from that of the hips."""
    return hips[:, None] + body.descent @ rotate(rotations[:, body.parents], body.offsets)


def _place_hips(body: Body, play: Performance, path: Path, rotations: Floats) -> Floats:
    """The body pitches about its hip joints and yaws about its middle."""
    rest = body.skeleton.heads[body.spine[0]]
    sway = play["sway"] * body.leg - np.sin(play["yaw"]) * (body.pivot[1] - body.centre[1])
    lift = play["lift"] * body.leg + play["rump"] * body.drop + play["altitude"] * body.size
    pivot = body.pivot + np.stack([sway, -play["surge"] * body.leg, lift], axis=-1)
    hips = carry(body, pivot, *path.at(play.times)) + rotate(rotations[:, body.spine[0]], rest - body.pivot)
    backbone = rotate(rotations[:, body.spine], body.spans[body.spine])[..., 2]
    room = (hips[:, 2:] + backbone.cumsum(1) - backbone - body.floors[body.spine]).min(1)
    hips[:, 2] -= np.where(room < 0, room, room * play["grounded"])
    return hips


def _settle(body: Body, play: Performance, footing: Footing, rotations: Floats, hips: Floats) -> None:
    """Sink the hips and tip the chest down, in place, until every planted foot is within reach."""
    assert body.legs
    short = shortfall(
        body, body.legs, play, footing, _joints(body, rotations, hips)[:, body.legs.bones[:, 0]]
    )
    if len(body.legs.sides) != 4:
        hips[:, 2] -= short.max(1)
        return
    front, hind = (short[:, body.legs.front == which].max(1) for which in (1, 0))
    hips[:, 2] -= hind
    apart = body.legs.joints[-1, 0, 1] - body.legs.joints[0, 0, 1]
    tip = about(rotations[:, 0, :, 0], (front - hind) / apart)
    rotations[:, body.spine] = tip[:, None] @ rotations[:, body.spine]


def _rest_on_ground(body: Body, play: Performance, rotations: Floats, hips: Floats) -> None:
    """Lay whatever would pass through the ground along it instead, in place, from the trunk outwards."""
    heights = _joints(body, rotations, hips)[..., 2]
    ends = heights + (rotations[..., 2, :] * body.spans).sum(-1)
    floors = body.floors * (1 - (1 - GRAZING_ROOM) * (1.3 * play["graze"][:, None]).clip(0, 1))
    sunk = (ends < floors - 1e-9).any(0)
    for chain in body.loose:
        if sunk[chain].any():
            height = heights[:, chain[0]]
            lean = rotations[:, body.parents[chain[0]]] @ (
                FORWARD * np.sign(body.spans[chain].sum(0) @ FORWARD)
            )
            for bone in chain:
                span, depth = body.spans[bone], floors[:, bone] - height
                rotations[:, bone] = keep_above(rotations[:, bone], span, depth, lean)
                height = height + rotations[:, bone, 2] @ body.spans[bone]


def _sunken(body: Body, rotations: Floats, positions: Floats) -> Floats:
    """How far [T] the lowest joint is under the ground. A body that rolls over rides up on its knees."""
    ends = positions[..., 2] + (rotations[..., 2, :] * body.spans).sum(-1)
    return (body.floors.min().clip(max=0) - np.minimum(ends, positions[..., 2])[:, 1:].min(1)).clip(0)


def _uphill(clip: Clip, body: Body, slope: float) -> Clip:
    """The same motion on a slope that rises from behind its tail. Its feet are no longer on the ground."""
    tilt = about(-LEFT, np.array(slope))
    foot = np.array([0, body.skeleton.tails[:, 1].max(), 0])
    positions = (clip.positions - foot) @ tilt.T
    positions += (clip.positions[0, 1] - positions[0, 1]) * (1, 1, 0)
    rotations = tilt @ clip.rotations
    positions[..., 2] += _sunken(body, rotations, positions).max()
    rotations[:, 0], positions[:, 0] = clip.rotations[:, 0], positions[:, 1] * (1, 1, 0)
    return Clip(clip.skeleton, FPS, rotations, positions, np.zeros_like(clip.contacts))


def synthesise(
    skeleton: Skeleton,
    species: str,
    action: str,
    rng: np.random.Generator,
    pace: float = 1.0,
    turn: float = 0.0,
    seconds: float | None = None,
    variant: str | None = None,
) -> Clip:
    """`pace` runs from 0.65, slow, to 1.45, fast. `turn` is in radians to the left over the whole clip.

    `variant` is the name of one of `variants_of(species, action)`; the plain one by default.
    """
    moves = [move for move in variants_of(species, action) if variant in (None, move.name)]
    if not moves:
        raise MotionAvatarError(f'A {species} has no way to {action} called "{variant}".')
    move, body = moves[0], measure(skeleton, species)
    play = perform(body, move, rng, pace, turn, seconds)
    stoop(body, play)
    if body.build.winding:
        path, winding = follow_track(body, play, rng)
    else:
        path, winding = follow_path(body, play), np.zeros(1)
    headings = path.at(play.times)[1]
    yaws, rolls, pitches = bend_trunk(body, play, headings)
    rotations = orient(yaws + winding + headings[:, None], rolls, pitches)
    rotations[:, 0] = about(UP, headings)
    hips = _place_hips(body, play, path, rotations)

    footing = place_feet(body, body.legs, play, path) if body.legs else None
    if footing:
        _settle(body, play, footing, rotations, hips)
    pose_wings(body, play, rotations)
    pose_arms(body, play, rotations)
    _rest_on_ground(body, play, rotations, hips)
    for jaw in skeleton.chain("Jaw"):
        opened = rotations[:, body.head] @ about(LEFT, play["jaw"].clip(0))
        height = _joints(body, rotations, hips)[:, jaw, 2]
        rotations[:, jaw] = keep_above(opened, body.spans[jaw], -height, -rotations[:, body.head, :, 1])
    contacts = np.zeros((len(hips), 0, 2), bool)
    if body.legs and footing:
        sockets = _joints(body, rotations, hips)[:, body.legs.bones[:, 0]]
        frames = rotations[:, body.legs.parents]
        rotations[:, body.legs.bones], contacts = pose_legs(body.legs, play, footing, sockets, frames)
    positions = _joints(body, rotations, hips)
    positions[..., 2] += (_sunken(body, rotations, positions) * ~contacts.any((1, 2)))[:, None]
    positions[:, 0] = hips * (1, 1, 0)
    clip = Clip(skeleton, FPS, rotations, positions, contacts.astype(float))
    return _uphill(clip, body, move.slope * rng.uniform(0.8, 1.2)) if move.slope else clip
