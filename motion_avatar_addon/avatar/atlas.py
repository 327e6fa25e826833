"""Turn painted half surfaces into one mesh: pack their charts, bake the texture and mirror them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..core.arrays import Floats, Ints
from ..core.mesh import Mesh
from .paint import Paint
from .surface import Surface, has_area

TEXTURE_SIZE = 1024
_GUTTER = 3  # texels painted beyond each chart
_WELD = 1e-5


@dataclass(frozen=True)
class Piece:
    surface: Surface
    paint: Paint
    detail: float = 1.0  # its texels per metre, relative to the other pieces


def assemble(pieces: list[Piece]) -> Mesh:
    pieces = [piece for piece in pieces if len(piece.surface.faces)]
    texels = _layout(pieces)
    half = np.concatenate([piece.surface.vertices[piece.surface.faces] for piece in pieces])
    corners = np.concatenate([half, half[:, ::-1] * [-1, 1, 1]]).reshape(-1, 3)
    first, faces = _distinct(np.round(corners / _WELD))
    faces = faces.reshape(-1, 3)
    uvs = np.concatenate([texels, texels[:, ::-1]]) / TEXTURE_SIZE * [1, -1] + [0, 1]
    sound = has_area(faces) & corners[:, 0].reshape(-1, 3).any(1)
    used, faces = np.unique(faces[sound], return_inverse=True)
    return Mesh(corners[first[used]], faces.reshape(-1, 3), uvs[sound], _bake(pieces, texels))


def _distinct(rows: Floats) -> tuple[Ints, Ints]:
    """Of [N, 3] whole numbers under 2^20: where each distinct row first stands, and each row's id."""
    keys = rows.astype(np.int64) @ np.array([1 << 42, 1 << 21, 1])
    _, first, ids = np.unique(keys, return_index=True, return_inverse=True)
    return first, ids


def _areas(triangles: Floats) -> Floats:
    a, b = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    return np.sqrt(np.maximum((a * a).sum(1) * (b * b).sum(1) - (a * b).sum(1) ** 2, 0)) / 2


def _charts(surface: Surface) -> Ints:
    """Each face's island in the surface's own UVs."""
    uvs = np.round(surface.uvs.reshape(-1, 2) * 1e5)
    nodes = _distinct(np.column_stack([np.zeros(len(uvs)), uvs]))[1].reshape(-1, 3)
    links = (nodes[:, [0, 0]].ravel(), nodes[:, 1:].ravel())
    graph = coo_array((np.ones(2 * len(nodes)), links), shape=(nodes.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1][nodes[:, 0]]


def _layout(pieces: list[Piece]) -> Floats:
    """[F, 3, 2] texel coordinates, column then row, for the faces of all pieces."""
    charts, members, done = [], [], 0
    for piece in pieces:
        surface, chart_of = piece.surface, _charts(piece.surface)
        flat = _areas(surface.uvs)
        real = _areas(surface.vertices[surface.faces]) * (flat > 1e-12)
        for chart in range(chart_of.max() + 1):
            faces = np.flatnonzero(chart_of == chart)
            uvs = surface.uvs[faces] - surface.uvs[faces].min((0, 1))
            uvs = uvs * piece.detail * np.sqrt(real[faces].sum() / max(flat[faces].sum(), 1e-12))
            charts.append(uvs if uvs[..., 0].max() < uvs[..., 1].max() else uvs[..., ::-1])
            members.append(done + faces)
        done += len(chart_of)
    scale, places = _pack(np.array([chart.max((0, 1)) for chart in charts]))
    texels = np.empty((done, 3, 2))
    for chart, faces, place in zip(charts, members, places, strict=True):
        texels[faces] = chart * scale + place
    return texels


def _pack(sizes: Floats) -> tuple[float, Floats]:
    """The largest scale at which the rectangles fit, tallest first, each dropped onto the skyline."""
    scale = TEXTURE_SIZE * min(np.sqrt(0.85 / sizes.prod(1).sum()), 0.98 / sizes.max())
    cell = 4
    while True:
        skyline = np.zeros(TEXTURE_SIZE // cell, dtype=int)
        boxes = np.ceil((sizes * scale + 2 * _GUTTER + 1) / cell).astype(int)
        places = np.zeros_like(sizes)
        for index in np.argsort(-sizes[:, 1], kind="stable"):
            width, height = boxes[index]
            floors = np.lib.stride_tricks.sliding_window_view(skyline, width).max(1)
            left = floors.argmin()
            places[index] = left, floors[left]
            skyline[left : left + width] = floors[left] + height
        if skyline.max() <= len(skyline):
            return scale, places * cell + _GUTTER + 0.5
        scale *= 0.95


def _face_map(texels: Floats) -> Ints:
    """The face under each texel, or -1. Charts are grown by the gutter."""
    picture = Image.new("I", (TEXTURE_SIZE, TEXTURE_SIZE), -1)
    draw = ImageDraw.Draw(picture)
    areas = _areas(texels)
    order = np.argsort(areas, kind="stable")[np.count_nonzero(areas < 1e-3) :]
    for face, corners in zip(order.tolist(), texels[order].reshape(-1, 6).tolist(), strict=True):
        draw.polygon(corners, fill=face)
    faces = np.array(picture)
    for view in (faces, faces[::-1], faces.T, faces.T[::-1]) * _GUTTER:
        np.copyto(view[1:], view[:-1], where=view[1:] < 0)
    return faces


def _bake(pieces: list[Piece], texels: Floats) -> NDArray[np.uint8]:
    face_map = _face_map(texels).ravel()
    corners = np.concatenate([texels, np.ones((len(texels), 3, 1))], axis=-1)
    corners[_areas(texels) < 1e-3] = np.eye(3)
    surfaces = [piece.surface for piece in pieces]
    values = np.concatenate(
        [np.hstack([surface.design, surface.tint])[surface.faces] for surface in surfaces]
    )
    # Per face, the planes that give design point and tint from column, row and 1.
    planes = np.ascontiguousarray(np.linalg.solve(corners, values).transpose(1, 2, 0), dtype=np.float32)
    owners = np.repeat(np.arange(len(pieces), dtype=np.int16), [len(surface.faces) for surface in surfaces])
    owner_map = np.append(owners, np.int16(-1))[face_map]
    texture = np.full((3, TEXTURE_SIZE**2), 96, dtype=np.uint8)
    for index, piece in enumerate(pieces):
        where = np.flatnonzero(owner_map == index)
        row, column = (part.astype(np.float32) + 0.5 for part in np.divmod(where, TEXTURE_SIZE))
        per_column, per_row, constant = planes.take(face_map[where], axis=2)
        value = per_column * column + per_row * row + constant
        texture[:, where] = np.clip(piece.paint(value[:3].T).T * value[3:] * 255 + 0.5, 0, 255)
    return np.ascontiguousarray(texture.T).reshape(TEXTURE_SIZE, TEXTURE_SIZE, 3)
