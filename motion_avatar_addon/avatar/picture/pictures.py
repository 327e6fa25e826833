"""Pictures as arrays: reading the artist's own, judging a cut-out, and framing it for TripoSR."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

from ...core.arrays import Floats
from ...core.errors import MotionAvatarError
from ...core.limits import MOST_MEGAPIXELS

Pixels = NDArray[np.uint8]  # [H, W, channels] sRGB, top row first; a fourth channel is straight alpha

_LARGEST = 2048  # pixels; TripoSR sees 512
_FILL = 0.85  # of the frame, as TripoSR was trained
_SPECK = 0.03  # of the largest piece's area
_SMALLEST = 16  # pixels from end to end of a subject


def check_picture(path: Path) -> None:
    """Refuse a file that is missing, too large or no picture, from its header alone."""
    with _opened(path):
        pass


def read_picture(path: Path) -> Pixels:
    """RGBA, the right way up."""
    with _opened(path) as file:
        file.draft(None, (_LARGEST, _LARGEST))  # a JPEG can be decoded at a fraction of its size
        picture = ImageOps.exif_transpose(file)
    if picture.mode.startswith("I"):  # 16-bit grey, which converting would clip to white
        levels = np.asarray(picture)
        clear = levels == picture.info.get("transparency", -1)
        picture = Image.fromarray(np.dstack([levels >> 8, np.where(clear, 0, 255)]).astype(np.uint8))
    picture = picture.convert("RGBA")
    picture.thumbnail((_LARGEST, _LARGEST))
    return np.array(picture)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=("PNG", "JPEG", "WEBP")) as file:
            if file.width * file.height > MOST_MEGAPIXELS * 10**6:
                raise Image.DecompressionBombError
            yield file
    except FileNotFoundError as error:
        raise MotionAvatarError(f"There is no picture at {path}: choose the file again.") from error
    except Image.DecompressionBombError as error:
        raise MotionAvatarError(
            f"{path.name} is too large: scale it down to {MOST_MEGAPIXELS} megapixels or less."
        ) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise MotionAvatarError(
            f"{path.name} cannot be read: save it as a PNG, JPEG or WebP picture."
        ) from error


def is_cut_out(rgba: Pixels) -> bool:
    """Whether alpha outlines a subject, rather than rounding the corners or fading the whole picture."""
    clear = rgba[..., 3] < 128
    return bool(clear.mean() > 0.05)


def is_blank(picture: Pixels) -> bool:
    return bool(np.ptp(picture[..., :3], axis=(0, 1)).max() < 8)


def without_specks(rgba: Pixels) -> Pixels:
    """One faint stray pixel would widen the frame."""
    pieces, sizes = _pieces(rgba)
    kept = np.append(False, sizes >= _SPECK * sizes.max(initial=0))[pieces]
    return np.dstack([rgba[..., :3], rgba[..., 3] * ndimage.maximum_filter(kept, 5)])


def faults(rgba: Pixels, touching: float = 0.01) -> list[str]:
    """What would spoil a mesh made from this cut-out, as phrases that follow "The subject".

    It may touch this share of an edge of the picture.
    """
    solid = rgba[..., 3] >= 128
    rim = max(min(solid.shape) // 200, 1)
    edges = (solid[:rim].any(0), solid[-rim:].any(0), solid[:, :rim].any(1), solid[:, -rim:].any(1))
    found = {
        "is cut off by the edge of the picture": any(edge.mean() > touching for edge in edges),
        "is in more than one piece": len(_pieces(rgba)[1]) > 1,
    }
    return [fault for fault, present in found.items() if present]


def has_subject(rgba: Pixels) -> bool:
    solid = rgba[..., 3] >= 128
    rows, columns = solid.any(1).sum(), solid.any(0).sum()
    return bool(max(rows, columns) >= _SMALLEST and min(rows, columns) > 2 and solid.mean() < 0.95)


def _pieces(rgba: Pixels) -> tuple[NDArray[np.int32], Floats]:
    """Each pixel's piece from 1, and the pieces' areas. A hairline gap does not part them."""
    solid = rgba[..., 3] >= 128
    pieces, count = ndimage.label(ndimage.maximum_filter(solid, max(solid.shape) // 100 + 1))
    return pieces * solid, np.bincount(pieces[solid], minlength=count + 1)[1:].astype(float)


def framed(rgba: Pixels) -> Pixels:
    """The subject in the middle of a grey square, to the pixel as the published model expects it."""
    rows, columns = np.nonzero(rgba[..., 3])
    rgba = rgba[rows.min() : rows.max(), columns.min() : columns.max()]
    for side in (longest := max(rgba.shape[:2]), int(longest / _FILL)):
        spare = [side - length for length in rgba.shape[:2]]
        rgba = np.pad(rgba, [*((n // 2, n - n // 2) for n in spare), (0, 0)])
    values = rgba / np.float32(255)
    alpha = values[..., 3:]
    return ((values[..., :3] * alpha + 0.5 * (1 - alpha)) * 255).astype(np.uint8)


def normalised(rgb: Floats) -> Floats:
    """Colours from 0 to 1 in ImageNet's units, which both image encoders take."""
    return ((rgb - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype(np.float32)
