"""Animals in motion, to be looked at: a strip of frames for each, or all of them in one GIF.

.venv/bin/python -m benchmarks.animal_strips OUT.jpg|OUT.gif [PROMPT ...]
"""

import sys

import numpy as np
from PIL import Image, ImageDraw

from motion_avatar_addon import api
from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.scene.files import start_empty
from motion_avatar_addon.scene.preview import render_frames

PROMPTS = (
    "a red fox trots, then jumps",
    "a horse gallops, then rears up",
    "an eagle takes off and glides",
    "a cobra strikes",
    "a raptor runs, then roars",
    "a spider walks",
    "a snow leopard with a blue collar sneaks, then sits",
    "a dragon walks, then flies",
    "a dolphin swims, then jumps",
    "a chicken walks, then pecks",
    "a bee flies",
    "a lion roars, then lies down",
)
STRIP, SIZE = 10, 200  # frames, and pixels
GIF_FRAMES, GIF_STRIDE, GIF_COLUMNS = 64, 2, 3


def frames_of(prompt, gif):
    start_empty()
    armature = api.create(prompt, seconds=GIF_FRAMES * GIF_STRIDE / 24 if gif else None)
    frames = np.linspace(*armature.animation_data.action.frame_range, GIF_FRAMES if gif else STRIP)
    return render_frames(armature, frames.tolist(), SIZE, SILENT)


def labelled(picture, prompt):
    ImageDraw.Draw(picture).text((4, 2), prompt, "black", font_size=13)
    return np.asarray(picture)


def main(path, *prompts):
    if not path.endswith(".gif"):
        rows = [(Image.fromarray(np.hstack(frames_of(own, False))), own) for own in prompts or PROMPTS]
        Image.fromarray(np.vstack([labelled(*row) for row in rows])).save(path, quality=78)
        return
    films = [[labelled(frame, own) for frame in frames_of(own, True)] for own in prompts or PROMPTS[:6]]
    grid = np.reshape(films, (-1, GIF_COLUMNS, GIF_FRAMES, SIZE, SIZE, 3)).transpose(2, 0, 3, 1, 4, 5)
    grid = grid.reshape(GIF_FRAMES, -1, GIF_COLUMNS * SIZE, 3)
    palette = Image.fromarray(np.vstack(grid[::16])).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *rest = (Image.fromarray(own).quantize(palette=palette, dither=Image.Dither.NONE) for own in grid)
    first.save(path, save_all=True, append_images=rest, duration=1000 * GIF_STRIDE // 24, loop=0)


if __name__ == "__main__":
    main(*sys.argv[1:])
