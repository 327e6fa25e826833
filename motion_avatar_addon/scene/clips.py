"""Which clips a rig has, and each one sampled in every frame for export."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Action, Key, Object, Scene

from ..core.arrays import Floats
from ..core.errors import MotionAvatarError
from ..core.limits import check_file_frames
from ..formats.asset import Take
from .layers import EDITABLE, editable_of
from .sampling import played
from .versions import curves_of, play_action

CLIP = (
    "clip"  # a custom property of an action: its name in a clip set, which Blender's numbering leaves alone
)


def own_clips(armature: Object) -> list[Action]:
    """The actions that it plays or has in its NLA, the newest first, and saved ones that nothing uses."""
    data, paths = armature.animation_data, {bone.path_from_id() for bone in armature.pose.bones}
    strips = [strip.action for track in data.nla_tracks for strip in track.strips] if data else []
    unused = (action for action in bpy.data.actions if action.use_fake_user and action.users == 1)
    spare = [action for action in unused if "seed" not in action]  # ours would be some rig's other takes
    return [
        action
        for action in dict.fromkeys(
            [editable_of(own) or own for own in (data and data.action, *strips[::-1])] + spare
        )
        if action and not editable_of(action)
        if any(curve.data_path.rpartition(".")[0] in paths for curve in curves_of(action))
    ]


def clip_name(armature: Object, action: Action) -> str:
    """Importers put the armature's name before a clip's or after it, and Blender numbers one that it has."""
    plain = re.sub(r"\.\d{3}$", "", action.name).rpartition("|")[2].removesuffix(f"_{armature.name}")
    name = str(action.get(CLIP) or plain)
    return name.removesuffix(" Editable") if EDITABLE in action else name


def find_clip(armature: Object, wanted: Action | str) -> Action:
    if not isinstance(wanted, str):
        return editable_of(wanted) or wanted
    clips = own_clips(armature)
    for action in [*clips, *bpy.data.actions]:
        if wanted == action.name or (
            action in clips and wanted.casefold() == clip_name(armature, action).casefold()
        ):
            return editable_of(action) or action
    listed = ", ".join(clip_name(armature, clip) for clip in clips[:12]) + ", and more" * (len(clips) > 12)
    raise MotionAvatarError(f"{armature.name} has no clip called {wanted}: it has {listed or 'none'}.")


def play_clip(armature: Object, name: str | None) -> None:
    """In a character that was just imported: the clip of this name, or else its first, and no other."""
    if not (clips := own_clips(armature)):
        raise MotionAvatarError("The character has no animation.")
    play_action(armature, find_clip(armature, name) if name else clips[0])
    for track in armature.animation_data.nla_tracks:
        track.mute = True


def shown_take(armature: Object, meshes: Sequence[Object], world: Floats) -> Take | None:
    """What the viewport shows, from its first strip or key to its last. None if nothing moves the rig."""
    spans, scene = _shown(armature), bpy.context.scene
    if not spans:  # its parent, a constraint's target or a shape key may still be animated
        if not bpy.data.actions:
            return None
        take = Take(scene.name, *_sample(armature, meshes, world, None, scene.frame_start, scene.frame_end))
        moving = any(np.ptp(values, axis=0).max() > 1e-5 for values in (take.moves, *take.values.values()))
        return take if moving else None
    actions, firsts, lasts = zip(*spans, strict=True)
    samples = _sample(armature, meshes, world, None, min(firsts), max(lasts))
    clips = list(dict.fromkeys(editable_of(action) or action for action in actions))
    take = Take(clip_name(armature, clips[-1]), *samples)
    return _described(take, clips[0]) if len(clips) == 1 else take


def action_take(armature: Object, meshes: Sequence[Object], world: Floats, action: Action) -> Take:
    samples = _sample(armature, meshes, world, action, *action.frame_range)
    return _described(Take(clip_name(armature, action), *samples), action)


def _described(take: Take, action: Action) -> Take:
    loop = bool(action.get("loop") or (action.use_frame_range and action.use_cyclic))
    return replace(take, loop=loop, speed=action.get("speed"))


def _shown(armature: Object) -> list[tuple[Action, float, float]]:
    """The actions that are heard, from the lowest, each with its first and last frame."""
    if not (data := armature.animation_data):
        return []
    solo = [track for track in data.nla_tracks if track.is_solo]
    tracks = solo or [track for track in data.nla_tracks if not track.mute]
    spans = [
        (strip.action, strip.frame_start, strip.frame_end)
        for track in (tracks if data.use_nla else [])
        for outer in track.strips
        for strip in outer.strips or [outer]  # a meta strip holds others
        if strip.action and not strip.mute and not outer.mute
    ]
    if data.action and curves_of(data.action) and not solo and not data.use_tweak_mode:
        spans.append((data.action, *data.action.frame_range))
    return spans


def _sample(
    armature: Object,
    meshes: Sequence[Object],
    world: Floats,
    action: Action | None,
    first: float,
    last: float,
) -> tuple[Floats, dict[tuple[str, str], Floats]]:
    """The bones' moves where `world` places the rig, then the object's own, and the shape keys' values."""
    frames = range(round(first), max(round(last), round(first) + 1) + 1)
    check_file_frames(action.name if action else armature.name, len(frames))
    bones = armature.pose.bones
    poses = np.empty((len(frames), 16 * len(bones)), np.float32)
    places = np.empty((len(frames), 4, 4))
    with (
        played(armature, action) as (double, graph),
        _keys(armature, meshes, double, graph.scene, action) as keys,
    ):
        values = {
            name: np.empty((len(frames), len(key.key_blocks)), np.float32) for name, key in keys.items()
        }
        for row, frame in enumerate(frames):
            graph.scene.frame_set(frame)
            posed = double.evaluated_get(graph)
            posed.pose.bones.foreach_get("matrix", poses[row])
            places[row] = posed.matrix_world
            for name, key in keys.items():
                key.evaluated_get(graph).key_blocks.foreach_get("value", values[name][row])
        shapes: dict[tuple[str, str], Floats] = {
            (name, block.name): track.astype(float)
            for name, key in keys.items()
            for block, track in zip(key.key_blocks, values[name].T, strict=True)
        }
    own = poses.reshape(len(frames), -1, 4, 4).swapaxes(2, 3) @ np.linalg.inv(
        [b.bone.matrix_local for b in bones]
    )
    own = np.concatenate([own, np.broadcast_to(np.eye(4), (len(frames), 1, 4, 4))], 1)
    moves = (world @ np.linalg.pinv(places[0]) @ places)[:, None] @ own @ np.linalg.inv(world)
    if not np.isfinite(moves).all():
        raise MotionAvatarError(f"Some keys of {armature.name} are NaN or infinite: delete them first.")
    return moves, shapes


@contextmanager
def _keys(
    armature: Object, meshes: Sequence[Object], double: Object, scene: Scene, action: Action | None
) -> Iterator[dict[str, Key]]:
    """Copies of the animated shape keys, by object, on no vertices and driven by the stand-in."""
    made, keys = [], {}
    try:
        for obj in meshes:
            if obj.data.shape_keys and obj.data.shape_keys.animation_data:
                mesh = obj.data.copy()
                mesh.clear_geometry()
                made += [mesh, holder := bpy.data.objects.new(obj.name, mesh)]
                scene.collection.objects.link(holder)
                key = keys[obj.name] = mesh.shape_keys
                drivers = (curve.driver for curve in key.animation_data.drivers)
                for target in (
                    own for driver in drivers for each in driver.variables for own in each.targets
                ):
                    if target.id == armature:
                        target.id = double
                if action and any(curve.data_path.startswith("key_blocks") for curve in curves_of(action)):
                    play_action(key, action)
        yield keys
    finally:
        bpy.data.batch_remove(made)
