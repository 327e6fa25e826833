"""Make Editable, measured on what the scene plays.

python -m benchmarks.editable peer             10 s clips, beside Blender's own Bake Action and Decimate
python -m benchmarks.editable growth [BLEND]   the time for longer clips, or for the file's active rig
python -m benchmarks.editable creatures FOLDER three clips of each artist's character in it
"""

import argparse
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np

from motion_avatar_addon import api
from motion_avatar_addon.core.rotations import inverse, to_rotvec
from motion_avatar_addon.scene import layers
from motion_avatar_addon.scene.armatures import body_bones
from motion_avatar_addon.scene.curves import key_field
from motion_avatar_addon.scene.files import import_character, start_empty
from motion_avatar_addon.scene.iklimbs import rotation_of
from motion_avatar_addon.scene.objects import frame_rate, meshes_of, select_only
from motion_avatar_addon.scene.sampling import playing_frames, sample_poses
from motion_avatar_addon.scene.targets import read_target
from motion_avatar_addon.scene.versions import curves_of, play_action

PROMPTS = ("a woman walks, turns around, then waves", "a red fox trots, jumps, then sits")
DECIMATIONS = (0.004, 0.001)  # Decimate's largest allowed change of a curve
RESTING = 1  # cm/s under which a toe of the original counts as planted


class Original:
    """Lengths are in cm, with the character scaled so that its longest side is 1.8 m."""

    def __init__(self, armature):
        target = read_target(armature)
        self.names = [bone.name for bone in body_bones(armature)]
        ends = [target.mapped.chains[leg].bones[-1] for leg in target.mapped.legs]
        self.toes = [self.names.index(target.skeleton.names[bone]) for bone in ends]
        self.scale = 180 / np.ptp(target.rig.vertices, axis=0).max()
        self.frames = playing_frames(armature)
        self.poses = self.shown(armature)

    def shown(self, armature):
        bones = [armature.pose.bones.find(name) for name in self.names]
        return np.array(armature.matrix_world) @ sample_poses(armature, self.frames)[:, bones]

    def compare(self, armature):
        """The worst joint, the worst bone in degrees, and the mean speed of planted toes."""
        poses = self.shown(armature)
        before, after = (self.scale * each[..., :3, 3] for each in (self.poses, poses))
        turns = to_rotvec(inverse(rotation_of(self.poses)) @ rotation_of(poses))
        was, now = (
            np.linalg.norm(np.diff(each[:, self.toes], axis=0), axis=2) * frame_rate()
            for each in (before, after)
        )
        slide = now[was < RESTING].mean() if (was < RESTING).any() else 0.0
        return (
            np.linalg.norm(after - before, axis=2).max(),
            np.degrees(np.linalg.norm(turns, axis=2).max()),
            slide,
        )


def count_keys(action):
    """As two cells: all of them, and the frames on which a bone has any, which the dope sheet shows."""
    keys = [
        (curve.group.name, frame)
        for curve in curves_of(action)
        for frame in key_field(curve, "co")[::2].tolist()
    ]
    return f"{len(keys)} | {len(set(keys))}"


def bake_and_decimate(armature, change):
    frames = playing_frames(armature)
    for mesh in meshes_of(armature):  # which the bake would deform in every frame
        bpy.data.objects.remove(mesh)
    select_only([armature], armature)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.nla.bake(frame_start=frames[0], frame_end=frames[-1], visual_keying=True, bake_types={"POSE"})
    area = bpy.context.window.screen.areas[-1]
    area.type = "GRAPH_EDITOR"
    with bpy.context.temp_override(area=area, region=area.regions[-1]):
        bpy.ops.graph.select_all(action="SELECT")
        bpy.ops.graph.decimate(mode="ERROR", remove_error_margin=change)
    return armature.animation_data.action


def peer(options):
    print(
        "| method | keys | bone keys | worst joint, cm | worst bone, degrees | planted toes, cm/s | CPU s |"
    )
    print("| --- " * 7 + "|")
    methods = [(f"Make Editable, {cm} cm", api.make_editable, cm) for cm in (0.05, 0.5, 2)]
    methods += [(f"Bake and Decimate, {change}", bake_and_decimate, change) for change in DECIMATIONS]
    with tempfile.TemporaryDirectory() as folder:
        for prompt in PROMPTS:
            start_empty()
            armature = api.rig([api.generate_avatar(prompt)])
            action = api.animate(armature, prompt, seconds=10)
            name, original, path = armature.name, Original(armature), str(Path(folder, "clip.blend"))
            print(f"| **{prompt}** | {count_keys(action)} | | | {original.compare(armature)[2]:.2f} | |")
            bpy.ops.wm.save_as_mainfile(filepath=path)
            for label, method, setting in methods:
                bpy.ops.wm.open_mainfile(filepath=path)
                armature, began = bpy.data.objects[name], time.process_time()
                keys, seconds = count_keys(method(armature, setting)), time.process_time() - began
                cm, degrees, slide = original.compare(armature)
                print(f"| {label} | {keys} | {cm:.2f} | {degrees:.2f} | {slide:.2f} | {seconds:.2f} |")


def growth(options):
    if options.path:
        bpy.ops.wm.open_mainfile(filepath=str(options.path))
    else:
        start_empty()
        api.rig([api.generate_avatar("a woman")])
    armature = bpy.context.view_layer.objects.active
    for seconds in (10,) if options.path else (10, 30, 60):
        api.animate(armature, "dances", seconds=seconds)
        began = time.process_time()
        figures = api.make_editable(armature)[layers.EDITABLE].to_dict()
        print(f"{seconds} s: {time.process_time() - began:.2f} CPU s, {figures}")


def creatures(options):
    rows, limbs = [], np.zeros(2, int)
    for path in sorted(p for p in options.path.rglob("*") if p.suffix in (".glb", ".gltf", ".fbx")):
        start_empty()
        armatures = [obj for obj in import_character(path) if obj.type == "ARMATURE"]
        armature = max(armatures, key=lambda obj: len(obj.data.bones))
        clips = [
            action
            for action in bpy.data.actions
            if np.ptp(action.frame_range) > 5
            and any("bones" in curve.data_path for curve in curves_of(action))
        ]
        for action in clips[:: len(clips) // 3 or 1][:3]:
            play_action(armature, action)
            layers.settle(armature)
            original = Original(armature)
            figures = api.make_editable(armature)[layers.EDITABLE]
            rows.append((figures["share"], *original.compare(armature)))
            limbs += figures["limbs"], figures["without_ik"]
            print(path.stem, action.name, np.round(rows[-1], 2), limbs, flush=True)
    print("{} limbs follow their controls, and {} do not".format(*limbs))
    print(f"{len(rows)} clips: share kept, worst joint in cm, worst bone in degrees, planted toes in cm/s")
    for label, share in (("median", 50), ("95th percentile", 95), ("worst", 100)):
        print(label, np.percentile(rows, share, axis=0).round(2))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = {command.__name__: command for command in (peer, growth, creatures)}
    parser.add_argument("command", choices=commands)
    parser.add_argument("path", nargs="?", type=Path)
    options = parser.parse_args()
    commands[options.command](options)


if __name__ == "__main__":
    main()
