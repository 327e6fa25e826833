"""Wings, fins and arms, which turn with the chest."""

import numpy as np

from ....core.arrays import LEFT, UP, Floats, unit
from ....core.skeleton import SIDES
from .body import Body
from .performance import Performance
from .turning import about, orient


def _mirrored(rotations: Floats, side: str) -> Floats:
    return rotations if side == "Left" else rotations * np.outer((-1, 1, 1), (-1, 1, 1))


def pose_wings(body: Body, play: Performance, rotations: Floats) -> None:
    """A wing folds within its own plane, which droops against the flank; then it flaps about the trunk."""
    left = body.skeleton.chain("LeftWing")
    if not left:
        return
    spans, share = body.spans[left], np.linspace(0, 1, len(left))
    backward = np.arctan2(spans[:, 1], spans[:, 0])
    flattening = np.cross(unit(spans), unit(spans * (1, 1, 0)))
    folded = np.radians(body.build.folded)[np.round(2 * share).astype(int)]
    if body.build.droop > 0:  # a long upper arm lies further back, to keep the elbow off the ground
        room = 0.4 * body.skeleton.heads[left[0], 2] / np.linalg.norm(spans[0])
        folded[0] = max(folded[0], np.arccos(min(room, 1)))
    folding = folded - backward
    for side, sign in zip(SIDES, (1, -1), strict=True):
        leading = sign == play.hand
        spread = (play["spread"] + leading * play["unfurl"]).clip(0, 1)[:, None]
        shut = 1 - spread
        sweep = folding * (shut + spread * play["tuck"][:, None])
        sweep += play["sweep"][:, None] * (0.6 + 0.4 * share)
        flap = (play["flap"] + leading * play["wing"])[:, None] + play["tip"][:, None] * share
        plane = orient(0 * flap, np.radians(body.build.droop) * shut - flap, 0 * flap)
        # The chord lies along the trunk when folded, and along the line of flight when spread.
        pitch = body.incline * np.maximum(shut, play["level"][:, None]) + play["feather"][:, None]
        turn = about(-LEFT, pitch + np.radians(body.build.rake) * shut) @ plane @ about(UP, sweep)
        turn = turn @ about(flattening, shut + 0 * share)
        wing = body.skeleton.chain(f"{side}Wing")
        rotations[:, wing] = rotations[:, body.spine[-1:]] @ _mirrored(turn, side)


def pose_arms(body: Body, play: Performance, rotations: Floats) -> None:
    for side, sign in zip(SIDES, (1, -1), strict=True):
        if bones := body.skeleton.chain(f"{side}Arm"):
            raised = (play["arms"] + (sign == play.hand) * play["arm"])[:, None] * (0, 0.9, 1, 1.1)
            turn = orient(play["arms_out"][:, None] * (0, 1, 0.8, 0.5), 0 * raised, raised)
            rotations[:, bones] = rotations[:, body.spine[-1:]] @ _mirrored(turn, side)
