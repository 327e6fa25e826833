"""Turn painted half surfaces into one mesh: pack their charts, bake the texture, reduce and mirror them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Ints
from ...core.limits import TEXTURE_SIZE, TRIANGLES
from ...core.mesh import Mesh
from ...runtime.progress import SILENT, Progress
from ..finishing.finish import mirrored
from ..finishing.reduce import reduce_textured
from ..finishing.texture import as_uvs, bake, pack
from ..finishing.topology import areas, compacted, distinct, shells
from ..paint import Paint
from .surface import Surface, has_area

_WELD = 1e-5


@dataclass(frozen=True)
class Piece:
    surface: Surface
    paint: Paint
    detail: float = 1.0  # its texels per metre, relative to the other pieces


def assemble(
    pieces: list[Piece],
    triangles: int = TRIANGLES,
    texture_size: int = TEXTURE_SIZE,
    progress: Progress = SILENT,
) -> Mesh:
    pieces = [piece for piece in pieces if len(piece.surface.faces)]
    owners = np.repeat(np.arange(len(pieces)), [len(piece.surface.faces) for piece in pieces])
    texels = _layout(pieces, owners, texture_size)
    texture = _bake(pieces, owners, texels, texture_size, progress.part(0, 0.7))

    corners = np.concatenate([piece.surface.vertices[piece.surface.faces] for piece in pieces]).reshape(-1, 3)
    first, faces = distinct(np.round(corners / _WELD))
    vertices, faces = corners[first], faces.reshape(-1, 3)
    vertices[vertices[:, 0] < _WELD / 2, 0] = 0
    sound = has_area(faces) & vertices[faces, 0].any(1)
    importance = np.ones(len(vertices))
    np.maximum.at(importance, faces, np.array([piece.detail for piece in pieces])[owners, None])
    uvs = as_uvs(texels, texture_size)[sound]
    faces, uvs = reduce_textured(
        vertices, faces[sound], uvs, triangles // 2, importance, progress.part(0.7, 1)
    )
    return mirrored(Mesh(*compacted(vertices, faces), uvs, texture))


def _layout(pieces: list[Piece], owners: Ints, size: int) -> Floats:
    """Texel coordinates for the faces of all pieces. A chart is an island in a piece's own UVs."""
    uvs = np.concatenate([piece.surface.uvs for piece in pieces])
    nodes = distinct(np.column_stack([np.repeat(owners, 3), np.round(uvs.reshape(-1, 2) * 1e5)]))[1]
    chart_of = shells(nodes.reshape(-1, 3))
    flat = areas(uvs)
    wanted = np.concatenate(
        [piece.detail**2 * areas(piece.surface.vertices[piece.surface.faces]) for piece in pieces]
    )
    scale = np.sqrt(np.bincount(chart_of, wanted * (flat > 1e-12)) / np.bincount(chart_of, flat).clip(1e-12))
    return pack(uvs * [1, -1] * scale[chart_of, None, None], chart_of, size)


def _bake(
    pieces: list[Piece], owners: Ints, texels: Floats, size: int, progress: Progress
) -> NDArray[np.uint8]:
    def shader(values: Floats, faces: Ints) -> Floats:
        colours = np.empty((len(faces), 3), dtype=np.float32)
        starts = np.searchsorted(owners[faces], np.arange(len(pieces) + 1))
        for piece, start, stop in zip(pieces, starts, starts[1:], strict=False):
            if start < stop:
                colours[start:stop] = piece.paint(values[start:stop, :3]) * values[start:stop, 3:]
        return colours

    surfaces = [piece.surface for piece in pieces]
    values = np.concatenate(
        [np.hstack([surface.design, surface.tint])[surface.faces] for surface in surfaces]
    )
    return bake(texels, values, shader, size, progress)
