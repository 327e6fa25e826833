"""Each edit's time, and how well loops close, key poses are hit and curves are followed, on the posed rig.

.venv/bin/python -m benchmarks.editing [times|quality] [SEEDS]
"""

import statistics
import sys
import time

import bpy
import numpy as np

import motion_avatar_addon
from motion_avatar_addon import api
from motion_avatar_addon.motion.animal.repertoire import actions_of
from motion_avatar_addon.scene.files import start_empty
from motion_avatar_addon.scene.following import curve_through
from motion_avatar_addon.scene.objects import set_frame_rate

from .motions import bends, blocked, degrees_apart, off_curve, seam_jerk, shown, size_of, skate

FPS = 30
CHARACTERS = (
    "a heavy man",
    "a little girl",
    "a knight",
    "a wolf",
    "a horse",
    "an ostrich",
    "a raptor",
    "a spider",
)
CLIPS = ("walks", "runs", "idle", "dances", "jumps", "eats", "attacks", "walks, then sits down")
CURVES = (
    ([(0, 0, 0), (1, -3, 0), (4, -4, 0), (5, -1, 0), (8, 0, 0)], False),
    ([(2, 0, 0), (0, 1.5, 0), (-2, 0, 0), (0, -1.5, 0)], True),
    ([(0, 0, 0), (0, -3, 0.4), (-2.5, -5, 0.8), (-2, -8, 0.6)], False),
)


def character(prompt, seed=0):
    start_empty()
    set_frame_rate(FPS)
    return api.rig([api.generate_avatar(prompt, seed=seed)])


def edits(armature, seconds):
    middle, person = FPS * seconds // 2, api.body_plan(armature) == "biped"
    curve = curve_through(
        np.array(CURVES[0][0]) * size_of(armature) / 1.8 * seconds / 10 * (1 if person else 0.4)
    )
    part = ("waves", "upper body") if person else ("wags its tail", "tail")
    return {
        "Loop": lambda seed: api.loop(armature),
        "In Place": lambda seed: api.in_place(armature),
        "Retake 3 s with a prompt": lambda seed: api.retake(
            armature, "jumps", (middle, middle + 90), seed=seed
        ),
        "Retake some bones throughout": lambda seed: api.retake(armature, part[0], bones=part[1], seed=seed),
        "Fill 1 s": lambda seed: api.fill(armature, frames=(middle, middle + FPS), seed=seed),
        "Extend by 3 s with a prompt": lambda seed: api.extend(armature, "sits down", 3, seed=seed),
        "Vary": lambda seed: api.vary(armature, seed=seed),
        "Follow a curve in a new gait": lambda seed: api.follow(armature, curve, "walks", seconds, seed=seed),
        "Describe": lambda seed: api.describe(armature),
        "Make Editable": lambda seed: api.make_editable(armature),
        "Vary, from the sidebar": lambda seed: bpy.ops.motion_avatar.edit(),
    }


def times(seeds):
    motion_avatar_addon.register()
    table = {}
    for prompt in ("a woman", "a tiger"):
        for seconds in (10, 100):
            armature = character(prompt)
            bpy.context.scene.motion_avatar_edit.tool = "vary"
            walk = api.animate(armature, "walks", seconds)
            for name, edit in edits(armature, seconds).items():
                taken = []
                for seed in range(seeds if seconds == 10 else 1):
                    armature.animation_data.action = walk
                    start = time.perf_counter()
                    edit(seed)
                    taken.append(time.perf_counter() - start)
                table.setdefault(name, []).append(f"{statistics.median(taken):.2f}")
    motion_avatar_addon.unregister()
    print("| Edit | Person, 10 s | 100 s | Tiger, 10 s | 100 s |\n|" + " --- |" * 5)
    for name, row in table.items():
        print(f"| {name} | {' | '.join(row)} |")


def quality(seeds):
    loops, walks, keys, paths = [], [], [], []
    for prompt in CHARACTERS:
        armature = character(prompt)
        size, species = size_of(armature), api.plan(prompt).species
        for seed in range(seeds):
            for words in CLIPS:
                if species != "human" and words == "dances" and "dance" not in actions_of(species):
                    continue
                api.animate(
                    armature, f"{prompt} {words}", seed=seed, loop=words in CLIPS[:3] and seed % 2 == 0
                )
                if not armature.animation_data.action["loop"]:
                    api.loop(armature)
                clip = shown(armature)
                loops.append([degrees_apart(*bends(clip)[[0, -1]]).max(), np.divide(*seam_jerk(clip))])
                walks += [skate(clip, size)] * (words == "walks")
            api.animate(armature, "walks, then sits down", 6, seed)
            truth, frames = shown(armature), np.arange(1, 182, 30)
            blocked(armature, frames.tolist(), "CONSTANT")
            api.fill(armature, seed=seed)
            keys.append(degrees_apart(truth.rotations, shown(armature).rotations)[frames - 1].max())
            for points, closed in CURVES:
                curve = curve_through(np.array(points) * size / 1.8, closed)
                api.follow(armature, curve, "walks", seed=seed)
                paths.append([100 * off_curve(shown(armature), curve) / size, skate(shown(armature), size)])
    print("| Measure | Cases | Mean | Worst |\n| --- | --- | --- | --- |")
    for name, values in {
        "A loop's ends, degrees apart": np.array(loops)[:, 0],
        "Jerk at its seam, of the worst elsewhere": np.array(loops)[:, 1],
        "Skate of walk loops, cm/s": walks,
        "Key poses, degrees off": keys,
        "Hips off a curve, % of body length": np.array(paths)[:, 0],
        "Skate along a curve, cm/s": np.array(paths)[:, 1],
    }.items():
        print(f"| {name} | {len(values)} | {np.mean(values):.2f} | {np.max(values):.2f} |")
    return loops, walks, keys, paths


def main(which="times quality", seeds="2"):
    for part in (times, quality):
        if part.__name__ in which:
            part(int(seeds))


if __name__ == "__main__":
    main(*sys.argv[1:])
