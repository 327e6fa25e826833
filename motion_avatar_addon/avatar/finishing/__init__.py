"""From a field or a raw surface to a mesh that an artist can keep."""

from .finish import finish
from .marching import extract_surface

__all__ = ["extract_surface", "finish"]
