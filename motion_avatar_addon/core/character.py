"""A rigged character as its artist saved it."""

from dataclasses import dataclass

from .clip import Clip
from .mesh import Mesh, Skin
from .skeleton import Skeleton


@dataclass(frozen=True)
class Character:
    """In world space, with the file's own bone names, facing and units."""

    skeleton: Skeleton
    mesh: Mesh  # all its meshes as one, at rest; a file of animation alone has an empty one
    skin: Skin  # a vertex that follows no bone has zero weights
    clips: dict[str, Clip]  # by the action's name, as evaluated with its constraints
