"""What a clip is measured to do, and the rules by which an implausible one is dropped."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.clip import Clip
from ...core.plan import TRAVELS
from ...core.rotations import rotate
from ...motion.animal.features import ANIMAL, body_unit
from .captions import ALWAYS_SIDED, LIMB_ACTIONS
from .labels import Deed
from .multiply import COLUMNS

CURVE, ABOUT_FACE = np.radians(30), np.radians(150)
LARGEST_JERK = 2.2  # radians that a joint turns in a frame
DEEPEST = 0.1  # legs under the ground
WORST_SKATE = 0.25  # legs a second


def measured(deed: Deed, clip: Clip, features: Floats) -> Deed:
    """The deed with the side and the direction that the motion really has."""
    turn, (across, back) = features[:, COLUMNS["turn"]].sum(), features[:, COLUMNS["step"]].sum(0)
    if deed.action in LIMB_ACTIONS:
        reach = np.ptp(ANIMAL.parts(features)["feet"].reshape(len(clip), 2, -1), axis=0).max(1)
        lopsided = reach.max() > 1.6 * reach.min() and len(clip.skeleton.legs) > 0
        return replace(deed, side=("left", "right")[reach.argmax()] if lopsided else "")
    if deed.action not in (*TRAVELS, *ALWAYS_SIDED):
        return deed
    manner = deed.manner
    if deed.action == "turn":
        deed, manner = replace(deed, words=()), "around" * bool(abs(turn) > ABOUT_FACE)
    elif deed.action in ("walk", "run"):
        manner = "sideways" if abs(across) > abs(back) else "backwards" if back > 0 else manner
    return replace(deed, manner=manner, side="" if abs(turn) < CURVE else "left" if turn > 0 else "right")


def fault(clip: Clip, features: Floats, on_land: bool) -> str | None:
    """What is wrong with it whatever it shows."""
    if not np.isfinite(features).all():
        return "Its numbers are not finite."
    if np.abs(np.diff(features[:, COLUMNS["rotations"]], axis=0)).max() > LARGEST_JERK:
        return "A joint flips."
    size = body_unit(clip.skeleton)
    if on_land and clip.positions[:, 1:, 2].min() < -DEEPEST * size:
        return "It goes through the ground."
    assert clip.contacts is not None
    down = clip.contacts[..., 1] > 0.5
    slides = np.linalg.norm(np.diff(_balls(clip)[..., :2], axis=0), axis=-1)[down[1:] & down[:-1]]
    return "Its planted feet slide." if len(slides) and slides.mean() * clip.fps > WORST_SKATE else None


def failing(deed: Deed, clip: Clip) -> str | None:
    """How it fails to show the deed."""
    skeleton, action, size = clip.skeleton, deed.action, body_unit(clip.skeleton)
    hips, head = clip.path("Hips") / size, skeleton.index("Head")
    nose = (clip.path("Head") + rotate(clip.turn("Head"), skeleton.tails[head] - skeleton.heads[head])) / size
    speed = np.linalg.norm(np.diff(hips[:, :2], axis=0), axis=1).mean() * clip.fps
    if action in TRAVELS and deed.manner != "hover" and speed < 0.12:
        return "It gets nowhere."
    if action == "turn" and not deed.side:
        return "It does not turn."
    if action == "fly" and np.ptp(clip.turn("LeftWing2")[:, 2, 0]) < 0.3:
        return "Its wings do not beat."
    if not skeleton.legs:
        return None
    assert clip.contacts is not None
    standing, upright = skeleton.head("Hips")[2] / size, len(skeleton.legs) <= 4
    heights = (
        _balls(clip)[..., 2] - skeleton.heads[[skeleton.chain(leg)[-1] for leg in skeleton.legs], 2] / size
    )
    down = clip.contacts[..., 1] > 0.5
    if action == "jump" and heights.min(1).max() < 0.1:
        return "It does not leave the ground."
    lowered = 0.92 if deed.words else 0.45  # the synthesiser lets an elephant feed with its trunk
    grazing = max(lowered * skeleton.tails[head, 2] / size, 0.3)
    if action in ("eat", "drink") and upright and nose[:, 2].min() > grazing:
        return "Its head stays up."
    if action == "die" and clip.turn("Hips")[-1, 2, 2] > -0.3 and hips[-1, 2] > max(0.7 * standing, 0.45):
        return "It does not end on the ground."
    if action == "walk" and not (down.any(0) & (~down).any(0)).all():
        return "A foot does not step."
    if action == "trot" and len(skeleton.legs) == 4 and not deed.words:
        left_front, left_hind, _, right_hind = down.T
        if (left_front == right_hind).mean() <= (left_front == left_hind).mean():
            return "Its diagonal legs are not paired."
    return None


def _balls(clip: Clip) -> Floats:
    """[T, legs, 3], in legs."""
    skeleton = clip.skeleton
    return clip.positions[:, [skeleton.chain(leg)[-1] for leg in skeleton.legs]] / body_unit(skeleton)
