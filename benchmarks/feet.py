"""Foot skate and sinking, measured on the posed rig and its deformed mesh.

.venv/bin/python -m benchmarks.feet
"""

import bpy
import numpy as np

from motion_avatar_addon import api
from motion_avatar_addon.scene.files import start_empty
from motion_avatar_addon.scene.meshes import read_object, rest_vertices
from motion_avatar_addon.scene.objects import frame_rate, meshes_of

PEOPLE = ("an old woman in a red coat", "a heavy man in boots", "a little girl", "a tall knight")
WALKS = (
    "walks forward",
    "walks slowly",
    "walks backwards",
    "walks in a circle",
    "walks forward for 20 seconds",
)
OTHERS = ("runs", "jumps", "kicks", "sits down", "crouches", "dances", "turns around", "walks, then waves")


def measure_feet(armature):
    """Skate in cm/s, the deepest sinking in cm and the distance covered in m, all at a size of 1.8 m."""
    meshes = meshes_of(armature)
    rest = rest_vertices(meshes)
    floor, scale = rest[:, 2].min(), 1.8 / np.ptp(rest, axis=0).max()
    feet = rest[:, 2] < floor + 0.12 / scale
    first, last = map(round, armature.animation_data.action.frame_range)
    bones = [armature.pose.bones[side + name] for side in ("Left", "Right") for name in ("Foot", "ToeBase")]
    joints, lowest = [], []
    for frame in range(first, last + 1):
        bpy.context.scene.frame_set(frame)
        joints.append([(armature.matrix_world @ bone.head).xy for bone in bones])
        lowest.append(np.concatenate([read_object(mesh).shown.vertices for mesh in meshes])[feet, 2].min())
    steps = np.linalg.norm(np.diff(joints, axis=0), axis=-1) * scale
    skate = steps.min(1).mean() * frame_rate()  # the slower joint of the slower foot
    return 100 * skate, 100 * (floor - min(lowest)) * scale, steps.sum(0).min()


def main():
    print("| motion | skate, mean | skate, worst | deepest sinking |\n| --- | --- | --- | --- |")
    results = {motion: [] for motion in WALKS + OTHERS}
    for seed, person in enumerate(PEOPLE):
        start_empty()
        armature = api.rig([api.generate_avatar(person, seed=seed)])
        for motion, found in results.items():
            api.animate(armature, motion, seed=seed)
            found.append(measure_feet(armature))
    for motion, found in results.items():
        skates, sinkings, covered = np.transpose(found)
        note = f" ({covered.min():.1f} m or more)" if motion in WALKS else ""
        print(f"| {motion}{note} | {skates.mean():.2f} | {skates.max():.2f} | {sinkings.max():.2f} |")


if __name__ == "__main__":
    main()
