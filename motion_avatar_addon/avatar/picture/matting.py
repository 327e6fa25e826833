"""Background removal with Segment Anything 2, which outlines whatever it is pointed at.

Colours that the picture's border lacks suggest where to point. Of the outlines that come back, the one that
holds the most of those colours is the subject.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree
from torch.nn.functional import interpolate
from transformers import Sam2Config, Sam2Model

from ...core.arrays import Bools, Floats
from ...runtime.device import device, fast_products
from ...runtime.memory import reporting
from ...runtime.pretrained import loading
from ...runtime.progress import Progress
from .pictures import Pixels, normalised

_INPUT, _OUTPUT = 1024, 256  # the sides of what the model sees, and of its masks
_POINTS = 8
_LABEL = "Removing the background"


@torch.inference_mode()
def subject_alpha(rgb: Pixels, progress: Progress) -> Pixels:
    progress(0, _LABEL)
    model, picture = _model(), Image.fromarray(rgb)
    pixels = normalised(np.asarray(picture.resize((_INPUT, _INPUT), Image.Resampling.BILINEAR)) / 255)
    novelty = _novelty(np.asarray(picture.resize((_OUTPUT, _OUTPUT), Image.Resampling.BOX)))
    with fast_products(), reporting(model.vision_encoder.backbone.blocks, progress.part(0, 0.8), _LABEL):
        seen = model.get_image_embeddings(torch.from_numpy(pixels).permute(2, 0, 1)[None].to(device()))

    def outline(**prompts: Floats) -> Floats:
        progress(0.8, _LABEL)
        scaled = {
            name: torch.tensor(value[None] * _INPUT / _OUTPUT, dtype=torch.float32, device=device())
            for name, value in prompts.items()
        }
        with fast_products():
            found = model(image_embeddings=seen, multimask_output="input_points" in prompts, **scaled)
        return found.pred_masks[0].flatten(0, 1).float().cpu().numpy()

    boxes = np.array([_box(novelty >= share * novelty.max()) for share in (0.15, 0.4, 0.7)])
    by_box, by_point = outline(input_boxes=boxes), outline(input_points=_points(novelty)[:, None])
    logits = _best(np.concatenate([by_box, by_point]), novelty)
    logits = _best(np.concatenate([logits, outline(input_boxes=_box(logits[0] > 0)[None])]), novelty)
    whole = interpolate(torch.from_numpy(logits)[None], rgb.shape[:2], mode="bicubic")[0, 0]
    return (255 * (0.5 + whole / 2).clamp(0, 1)).round().byte().numpy()


@cache
def _model() -> Any:
    with loading("background-remover") as folder:
        config = Sam2Config.from_json_file(folder / "config.json")  # the file also describes a video tracker
        model = Sam2Model.from_pretrained(folder, config=config)
    return model.to(device()).eval()


def _border(picture: Any) -> Any:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _novelty(rgb: Pixels) -> Floats:
    """How unlike the border each pixel is. Brightness counts for less than hue, because shadows change it."""
    colours = rgb - 0.6 * rgb.mean(2, keepdims=True)
    distances = KDTree(np.unique(_border(colours)[::4], axis=0)).query(colours, k=[1])[0][..., 0]
    central = np.hanning(_OUTPUT) ** 0.3
    return ndimage.median_filter(np.sqrt(distances), 3) * central * central[:, None]


def _best(outlines: Floats, novelty: Floats) -> Floats:
    """Of [N, H, W] logits, the [1, H, W] that holds the most novelty, is sure of itself and stands free."""
    masks = outlines > 0
    held = (masks * (novelty - 0.5 * np.median(novelty))).sum((1, 2))
    sure = (outlines > 1).sum((1, 2)) / (outlines > -1).sum((1, 2)).clip(1)
    free = 1 - np.mean([_border(mask) for mask in masks], axis=1)
    return outlines[np.argmax(held * (sure * free) ** 4), None]


def _box(mask: Bools) -> Floats:
    rows, columns = np.nonzero(mask | ~mask.any())
    return np.clip([columns.min() - 2, rows.min() - 2, columns.max() + 3, rows.max() + 3], 0, _OUTPUT)


def _points(novelty: Floats) -> Floats:
    """Column and row of unusual places, well apart."""
    left, points = ndimage.gaussian_filter(novelty, 3), []
    for _ in range(_POINTS):
        row, column = divmod(int(left.argmax()), _OUTPUT)
        points.append((column + 0.5, row + 0.5))
        left[max(row - 24, 0) : row + 24, max(column - 24, 0) : column + 24] = 0
    return np.array(points)
