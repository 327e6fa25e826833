"""How well artists' own rigs are read, and how their feet and skin meet the ground.

    .venv/bin/python -m benchmarks.retargeting CREATURES_FOLDER     # the folder that holds index.json

The motion is the synthesiser's, spoilt as a model spoils it, so that planting has something to repair.
"""

import json
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from motion_avatar_addon.core.clip import forward_kinematics
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.rotations import about_z, from_rotvec, rotate
from motion_avatar_addon.motion.animal.repertoire import actions_of
from motion_avatar_addon.retarget.legs import ball_path
from motion_avatar_addon.retarget.mapping import map_rig
from motion_avatar_addon.retarget.neutral import neutral_skeleton
from motion_avatar_addon.retarget.puppet import make_puppet
from motion_avatar_addon.retarget.retargeter import play
from motion_avatar_addon.training.zoogen.synth.synthesiser import synthesise

HEADINGS = {"-Y": 0, "+X": np.pi / 2, "+Y": np.pi, "-X": -np.pi / 2}
MISLABELLED = {"bird/q_eagle.fbx": "+Y"}  # its beak is at +Y
ACTIONS = ("walk", "slither", "eat", "lie down", "die")


def is_read_rightly(entry, character, random, names, mesh):
    """Its body plan and its facing to 3 degrees, when it is turned any way."""
    turn = random.uniform(-np.pi, np.pi)
    spin, rig = about_z(np.array(turn)).T, character.skeleton
    rig = replace(rig, heads=rig.heads @ spin, tails=rig.tails @ spin)
    rig = rig if names else replace(rig, names=tuple(map(str, range(len(rig.names)))))
    try:
        found = map_rig(rig, character.mesh.vertices @ spin, character.skin) if mesh else map_rig(rig)
    except MotionAvatarError:
        return False
    miss = found.heading - turn - HEADINGS[MISLABELLED.get(entry["file"], entry["facing"])]
    return found.body_plan == entry["body_plan"] and np.cos(miss) > np.cos(np.radians(3))


def sloppy_motion(neutral, body_plan, action):
    """Each bone wobbles by 3 degrees, and the hips go a tenth too far."""
    scale = 1.5 / np.ptp(neutral.heads, axis=0).max()
    sized = replace(neutral, heads=neutral.heads * scale, tails=neutral.tails * scale)
    clip = synthesise(sized, body_plan, action, np.random.default_rng(0))
    wobble = gaussian_filter1d(np.random.default_rng(1).normal(size=clip.positions.shape), 2, axis=0)
    rotations = from_rotvec(0.13 * wobble) @ clip.rotations
    positions = forward_kinematics(neutral, rotations, {1: clip.path("Hips") * (1, 1.1, 1.03) / scale})
    return replace(clip, skeleton=neutral, rotations=rotations, positions=positions)


def lowest_skin(character, clip):
    """[T], of the vertices that follow any bone."""
    rig, kept = character.skeleton, character.skin.weights.any(1)
    points, bones = np.insert(character.mesh.vertices[kept], 3, 1, axis=1), character.skin.bones[kept]
    blend = np.zeros((len(rig.names), len(points), 4))
    np.add.at(
        blend,
        (bones, np.arange(len(points))[:, None]),
        points[:, None] * character.skin.weights[kept, :, None],
    )
    shifts = clip.positions - rotate(clip.rotations, rig.heads)
    return np.tensordot(np.dstack([clip.rotations[:, :, 2], shifts[..., 2]]), blend, ((1, 2), (0, 2))).min(1)


def measure_motion(character, body_plan, figures):
    rig, vertices, skin = character.skeleton, character.mesh.vertices, character.skin
    puppet = make_puppet(rig, vertices, skin, map_rig(rig, vertices, skin, body_plan))
    neutral, size = neutral_skeleton(puppet), np.ptp(vertices, axis=0).max()
    for action in set(ACTIONS) & set(actions_of(body_plan)):
        source, start = sloppy_motion(neutral, body_plan, action), time.process_time()
        clip = play(source, make_puppet(neutral), puppet, 24)
        figures["seconds"].append((time.process_time() - start) / clip.seconds)
        heights = 100 * (lowest_skin(character, clip) - puppet.stance.position[2]) / size
        figures["sinking"].append(max(-heights.min(), 0))
        if action == "die":
            figures["floating"].append(max(heights[-1], 0))
        if action == "walk" and puppet.legs:
            balls = np.stack([ball_path(puppet.read(clip), leg)[:, :2] for leg in puppet.legs], 1)
            speeds = np.sort(np.linalg.norm(np.diff(balls, axis=0), axis=-1), 1) * clip.fps * 180 / size
            figures["skate"].append(speeds[:, : len(puppet.legs) // 2].mean())


def report(creatures):
    """`creatures` are the index's entries, each with its character."""
    random = np.random.default_rng(0)
    for names, mesh in ((True, True), (False, True), (True, False), (False, False)):
        wrong = [
            e["file"] for e, character in creatures if not is_read_rightly(e, character, random, names, mesh)
        ]
        print(f"names {names}, mesh {mesh}: {len(creatures) - len(wrong)} of {len(creatures)}", *wrong)
    by_plan = defaultdict(lambda: defaultdict(list))
    for entry, character in creatures:
        if entry["body_plan"] != "biped":
            measure_motion(character, entry["body_plan"], by_plan[entry["body_plan"]])
    print("| body plan | rigs | skate, mean | skate, worst | deepest sinking | highest dead body |")
    for body_plan, found in by_plan.items():
        skates = f"{np.mean(found['skate']):.2f} | {max(found['skate']):.2f}" if found["skate"] else " | "
        heights = f"{max(found['sinking']):.2f} | {max(found['floating']):.2f}"
        print(f"| {body_plan} | {len(found['floating'])} | {skates} | {heights} |")
    seconds = [each for found in by_plan.values() for each in found["seconds"]]
    print(f"{1000 * np.median(seconds):.0f} CPU ms for each second of motion")


def main():
    from motion_avatar_addon.scene.characters import read_character

    folder = Path(sys.argv[1])
    entries = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    report([(entry, read_character(folder / entry["file"])) for entry in entries])


if __name__ == "__main__":
    main()
