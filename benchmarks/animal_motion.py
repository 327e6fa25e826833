"""Whether animals do what they are asked, measured on the posed rig and its deformed mesh.

.venv/bin/python -m benchmarks.animal_motion [FOLDER_OF_CREATURES] [SEEDS]

The folder's meshes lose their rigs and are rigged anew.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from motion_avatar_addon import api
from motion_avatar_addon.motion.animal.repertoire import actions_of
from motion_avatar_addon.scene.characters import read_character
from motion_avatar_addon.scene.files import start_empty
from motion_avatar_addon.scene.meshes import read_object, rest_vertices, write_mesh
from motion_avatar_addon.scene.objects import frame_rate, meshes_of

BUILT_IN = "fox horse lion elephant rat crocodile eagle chicken raptor dragon cobra shark bee ant spider"
ARTISTS = "q_wolf m2m_horse q_stag dreamnoms_dog m2m_eagle q_trex m2m_dragon m2m_snake q_dolphin m2m_spider"
PROMPTS = {
    "walk": "walks",
    "run": "runs",
    "trot": "trots",
    "jump": "jumps",
    "eat": "eats",
    "die": "dies",
    "fly": "flies",
}


@dataclass
class Take:
    """Lengths are in metres on the animal scaled to a longest side of 1.8 m, over its floor."""

    joints: dict  # name: [T, 3]
    lowest: np.ndarray  # [T], of the skin
    rest: dict

    def __getitem__(self, name):
        return self.joints[name]

    @property
    def feet(self):
        return [name.removesuffix("Foot") for name in self.joints if name.endswith("Foot")]

    @property
    def speed(self):
        return np.linalg.norm(self["Hips"][-1, :2] - self["Hips"][0, :2]) / len(self.lowest) * frame_rate()


def record(armature, prompt, seed):
    action = api.animate(armature, prompt, seed=seed)
    [mesh], bones = meshes_of(armature), armature.pose.bones
    rest = rest_vertices([mesh])
    floor, scale = np.array([0, 0, rest[:, 2].min()]), 1.8 / np.ptp(rest, axis=0).max()
    names = [*bones.keys(), "Nose"]

    def scaled(heads, nose):
        return (np.array([armature.matrix_world @ point for point in (*heads, nose)]) - floor) * scale

    joints, lowest = [], []
    for frame in range(1, round(action.frame_range[1]) + 1):
        bpy.context.scene.frame_set(frame)
        joints.append(scaled([bone.head for bone in bones], bones["Head"].tail))
        lowest.append((read_object(mesh).shown.vertices[:, 2].min() - floor[2]) * scale)
    still = scaled([bone.bone.head_local for bone in bones], bones["Head"].bone.tail_local)
    armature.animation_data_clear()
    for bone in bones:
        bone.matrix_basis.identity()
    paths = np.swapaxes(joints, 0, 1)
    return Take(dict(zip(names, paths, strict=True)), np.array(lowest), dict(zip(names, still, strict=True)))


def skate(take):
    """In cm/s: the slower half of the feet in each frame, each by its slower joint."""
    paths = np.array([[take[foot + "Foot"], take[foot + "ToeBase"]] for foot in take.feet])[..., :2]
    speeds = np.sort(np.linalg.norm(np.diff(paths, axis=2), axis=-1).min(1), axis=0)
    return 100 * speeds[: len(speeds) // 2].mean() * frame_rate()


def pairs_diagonals(take):
    ahead = take["Hips"][-1] - take["Hips"][0]
    front, across, behind = (
        np.diff(take[foot + "ToeBase"] @ ahead) for foot in ("LeftFront", "Right", "Left")
    )
    return np.corrcoef(front, across)[0, 1] > 0.5 > np.corrcoef(front, behind)[0, 1]


def flies(take):
    span = np.linalg.norm(take.rest["LeftWing2"] - take.rest["LeftWing1"])
    beat = (take["LeftWing2"] - take["LeftWing1"])[:, 2] / span
    beats = np.count_nonzero(np.diff((beat > beat.mean()).astype(int)) > 0)
    return beats >= 2 and np.ptp(beat) > 0.4 and take["Hips"][-1, 2] > take["Hips"][0, 2] + 0.1


def lies_dead(take):
    """Its skin is on the floor, and a body that stood on legs has sunk or rolled over."""
    if take.lowest[-1] > 0.036 or not take.feet:
        return take.lowest[-1] <= 0.036
    now, once = (take["LeftUpLeg"] - take["RightUpLeg"])[-1], take.rest["LeftUpLeg"] - take.rest["RightUpLeg"]
    return take["Spine1"][-1, 2] < 0.8 * take.rest["Spine1"][2] or now @ once < 0.5 * once @ once


CHECKS = {
    "a run is faster than a walk": ("run", lambda takes: takes["run"].speed > 1.3 * takes["walk"].speed),
    "a trot pairs diagonal legs": ("trot", lambda takes: pairs_diagonals(takes["trot"])),
    "a jump leaves the ground": ("jump", lambda takes: takes["jump"].lowest.max() > 0.036),
    "eating lowers the head": (
        "eat",
        lambda t: t["eat"]["Nose"][:, 2].min() < 0.7 * t["eat"].rest["Nose"][2],
    ),
    "dying ends on the ground": ("die", lambda takes: lies_dead(takes["die"])),
    "flight beats the wings and gains height": ("fly", lambda takes: flies(takes["fly"])),
}


def characters(folder):
    """Each one's group, name, armature, and the subject of its prompts."""
    for species in BUILT_IN.split():
        start_empty()
        yield "built-in", species, api.rig([api.generate_avatar(f"a {species}")]), species
    for name in ARTISTS.split() if folder else ():
        start_empty()
        mesh = read_character(next(Path(folder).rglob(f"{name}.*"))).mesh
        yield "artists'", name, api.rig([write_mesh(mesh, name, np.zeros(3))]), None


def main(folder="", seeds="2"):
    found = defaultdict(list)
    for group, name, armature, species in characters(folder):
        able = set(actions_of(species or api.body_plan(armature))) & set(PROMPTS)
        bones, subject = armature.data.bones, f"a {species} " if species else ""
        if "LeftFrontFoot" not in bones:
            able.discard("trot")
        if "LeftFoot" not in bones:
            able.discard("eat")  # a snake's head is down already, and a fish does not lower it
        for seed in range(int(seeds)):
            takes = {action: record(armature, subject + PROMPTS[action], seed) for action in sorted(able)}
            for label, (action, check) in CHECKS.items():
                if action in takes:
                    found[label, group].append(passed := bool(check(takes)))
                    if not passed:
                        print(f"failed: {label}, {name}, seed {seed}", flush=True)
            if "walk" in takes:
                found["skate on walks, cm/s", group].append(skate(takes["walk"]))
            for action, take in takes.items():
                found["sinking, % of size", group].append(sinking := max(-take.lowest.min(), 0) / 0.018)
                if sinking > 1:
                    print(f"sank {sinking:.1f}%: {action}, {name}, seed {seed}", flush=True)
    print("| check | bodies | result |\n| --- | --- | --- |")
    for (label, group), values in sorted(found.items()):
        measured = f"mean {np.mean(values):.2f}, worst {max(values):.2f}"
        print(f"| {label} | {group} | {f'{sum(values)} of {len(values)}' if label in CHECKS else measured} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
