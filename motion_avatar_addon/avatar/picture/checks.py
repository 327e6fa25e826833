"""Each picture model on an input whose answer is known. A check says what it saw, or refuses."""

import numpy as np

from ...core.errors import MotionAvatarError
from ...runtime.progress import Progress
from ..finishing.finish import without_floaters
from ..finishing.topology import area_vectors
from .generator import cut_out, drawn, reconstruct
from .pictures import Pixels

_REMEDY = "delete its folder and download the picture models again, or update the graphics driver."


def red_ball(size: int = 512) -> Pixels:
    """RGBA: a lit ball, with a pale wall where it is clear."""
    down, right = np.mgrid[-1.5 : 1.5 : size * 1j, -1.5 : 1.5 : size * 1j]
    towards = np.sqrt(np.clip(1 - down**2 - right**2, 0, 1))
    light = np.clip(0.45 + 0.5 * towards - 0.2 * down - 0.15 * right, 0, 1)[..., None]
    inside = (towards > 0)[..., None]
    return np.dstack(
        [np.where(inside, light * [230, 40, 35], 215 - 8 * down[..., None]), 255 * inside]
    ).astype(np.uint8)


def check_background_remover(progress: Progress) -> str:
    ball = red_ball()
    wanted, found = ball[..., 3] > 127, cut_out(ball[..., :3].copy(), progress)[..., 3] > 127
    overlap = (wanted & found).sum() / (wanted | found).sum()
    if overlap < 0.9:
        raise MotionAvatarError(f"It did not find a ball on a plain wall: {_REMEDY}")
    return f"cut out a ball, {overlap:.0%} right"


def check_sdxl(progress: Progress) -> str:
    prompt = "a photo of one red apple, plain white background"
    picture = drawn(prompt, [1024, 1024], 0, progress).astype(float)
    red = (picture[..., 0] > 1.4 * picture[..., 1:].max(2) + 10).mean()
    grain = np.median(np.abs(np.diff(picture, axis=0)))
    if not 0.02 < red < 0.9 or grain > 8:
        raise MotionAvatarError(f"Asked for a red apple, it drew a blank, noise or something else: {_REMEDY}")
    return "drew a red apple"


def check_triposr(progress: Progress) -> str:
    triplane, mesh = reconstruct(red_ball(), progress)
    if len(mesh.faces):
        mesh = without_floaters(mesh)
        _, width, height = np.ptp(mesh.vertices, axis=0)
        outline = np.abs(area_vectors(mesh.vertices[mesh.faces])[:, 0]).sum() / 2
        red, *others = triplane.colours(mesh.vertices[::16]).mean(0)
        round_ = 0.7 < width / height < 1.4 and 0.6 < outline / (width * height) < 1.2
        if round_ and red > 1.3 * max(others):
            return "made a round red solid from a picture of a ball"
    raise MotionAvatarError(f"A picture of a red ball did not give a round red solid: {_REMEDY}")
