"""Everything that differs between Blender 4.2 and 5."""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.types import ID, Action, FCurve, NlaStrip, NlaTrack, Object

SLOTTED = bpy.app.version >= (4, 4)


def play_new_action(obj: Object, name: str) -> Action:
    action = bpy.data.actions.new(name)
    obj.animation_data.action = action
    if SLOTTED:
        obj.animation_data.action_slot = slot = action.slots.new("OBJECT", obj.name)
        action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True)
    return action


def play_action(owner: ID, action: Action) -> None:
    data = owner.animation_data or owner.animation_data_create()
    data.action = action
    if SLOTTED and not data.action_slot:
        data.action_slot = next(iter(data.action_suitable_slots), None)


def new_curve(action: Action, path: str, index: int, group: str) -> FCurve:
    owner = action.layers[0].strips[0].channelbags[0] if SLOTTED else action
    curve = owner.fcurves.new(path, index=index)
    curve.group = owner.groups.get(group) or owner.groups.new(group)
    return curve


def push_down(obj: Object) -> tuple[NlaTrack, NlaStrip]:
    """Put the playing action on a new NLA track."""
    data = obj.animation_data
    track = data.nla_tracks.new()
    track.name = data.action.name
    strip = track.strips.new(data.action.name, int(data.action.frame_range[0]), data.action)
    if SLOTTED and data.action_slot:
        strip.action_slot = data.action_slot
    return track, strip


def play_if(obj: Object, action: Action, suits: Callable[[list[FCurve]], bool]) -> bool:
    """Play the action, by the first of its slots whose curves suit. False if none does."""
    for owner in _curve_owners(action):
        if suits(list(owner.fcurves)):
            obj.animation_data.action = action
            if SLOTTED:
                obj.animation_data.action_slot = owner.slot
            return True
    return False


def curves_of(action: Action) -> list[FCurve]:
    return [curve for owner in _curve_owners(action) for curve in owner.fcurves]


def _curve_owners(action: Action) -> list[Any]:
    if not SLOTTED:
        return [action]
    return [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]


def selected_bones(armature: Object) -> list[str]:
    return [
        bone.name for bone in armature.pose.bones if (bone if bpy.app.version >= (5, 0) else bone.bone).select
    ]
