"""The left half of a symmetric surface, and the ways of making one: cutting, lofting and hemming."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.interpolate import PchipInterpolator

from ...core.arrays import LEFT, Bools, Floats, Ints, unit

Field = Callable[[Floats], Floats]  # design points [N, 3] to about their distance inside a region
_ON_CUT = 4e-4  # a vertex this near a cut is taken to lie on it, which avoids slivers


@dataclass(frozen=True)
class Surface:
    vertices: Floats  # [V, 3], x >= 0
    design: Floats  # [V, 3], where patterns are drawn: for skin and clothes, the place on the neutral body
    tint: Floats  # [V, 3], multiplies the paint
    faces: Ints  # [F, 3]
    uvs: Floats  # [F, 3, 2], at any scale

    @cached_property
    def on_mirror(self) -> Bools:
        return np.abs(self.vertices[:, 0]) < 1e-6

    @cached_property
    def edges(self) -> Ints:
        """[3F, 2]: edge 3f + k runs from corner k of face f to the next corner."""
        return np.stack([self.faces, np.roll(self.faces, -1, axis=1)], axis=-1).reshape(-1, 2)

    @cached_property
    def normals(self) -> Floats:
        a, b, c = self.vertices[self.faces.T]
        return self._direction_sums(self.faces, np.cross(b - a, c - a))

    @cached_property
    def neighbour_mean(self) -> sparse.csr_array:
        count = len(self.vertices)
        links = sparse.csr_array((np.ones(len(self.edges)), tuple(self.edges.T)), shape=(count, count))
        links = links + links.T
        return sparse.csr_array(links / links.sum(1)[:, None])

    def moved(self, vertices: Floats) -> "Surface":
        """The same surface at new places, still meeting its mirror image and never crossing it."""
        x = np.where(self.on_mirror, 0.0, np.maximum(vertices[:, 0], 1e-4))
        return replace(self, vertices=np.column_stack([x, vertices[:, 1:]]))

    def inflated(self, distance: Floats | float) -> "Surface":
        return self.moved(self.vertices + self.normals * np.reshape(distance, (-1, 1)))

    def relaxed(self, rounds: int, amount: Floats | float = 1.0, *, outward: bool = False) -> "Surface":
        """Smooth along the normals. `outward` only fills hollows, as stretched cloth does."""
        vertices = self.vertices
        for _ in range(rounds):
            hollow = ((self.neighbour_mean @ vertices - vertices) * self.normals).sum(1)
            step = np.maximum(hollow, 0) if outward else 0.6 * hollow
            vertices = vertices + (amount * step)[:, None] * self.normals
        return self.moved(vertices)

    def cut(self, *fields: Field) -> "Surface":
        """The part where every field is positive, with a clean edge along each zero line."""
        surface = self
        for field in fields:
            surface = surface._cut(field(surface.design))
        return surface

    def select(self, faces: Bools) -> "Surface":
        return compact(self.vertices, self.design, self.faces[faces], self.uvs[faces], self.tint)

    def crossings(self, field: Field) -> Floats:
        """Points on the field's zero line, in no order."""
        values = field(self.design)[self.edges]
        crossing = (values[:, 0] > 0) != (values[:, 1] > 0)
        (start, end), (before, after) = self.vertices[self.edges[crossing].T], values[crossing].T
        return start + (before / (before - after))[:, None] * (end - start)

    def hemmed(self, tuck: Callable[[Floats, Floats], Floats], roll: float = 0.002) -> "Surface":
        """Give open edges thickness: a narrow roll, then a wall to `tuck(points, normals)`."""
        keys = np.sort(self.edges, axis=1) @ [len(self.vertices), 1]
        _, first, uses = np.unique(keys, return_index=True, return_counts=True)
        border = first[uses == 1]
        border = border[~self.on_mirror[self.edges[border]].all(1)]
        edges = self.edges[border]
        rim, local = np.unique(edges, return_inverse=True)
        start, end = self.vertices[edges.T]
        outward = self._direction_sums(edges, np.cross(end - start, self.normals[edges].sum(1)))
        rolled = self.vertices[rim] + roll * (outward[rim] - 0.3 * self.normals[rim])
        added = np.concatenate([rolled, tuck(rolled, self.normals[rim])])
        added[:, 0] = np.where(np.tile(self.on_mirror[rim], 2), 0.0, np.maximum(added[:, 0], 1e-4))
        inner = local.reshape(-1, 2) + len(self.vertices)
        quads = np.concatenate([np.hstack([edges, inner]), np.hstack([inner, inner + len(rim)])])
        face, corner = np.divmod(border, 3)
        edge_uvs = np.tile(self.uvs[face[:, None], (corner[:, None] + [0, 1]) % 3], (2, 2, 1))
        halves = [[1, 0, 2], [1, 2, 3]]
        return Surface(
            np.concatenate([self.vertices, added]),
            np.concatenate([self.design, self.design[rim], self.design[rim]]),
            np.concatenate([self.tint, self.tint[rim], self.tint[rim]]),
            np.concatenate([self.faces, quads[:, halves].reshape(-1, 3)]),
            np.concatenate([self.uvs, edge_uvs[:, halves].reshape(-1, 3, 2)]),
        )

    def _direction_sums(self, corners: Ints, vectors: Floats) -> Floats:
        sums = np.zeros_like(self.vertices)
        np.add.at(sums, corners, vectors[:, None])
        sums[self.on_mirror, 0] = 0
        return unit(sums)

    def _cut(self, values: Floats) -> "Surface":
        values = np.where(np.abs(values) < _ON_CUT, 0.0, values)
        inside = values[self.faces] > 0
        whole = inside.all(1)
        split = np.flatnonzero(inside.any(1) & ~whole)
        alone_inside = inside[split].sum(1) == 1
        # Turn each split face so that the corner alone on its side comes first.
        order = ((inside[split] == alone_inside[:, None]).argmax(1)[:, None] + np.arange(3)) % 3
        faces, uvs = self.faces[split[:, None], order], self.uvs[split[:, None], order]
        pairs = np.stack([faces[:, [0, 0]], faces[:, 1:]], axis=-1)
        share = values[pairs[..., 0]] / (values[pairs[..., 0]] - values[pairs[..., 1]])
        edges, new = np.unique(np.sort(pairs).reshape(-1, 2), axis=0, return_inverse=True)
        new = new.reshape(-1, 2) + len(values)
        new = np.where(share == 0, pairs[..., 0], np.where(share == 1, pairs[..., 1], new))
        faces = np.hstack([faces, new])
        uvs = np.hstack([uvs, uvs[:, :1] + share[..., None] * (uvs[:, 1:] - uvs[:, :1])])
        kept = [(alone_inside, [0, 3, 4]), (~alone_inside, [3, 1, 2]), (~alone_inside, [3, 2, 4])]
        faces = np.concatenate([self.faces[whole], *(faces[rows][:, corners] for rows, corners in kept)])
        uvs = np.concatenate([self.uvs[whole], *(uvs[rows][:, corners] for rows, corners in kept)])
        along = (values[edges[:, 0]] / (values[edges[:, 0]] - values[edges[:, 1]]))[:, None]
        data = np.hstack([self.vertices, self.design, self.tint])
        data = np.concatenate([data, data[edges[:, 0]] * (1 - along) + data[edges[:, 1]] * along])
        sound = has_area(faces)
        return compact(data[:, :3], data[:, 3:6], faces[sound], uvs[sound], data[:, 6:])


def has_area(faces: Ints) -> Bools:
    return np.all(faces != np.roll(faces, 1, axis=1), axis=1)


def compact(vertices: Floats, design: Floats, faces: Ints, uvs: Floats, tint: Floats) -> Surface:
    """A surface of just the vertices that the faces use."""
    used, faces = np.unique(faces, return_inverse=True)
    return Surface(vertices[used], design[used], tint[used], faces.reshape(-1, 3), uvs)


def loft(grid: Floats, design: Floats | None = None, shade: Floats | float = 1.0) -> Surface:
    """The surface through a [rows, columns, 3] grid, facing away from its own middle."""
    index = np.arange(grid[..., 0].size).reshape(grid.shape[:2])
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1)
    faces = quads.reshape(-1, 4)[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
    vertices = grid.reshape(-1, 3).copy()
    vertices[vertices[:, 0] < 1e-5, 0] = 0
    middle = vertices.mean(0) * [vertices[:, 0].min() > 0, 1, 1]
    if np.linalg.det(vertices[faces] - middle).sum() < 0:
        faces = faces[:, ::-1]
    down = np.linalg.norm(np.diff(grid, axis=0, prepend=grid[:1]), axis=-1).mean(1).cumsum()
    across = np.linalg.norm(np.diff(grid, axis=1, prepend=grid[:, :1]), axis=-1).mean(0).cumsum()
    uvs = np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)
    tint = np.broadcast_to(shade, index.shape).reshape(-1, 1) * np.ones(3)
    return Surface(vertices, vertices if design is None else design.reshape(-1, 3), tint, faces, uvs[faces])


def tube(path: Floats, radii: Floats, across: Floats, sides: int = 6) -> Floats:
    """The grid of a tube. `radii` broadcast to [points, 2]: along `across`, and at right angles to it."""
    tangent = unit(np.gradient(path, axis=0))
    second = unit(np.cross(tangent, across))
    frame = np.stack([np.cross(second, tangent), second], axis=1)
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return path[:, None] + circle @ (frame * np.broadcast_to(radii, (len(path), 2))[..., None])


def half_tube(path: Floats, radii: Floats, sides: int) -> Floats:
    """The left half of a tube whose path lies in the mirror plane. `sides` is even."""
    grid = tube(path, radii, LEFT, 2 * sides)[:, :-1]
    return np.roll(grid, sides // 2, axis=1)[:, : sides + 1]


def spline(knots: Floats, count: int) -> Floats:
    """`count` samples of a smooth curve through the rows of `knots`, which it never overshoots."""
    return PchipInterpolator(np.linspace(0, 1, len(knots)), knots)(np.linspace(0, 1, count))
