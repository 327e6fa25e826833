"""A surface, and the weights that bind it to a skeleton."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Ints


@dataclass(frozen=True)
class Mesh:
    vertices: Floats  # [V, 3]
    faces: Ints  # [F, 3], anticlockwise seen from outside
    uvs: Floats | None = None  # [F, 3, 2], one per corner; v = 0 is the texture's bottom row
    texture: NDArray[np.uint8] | None = None  # [H, W, 3] sRGB, top row first


@dataclass(frozen=True)
class Skin:
    bones: Ints  # [V, 4] indices into the skeleton
    weights: Floats  # [V, 4], each row sums to 1; unused places hold 0
