"""A strip of frames for each basic action, to be looked at.

.venv/bin/python -m benchmarks.strips OUT.jpg [SEED] [PROMPT ...]
"""

import sys

import numpy as np
from PIL import Image, ImageDraw

from motion_avatar_addon import api
from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.scene.files import start_empty
from motion_avatar_addon.scene.preview import VIEW, render_frames

ACTIONS = (
    "idle",
    "walks",
    "runs",
    "jumps",
    "waves",
    "kicks",
    "punches",
    "sits down",
    "crouches",
    "dances",
    "turns around",
)
FRAMES, SIZE, WIDTH = 12, 190, 130
SIDE_VIEW = np.array([2.2, -1.3, 0.7])


def strip(armature, label):
    frames = np.linspace(*armature.animation_data.action.frame_range, FRAMES).tolist()
    view = VIEW if "wave" in label else SIDE_VIEW
    margin = (SIZE - WIDTH) // 2
    pictures = [
        np.asarray(picture)[:, margin:-margin]
        for picture in render_frames(armature, frames, SIZE, SILENT, view)
    ]
    row = Image.fromarray(np.concatenate(pictures, axis=1))
    ImageDraw.Draw(row).text((4, 2), label, "black", font_size=14)
    return row


def main(path, seed="0", *prompts):
    start_empty()
    armature = api.rig([api.generate_avatar("a young man in an orange t-shirt and blue jeans")])
    rows = []
    for prompt in prompts or ACTIONS:
        api.animate(armature, prompt, seed=int(seed))
        rows.append(strip(armature, prompt))
    Image.fromarray(np.concatenate(rows)).save(path, quality=85)


if __name__ == "__main__":
    main(*sys.argv[1:])
