"""Quick pictures of a clip: its bones as thick strokes over a ground that shows the travel."""

import numpy as np
from PIL import Image, ImageDraw

from ...core.arrays import Floats
from ...core.clip import Clip
from ...core.rotations import rotate

PALETTE = (246, 244, 238, 190, 190, 180, 110, 84, 60, 40, 100, 190, 226, 130, 50, 200, 30, 30)
PAPER, GROUND, TRUNK, LEFT_SIDE, RIGHT_SIDE, PLANTED = range(6)
THICKNESS = {"Hips": 0.07, "Spine": 0.07, "Neck": 0.045, "Head": 0.05, "Tail": 0.025}  # of the body's size
LIMB_THICKNESS = 0.018


def sketch(clip: Clip, frames: list[int], pixels: int = 128, azimuth: float = 1.1) -> list[Image.Image]:
    """The camera follows the body from its left front, `azimuth` radians round from its nose."""
    skeleton = clip.skeleton
    size = float(np.ptp(np.concatenate([skeleton.heads, skeleton.tails])[1:], axis=0).max())
    elevation = 0.25 if len(skeleton.legs) in (2, 4) else 0.6
    towards = np.array([np.sin(azimuth), -np.cos(azimuth), 0.0])
    right = np.cross([0, 0, 1.0], towards)
    up = np.array([0, 0, np.cos(elevation)]) - np.sin(elevation) * towards
    lens = np.stack([right, -up], 1) * pixels / (1.1 * size)
    heads = clip.positions[frames]
    tails = heads + rotate(clip.rotations[frames], skeleton.tails - skeleton.heads)
    colours = [
        LEFT_SIDE if name.startswith("Left") else RIGHT_SIDE if name.startswith("Right") else TRUNK
        for name in skeleton.names
    ]
    shares = [THICKNESS.get(name.rstrip("0123456789"), LIMB_THICKNESS) for name in skeleton.names]
    widths = [max(round(share * pixels / 1.35), 1) for share in shares]
    balls = [skeleton.chain(leg)[-1] for leg in skeleton.legs]
    pictures = []
    for frame, start, end in zip(frames, heads, tails, strict=True):
        focus = (start[1:].min(0) + end[1:].max(0)) / 2
        focus[2] = max(0.3 * size, focus[2] - 0.15 * size)
        picture = Image.new("P", (pixels, pixels), PAPER)
        picture.putpalette(PALETTE)
        pen = ImageDraw.Draw(picture)
        for line in (_grid(focus, size / 2) - focus) @ lens + pixels / 2:
            pen.line(line.ravel().tolist(), GROUND)
        strokes = ((np.stack([start, end], 1) - focus) @ lens + pixels / 2).reshape(-1, 4).tolist()
        for bone in np.argsort((start + end)[1:] @ towards) + 1:
            pen.line(strokes[bone], colours[bone], widths[bone])
        if clip.contacts is not None:
            for leg in np.flatnonzero(clip.contacts[frame, :, 1] > 0.5):
                pen.circle(strokes[balls[leg]][:2], pixels / 64, PLANTED)
        pictures.append(picture)
    return pictures


def _grid(focus: Floats, spacing: float) -> Floats:
    """[lines, 2, 3] on the ground around `focus`."""
    across = np.array([[[step, -2, 0], [step, 2, 0]] for step in range(-2, 3)])
    centre = (focus / spacing).round() * (1, 1, 0)
    return (np.concatenate([across, across[..., [1, 0, 2]]]) + centre) * spacing
