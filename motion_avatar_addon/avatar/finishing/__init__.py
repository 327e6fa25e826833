"""From a field or a raw surface to a mesh that an artist can keep."""

from ..budget import TEXTURE_SIZE, TRIANGLES
from .finish import finish
from .marching import extract_surface

__all__ = ["TEXTURE_SIZE", "TRIANGLES", "extract_surface", "finish"]
