"""Moved to core.limits."""

from ..core.limits import TEXTURE_SIZE, TRIANGLES

__all__ = ["TEXTURE_SIZE", "TRIANGLES"]
