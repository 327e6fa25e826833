"""Strips of the game set and of some edits, to be looked at.

.venv/bin/python -m benchmarks.editing_strips OUT.jpg [SEED]
"""

import sys

import numpy as np
from PIL import Image

from motion_avatar_addon import api
from motion_avatar_addon.scene.following import curve_through

from .editing import CURVES, character
from .motions import blocked
from .strips import strip


def main(path, seed="0"):
    armature, seed, rows = character("a young man in an orange t-shirt and blue jeans"), int(seed), []
    for clip in api.load_clip_set():
        api.animate(armature, clip.prompt, seed=seed, loop=clip.loop, in_place=clip.in_place)
        rows.append(strip(armature, f"game set: {clip.name}"))
    for label, prompt, edit in (
        ("a jump retaken into a walk", "walks", lambda: api.retake(armature, "jumps", (20, 100), seed=seed)),
        (
            "upper body retaken: waves",
            "walks",
            lambda: api.retake(armature, "waves", bones="upper body", seed=seed),
        ),
        (
            "filled in between two poses",
            "sits down",
            lambda: (blocked(armature, [1, 121], "CONSTANT"), api.fill(armature)),
        ),
        (
            "along a curve, in a hurry",
            "walks",
            lambda: api.follow(armature, curve_through(CURVES[0][0]), seconds=4),
        ),
    ):
        api.animate(armature, prompt, 4, seed)
        edit()
        rows.append(strip(armature, label))
    Image.fromarray(np.concatenate(rows)).save(path, quality=82)


if __name__ == "__main__":
    main(*sys.argv[1:])
