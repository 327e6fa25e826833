"""An editable action in the NLA, with its corrections playing over it. It needs no library.

The NLA and the IK switches belong to the object, so they would go on acting under any other action that
the artist picks. `settle` makes them suit the playing action, and `watch` has it called when that changes.
"""

from typing import Any

import bpy
from bpy.types import Action, AnimData, NlaTrack, Object, PoseBone, Scene

from .versions import curves_of, play_action, play_new_action, push_down

EDITABLE = "motion_avatar_editable"  # custom properties: of an editable action, its report;
CORRECTS = "motion_avatar_corrects"  # of its corrections, that action;
SETTLED = "motion_avatar_settled"  # of the object, the name of the action that it was last settled for;
CONTROL = "motion_avatar_control"  # of a bone that Make Editable added, what it is;
SWITCH = "IK"  # and of a foot or hand control, how far its limb follows it
COLLECTION = "IK Controls"
TOLERANCE, LEAST_TOLERANCE, MOST_TOLERANCE = 0.5, 0.05, 10  # cm
SUFFIX = " Editable"


def editable_of(action: Action | None) -> Action | None:
    """The action that these corrections play over. None for any other action."""
    return action.get(CORRECTS) if action else None


def corrections_of(action: Action) -> Action | None:
    return next((other for other in bpy.data.actions if editable_of(other) == action), None)


def stem(action: Action) -> str:
    """Its name without our suffix, and short enough to take one."""
    return str(action.name).partition(SUFFIX)[0].encode()[:47].decode(errors="ignore")


def ik_switches(armature: Object) -> list[PoseBone]:
    return [bone for bone in armature.pose.bones if SWITCH in bone and CONTROL in bone.bone]


def add_layer(armature: Object) -> Action:
    """Put the playing action in the NLA, and play an empty one over it."""
    data = armature.animation_data
    editable = data.action
    if editable not in _stacks(data):
        push_down(armature)[1].extrapolation = data.action_extrapolation
    corrections = play_new_action(armature, f"{stem(editable)} Corrections")
    corrections[CORRECTS], corrections.use_fake_user = editable, True
    corrections.use_frame_range = True
    corrections.frame_start, corrections.frame_end = editable.frame_range
    settle(armature)
    return corrections


def choose_layer(armature: Object, editable: Action, corrections: bool) -> None:
    """Have new keys go to the corrections, or else to the editable action, which then plays by itself."""
    data = armature.animation_data
    data.action = editable
    settle(armature)
    if corrections and (found := corrections_of(editable)):
        if editable not in _stacks(data):
            push_down(armature)
        data.action = found
        settle(armature)
    elif corrections:
        add_layer(armature)


def shelve(armature: Object, start: float) -> None:
    """Make way for a new action. What was playing goes to the NLA, and plays on before `start`."""
    data = armature.animation_data or armature.animation_data_create()
    data.use_tweak_mode = False
    solo = any(track.is_solo for track in data.nla_tracks)
    for track in data.nla_tracks if solo or not data.use_nla else ():  # either would hide what comes next
        track.mute = not (data.use_nla and track.is_solo)
        if track.is_solo:
            track.is_solo = False
    data.use_nla = True
    if data.action:
        stacks = _stacks(data)
        tracks = [track for track in stacks.get(editable_of(data.action), []) if not track.mute]
        if data.action in stacks:
            track = stacks[data.action][0]
        else:
            track, strip = push_down(armature)
            strip.blend_type = data.action_blend_type
        for each in (*tracks, track):
            last = each.strips[-1]
            each.mute = last.frame_start + 1 >= start
            if not each.mute:  # or bones that the new action leaves alone would go on moving
                last.use_sync_length, last.action_frame_end = False, min(last.action_frame_end, start)
        _forget_corrections(armature, data.action)
        data.action = None
    data.action_blend_type, data.action_influence = "REPLACE", 1
    data.action_extrapolation = "HOLD_FORWARD" if any(not track.mute for track in data.nla_tracks) else "HOLD"


def settle(armature: Object) -> None:
    """Corrections play over their editable action. Any other action plays alone, without the IK controls."""
    data = armature.animation_data
    action, before = data.action, armature.get(SETTLED)
    if before is None and not editable_of(action):
        return
    armature[SETTLED] = action.name if action else ""
    stacks, under = _stacks(data), editable_of(action)
    layered = data.action_blend_type == "COMBINE" and any(not stack[0].mute for stack in stacks.values())
    begun = action and not under and not before and action.frame_range[1] - action.frame_range[0] <= 1
    if not action or (begun and layered):  # the artist has pushed the corrections down, and keys more
        return
    play_action(armature, action)  # Blender looks for a slot with the name of the last, which was ours
    for editable, stack in stacks.items():
        strip = stack[0].strips[0]
        if editable == under:
            strip.action_frame_end = strip.action.frame_range[1]
            for track in stack:
                track.mute = any(own.action == action for own in track.strips)
        elif (layered and not under) or action.frame_range[0] <= strip.frame_start + 1:
            for track in stack:
                track.mute = True
    if under or layered:
        data.action_blend_type = "COMBINE" if under else "REPLACE"
    _forget_corrections(armature, bpy.data.actions.get(before or ""))
    for bone in ik_switches(armature):
        bone[SWITCH] = 0.0
    if controls := armature.data.collections_all.get(COLLECTION):
        controls.is_visible = bool(under) or EDITABLE in action
    armature.update_tag(refresh={"OBJECT", "DATA", "TIME"})


def watch() -> None:
    for handlers in (bpy.app.handlers.depsgraph_update_pre, bpy.app.handlers.frame_change_pre):
        if _settle_changed not in handlers:
            handlers.append(_settle_changed)


def stop_watching() -> None:
    for handlers in (bpy.app.handlers.depsgraph_update_pre, bpy.app.handlers.frame_change_pre):
        if _settle_changed in handlers:
            handlers.remove(_settle_changed)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _settle_changed(scene: Scene, *_: Any) -> None:
    for obj in scene.objects if bpy.data.armatures else ():
        data = SETTLED in obj and not obj.library and obj.animation_data
        if data and not data.use_tweak_mode and obj[SETTLED] != getattr(data.action, "name", ""):
            settle(obj)


def _stacks(data: AnimData) -> dict[Action | None, list[NlaTrack]]:
    """Each editable action's own track, and the layers that are combined straight over it."""
    stacks: dict[Action | None, list[NlaTrack]] = {}
    stack: list[NlaTrack] = []
    for track in data.nla_tracks:
        strips = [strip for strip in track.strips if strip.action]
        if len(strips) == 1 and EDITABLE in strips[0].action and strips[0].action not in stacks:
            stack = stacks[strips[0].action] = [track]
        elif strips and all(strip.blend_type == "COMBINE" for strip in strips):
            stack.append(track)
        else:
            stack = []
    return stacks


def _forget_corrections(armature: Object, action: Action | None) -> None:
    """Blender leaves a channel as it was last played, so a correction would stay where nothing keys it."""
    paths = {curve.data_path for curve in curves_of(action)} if action and editable_of(action) else set()
    for bone in armature.pose.bones if paths else ():
        for channel in ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale"):
            if bone.path_from_id(channel) in paths:
                setattr(bone, channel, bone.bl_rna.properties[channel].default_array)
