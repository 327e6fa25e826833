"""Measures of a rig's motion, shared by the editing tests and benchmarks."""

import numpy as np
from mathutils.geometry import interpolate_bezier
from scipy.spatial import KDTree

from motion_avatar_addon.core.rotations import inverse, to_rotvec
from motion_avatar_addon.scene.meshes import rest_vertices
from motion_avatar_addon.scene.objects import meshes_of
from motion_avatar_addon.scene.sampling import as_clip, playing_frames, sample_poses
from motion_avatar_addon.scene.targets import read_target
from motion_avatar_addon.scene.versions import curves_of, new_curve, play_new_action


def shown(armature):
    """What it plays, as a clip in the world."""
    target = read_target(armature)
    poses = sample_poses(armature, playing_frames(armature))
    return as_clip(armature, target.rig.matrix, target.skeleton, poses)


def bends(clip):
    """Each bone's rotation from its parent's. A root's is left out, as it carries the travel."""
    parents = np.array(clip.skeleton.parents)
    return inverse(clip.rotations[:, parents[parents >= 0]]) @ clip.rotations[:, parents >= 0]


def degrees_apart(first, second):
    return np.degrees(np.linalg.norm(to_rotvec(inverse(first) @ second), axis=-1))


def seam_jerk(clip):
    """Of a loop played on, from its joints' rotations: the worst at the seam, and the worst elsewhere."""
    turns = bends(clip)[:-1]
    jerks = np.linalg.norm(np.diff(np.concatenate([turns, turns[:3]]), 3, axis=0), axis=(2, 3)).mean(1)
    return jerks[-3:].max(), jerks[:-3].max()


def blocked(armature, frames, interpolation):
    """As an artist would key it: only these frames of the playing action."""
    old = armature.animation_data.action
    new = play_new_action(armature, "Blocking")
    for curve in curves_of(old):
        own = new_curve(new, curve.data_path, curve.array_index, curve.group.name)
        for frame in frames:
            own.keyframe_points.insert(frame, curve.evaluate(frame)).interpolation = interpolation
    return new


def skate(clip, size):
    """In cm/s at a size of 1.8 m: the slower half of the feet, each by its slower joint."""
    feet = [name.removesuffix("Foot") for name in clip.skeleton.names if name.endswith("Foot")]
    joints = np.array([[clip.path(foot + name)[:, :2] for name in ("Foot", "ToeBase")] for foot in feet])
    speeds = np.linalg.norm(np.diff(joints, axis=2), axis=-1).min(1) * clip.fps
    return 180 / size * np.sort(speeds, 0)[: len(feet) // 2].mean()


def size_of(armature):
    return np.ptp(rest_vertices(meshes_of(armature)), axis=0).max()


def off_curve(clip, curve):
    """How far the hips get from a Bezier curve, over the ground."""
    knots = curve.data.splines[0].bezier_points
    pairs = zip(knots, [*knots[1:], *knots[: curve.data.splines[0].use_cyclic_u]], strict=False)
    points = [
        (curve.matrix_world @ point).xy
        for a, b in pairs
        for point in interpolate_bezier(a.co, a.handle_right, b.handle_left, b.co, 500)
    ]
    return KDTree(points).query(clip.path("Hips")[:, :2])[0].max()
