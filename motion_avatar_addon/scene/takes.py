"""Several takes of one edit, to flip through and keep. The sidebar reads them too, without our libraries."""

import zlib
from array import array
from collections.abc import Sequence
from uuid import uuid4

import bpy
from bpy.types import Action, Object

from ..core.errors import MotionAvatarError
from .layers import settle
from .versions import curves_of, play_action

TAKE = "motion_avatar_take"  # a custom property of an action: its set, its number, and its keys' checksum


def offer(takes: Sequence[Action]) -> None:
    family = uuid4().hex
    for number, take in enumerate(takes):
        take[TAKE] = {"set": family, "number": number, "keys": _checksum(take)}
        take.use_fake_user = True


def takes_of(armature: Object) -> list[Action]:
    """The playing action and its rivals, or nothing if it has none."""
    playing = armature.animation_data and armature.animation_data.action
    if not playing or TAKE not in playing:
        return []
    takes = [own for own in bpy.data.actions if TAKE in own and own[TAKE]["set"] == playing[TAKE]["set"]]
    return sorted(takes, key=lambda take: take[TAKE]["number"])


def flip(armature: Object, by: int) -> Action:
    takes, data = _required(armature), armature.animation_data
    data.use_tweak_mode = False
    play_action(armature, takes[(takes.index(data.action) + by) % len(takes)])
    settle(armature)
    bpy.context.scene.frame_set(bpy.context.scene.frame_current)
    return data.action


def keep(armature: Object) -> Action:
    """The other takes are deleted, but for those that the artist has changed or put to use."""
    takes = _required(armature)
    kept = armature.animation_data.action
    for take in takes:
        if take != kept and take.users <= take.use_fake_user and take[TAKE]["keys"] == _checksum(take):
            bpy.data.actions.remove(take)
        else:
            del take[TAKE]
    return kept


def _required(armature: Object) -> list[Action]:
    if not (takes := takes_of(armature)):
        raise MotionAvatarError(f"{armature.name} has no takes to choose from: make several first.")
    return takes


def _checksum(action: Action) -> str:
    total = 0
    for curve in curves_of(action):
        for field in ("co", "handle_left", "handle_right"):
            values = array("f", bytes(8 * len(curve.keyframe_points)))
            curve.keyframe_points.foreach_get(field, values)
            total = zlib.crc32(values, total + len(curve.modifiers))
    return str(total)
