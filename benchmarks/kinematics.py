"""How well the official model's inverse kinematics recovers captured motion from 22 joint positions.

.venv/bin/python -m benchmarks.kinematics corpus.safetensors
"""

import sys
import time
from pathlib import Path

import numpy as np

from motion_avatar_addon.core.arrays import unit
from motion_avatar_addon.core.rotations import inverse, rotate, to_rotvec
from motion_avatar_addon.motion.features import FPS, HUMAN
from motion_avatar_addon.motion.momask.kinematics import solve
from motion_avatar_addon.training.motion.corpus import Corpus
from tests.humanml_figure import humanml_joints

CLIPS = 200
BONES = ("Hips", "Spine2", "Head", "UpLeg", "Leg", "Foot", "Arm", "ForeArm", "Hand")
NAMES = [name.removeprefix("Left").removeprefix("Right") for name in HUMAN.skeleton.names]
SOLVED = [bone for bone in range(len(NAMES)) if NAMES[bone] in BONES[:-1]]


def degrees(first, second):
    return np.degrees(np.linalg.norm(to_rotvec(inverse(first) @ second), axis=-1))


def captures(path):
    corpus = Corpus.load(Path(path))
    whole = [
        s for s in corpus.segments if s.split == "test" and not corpus.breaks[s.start : s.stop - 1].any()
    ]
    for segment in whole[:: max(len(whole) // CLIPS, 1)][:CLIPS]:
        yield HUMAN.decode(corpus.features[segment.start : segment.stop][:196])


def errors(true, solved):
    turning = [degrees(clip.rotations[:-1, SOLVED], clip.rotations[1:, SOLVED]) for clip in (true, solved)]
    aims = [
        rotate(clip.rotations, unit(HUMAN.skeleton.tails - HUMAN.skeleton.heads)) for clip in (true, solved)
    ]
    down = true.contacts.reshape(len(true), -1)[1:] > 0.5
    true_skate, skate = (
        100 * FPS * np.linalg.norm(np.diff(clip.positions[:, HUMAN.feet, :2], axis=0), axis=-1)[down]
        for clip in (true, solved)
    )
    return {
        "angles": degrees(true.rotations, solved.rotations),
        "aims": np.degrees(np.arccos((aims[0] * aims[1]).sum(-1).clip(-1, 1))),
        "places": 100 * np.linalg.norm(true.positions - solved.positions, axis=-1),
        "flips": (turning[1] > turning[0] + 45).any(1),
        "contacts": (true.contacts > 0.5) == (solved.contacts > 0.5),
        "true skate": true_skate,
        "skate": skate,
    }


def main(path):
    clips = list(captures(path))
    print(len(clips), "clips,", sum(map(len, clips)), "frames")
    for noise in (0, 0.01):
        joints = [humanml_joints(clip, noise, seed) for seed, clip in enumerate(clips)]
        start = time.process_time()
        solved = list(map(solve, joints))
        milliseconds = 1000 * (time.process_time() - start) / len(clips)
        rows = list(map(errors, clips, solved))
        found = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        print(f"Noise of {100 * noise:g} cm, {milliseconds:.0f} ms a clip")
        for name in BONES:
            own = {kind: found[kind][:, np.equal(NAMES, name)] for kind in ("angles", "aims", "places")}
            (middle, high), aim = np.percentile(own["angles"], [50, 95]), np.median(own["aims"])
            place = own["places"].mean()
            print(f"  {name}: aim {aim:.0f}, rotation {middle:.0f} (95%: {high:.0f}) degrees; {place:.1f} cm")
        print(
            f"  mean joint error {found['places'][:, 1:].mean():.1f} cm, {found['flips'].sum()} frames flip"
        )
        print(f"  contacts agree in {found['contacts'].mean():.1%}")
        print(f"  planted feet: {found['skate'].mean():.1f} cm/s, captured {found['true skate'].mean():.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
