"""Reduce a mesh to a budget of triangles by moving vertices onto their neighbours, cheapest first.

The cost is the quadric error. Each round removes many vertices at once, no two of them neighbours, so
every collapse rewrites its own fan and can be judged or withdrawn alone. Closed stays closed and manifold
stays manifold. Open edges and UV seams are `lines`, along which their vertices may only slide.
"""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats, Ints, unit
from ...runtime.progress import SILENT, Progress
from .topology import NEXT, PREVIOUS, area_vectors, distinct, dot, twins, vertex_sums

_EVENNESS = 4e-3  # the cost of length, which keeps enough vertices on flat parts for them to bend
_SHARE = 0.5  # of the vertices, the cheapest, are considered in a round
_DEAREST = 4  # times the cost at which the budget would be met if all could go at once
_LINE_WEIGHT = 2.0
_LEAST_AGREEMENT = 0.35  # between a face's normals before and after
_LEAST_PLUMPNESS = 0.03  # area over the sum of squared sides; an equilateral triangle has 0.144
_ROWS, _COLUMNS = np.triu_indices(4)
_TRACE = [0, 4, 7]  # these terms of a quadric sum to the area that it stands for


@dataclass
class _Faces:
    corners: Ints  # [F, 3] vertices
    wedges: Ints  # [F, 3]: a vertex has one wedge on each side of a seam
    refused: Bools  # [F, 3]: collapsing this edge has been tried


def reduce(
    vertices: Floats,
    faces: Ints,
    budget: int,
    importance: Floats | None = None,
    wedges: Ints | None = None,
    progress: Progress = SILENT,
) -> tuple[Ints, Ints]:
    """The faces that remain, and their corners' wedges.

    Where `importance` [V] is 2, triangles come out about half as wide. A half that is open at x = 0 can still
    be joined to its mirror image. More than `budget` remain only if no edge can go without tearing the mesh.
    """
    on_mirror = vertices[:, 0] == 0
    points = (vertices - vertices.mean(0)) / np.ptp(vertices, axis=0).max()
    mesh = _Faces(
        faces.copy(),
        (faces if wedges is None else wedges).copy(),
        np.zeros(faces.shape, dtype=bool),
    )
    weight = np.ones(len(points)) if importance is None else importance**4
    lines = twins(mesh.wedges).reshape(-1, 3) < 0
    quadrics = _quadrics(points, faces, lines) * weight[:, None]
    powers = _products(np.column_stack([points, np.ones(len(points))])) * np.where(_ROWS == _COLUMNS, 1, 2)
    points = points.astype(np.float32)
    on_line = np.zeros(len(points), dtype=bool)
    on_line[faces[lines]] = on_line[faces[:, NEXT][lines]] = True
    strictness = 1.0
    while (excess := len(mesh.corners) - budget) > 0:
        progress(1 - excess / (len(faces) - budget), "Reducing the mesh")
        allowed = ~mesh.refused & _movable(mesh, on_line)
        if not allowed.any():
            if strictness < 0.1:
                break
            strictness /= 4
            mesh.refused[:] = False
            continue
        start, end = mesh.corners.flatten(), mesh.corners[:, NEXT].ravel()
        sides = points.take(start, 0) - points.take(end, 0)
        costs = dot(quadrics.take(start, 0), powers.take(end, 0))
        costs = np.abs(costs - dot(quadrics, powers)[start])  # what is already lost must not shield a sliver
        costs += _EVENNESS * quadrics[:, _TRACE].sum(1)[start] * dot(sides, sides)
        most = (excess + 1) // 2
        edges = _choose(start, end, np.where(allowed.ravel(), costs, np.inf), len(points), most)
        done = _collapse(mesh, edges, most, points, on_mirror, strictness)
        quadrics += vertex_sums(end[done, None], quadrics[start[done]], len(points))
    return mesh.corners, mesh.wedges


def reduce_textured(
    vertices: Floats, faces: Ints, uvs: Floats, budget: int, importance: Floats, progress: Progress = SILENT
) -> tuple[Ints, Floats]:
    """The faces that remain, and their [F, 3, 2] UVs in the same charts."""
    uvs = uvs.reshape(-1, 2)
    first, wedges = distinct(np.column_stack([faces.ravel(), np.round(uvs * 1e6)]))
    faces, wedges = reduce(vertices, faces, budget, importance, wedges.reshape(-1, 3), progress)
    return faces, uvs[first][wedges]


def _products(vectors: Floats) -> Floats:
    return np.ascontiguousarray(vectors[:, _ROWS] * vectors[:, _COLUMNS])


def _quadrics(points: Floats, faces: Ints, lines: Bools) -> Floats:
    """[V, 10]: the squared distance from the planes of each vertex's faces, and from walls on its lines."""

    def planes(corners: Ints, normals: Floats, weights: Floats) -> Floats:
        plane = np.column_stack([normals, -dot(normals, points[corners[:, 0]])])
        return vertex_sums(corners, _products(plane * np.sqrt(weights)[:, None]), len(points))

    vectors = area_vectors(points[faces])
    normals = unit(vectors)
    ends = np.column_stack([faces[lines], faces[:, NEXT][lines]])
    along = points[ends[:, 1]] - points[ends[:, 0]]
    walls = unit(np.cross(along, normals[np.nonzero(lines)[0]]))
    sizes = np.maximum(dot(vectors, normals), 0)
    return planes(faces, normals, sizes) + planes(ends, walls, _LINE_WEIGHT * dot(along, along))


def _movable(mesh: _Faces, on_line: Bools) -> Bools:
    """[F, 3]: whether the start of each edge may move to its end. Where lines meet, it stays."""
    corners, count = mesh.corners, len(on_line)
    lined = on_line[corners]
    near = np.flatnonzero(lined[:, 0] | lined[:, 1] | lined[:, 2])
    along = np.zeros_like(lined)
    along[near] = (twins(mesh.wedges[near]).reshape(-1, 3) < 0) & lined[near] & lined[near][:, NEXT]
    ends = np.sort(np.column_stack([corners[along], corners[:, NEXT][along]]), axis=1).astype(np.int64)
    meeting = np.bincount(np.concatenate(np.divmod(np.unique(ends @ [count, 1]), count)), minlength=count)
    fans = np.bincount(corners.ravel(), minlength=count)[corners]
    last = (fans == 3) & (fans[:, NEXT] <= 4)  # or a solid could fold into two triangles back to back
    return np.where(lined, along & (meeting[corners] == 2), ~last)


def _choose(start: Ints, end: Ints, costs: Floats, count: int, most: int) -> Ints:
    """The cheapest edges of cheap vertices, no two of which are neighbours."""
    cheapest = np.full(count, np.inf)
    np.minimum.at(cheapest, start, costs)
    best = np.flatnonzero(costs == cheapest[start])
    edge_of = np.zeros(count, dtype=int)
    edge_of[start[best]] = best
    queue = np.flatnonzero(np.isfinite(cheapest))
    queue = queue[np.argsort(cheapest[queue])][: int(_SHARE * len(queue)) + 1]
    queue = queue[cheapest[queue] <= _DEAREST * cheapest[queue[:most][-1]]]
    rank = np.full(count, -1)
    rank[queue] = np.arange(len(queue))
    a, b = rank[start], rank[end]
    rivals = (a >= 0) & (b >= 0)
    earlier, later = np.minimum(a, b)[rivals], np.maximum(a, b)[rivals]
    chosen, undecided = np.zeros(len(queue), dtype=bool), np.ones(len(queue), dtype=bool)
    for _ in range(4):
        first = undecided.copy()
        first[later] = False
        chosen |= first
        undecided &= ~first
        undecided[later[first[earlier]]] = False
        live = undecided[earlier] & undecided[later]
        earlier, later = earlier[live], later[live]
    return edge_of[queue[chosen]]


def _collapse(
    mesh: _Faces, edges: Ints, most: int, points: Floats, on_mirror: Bools, strictness: float
) -> Ints:
    """Carry out the first `most` of the collapses that leave a sound mesh, and return them."""
    corners = mesh.corners
    sources = corners.ravel()[edges]
    target = np.full(len(points), -1)
    target[sources] = corners[:, NEXT].ravel()[edges]
    face, corner = np.divmod(np.flatnonzero(target[corners] >= 0), 3)
    after, before = np.take(NEXT, corner), np.take(PREVIOUS, corner)
    old, left, right = corners[face, corner], corners[face, after], corners[face, before]
    new = target[old]
    dying = (left == new) | (right == new)

    spoilt = _spoilt(points.take([old, new, left, right], 0), strictness)
    spoilt |= on_mirror[new] & on_mirror[left] & on_mirror[right]
    accepted = target >= 0
    accepted[old[spoilt & ~dying]] = False
    accepted[sources[np.bincount(old[~dying], minlength=len(points))[sources] == 0]] = False

    def keys(a: Ints, b: Ints) -> Ints:
        """An edge on the mirror gets its other direction from the other half, so both count as one."""
        turned = on_mirror[a] & on_mirror[b] & (a > b)
        return np.where(turned, b, a).astype(np.int64) << 32 | np.where(turned, a, b)

    # A collapse pinches the surface if it makes an edge that is already there, or that another one makes too.
    wings = np.sort(old[dying].astype(np.int64) << 32 | (left + right - new)[dying])
    owner, far = np.tile(old, 2), np.concatenate([left, right])
    made = np.concatenate([keys(new, left), keys(right, new)])
    fresh = np.tile(~dying, 2) & accepted[owner]
    fresh[fresh] = _occurrences(wings, owner[fresh].astype(np.int64) << 32 | far[fresh]) == 0
    aimed_at = np.zeros(len(points), dtype=bool)
    aimed_at[new] = True
    start, end = corners.ravel(), corners[:, NEXT].ravel()
    around = aimed_at[start] | aimed_at[end]
    there = np.sort(np.concatenate([keys(start[around], end[around]), made[fresh]]))
    accepted[owner[fresh][_occurrences(there, made[fresh]) > 1]] = False

    wedge = mesh.wedges[face, corner]
    heir = np.full(mesh.wedges.max() + 1, -1)
    heir[wedge[dying]] = mesh.wedges[face, np.where(left == new, after, before)][dying]
    accepted[old[heir[wedge] < 0]] = False
    mesh.refused.ravel()[edges[~accepted[sources]]] = True
    accepted[sources[accepted[sources]][most:]] = False
    going = accepted[old]
    mesh.refused[face[going]] = False
    corners[face[going], corner[going]] = new[going]
    mesh.wedges[face[going], corner[going]] = heir[wedge[going]]
    alive = np.ones(len(corners), dtype=bool)
    alive[face[going & dying]] = False
    kept = np.flatnonzero(alive)
    mesh.corners, mesh.wedges = corners.take(kept, 0), mesh.wedges.take(kept, 0)
    mesh.refused = mesh.refused.take(kept, 0)
    return edges[accepted[sources]]


def _occurrences(ordered: Ints, keys: Ints) -> Ints:
    return np.searchsorted(ordered, keys, "right") - np.searchsorted(ordered, keys)


def _spoilt(corners: Floats, strictness: float) -> Bools:
    """Whether moving a corner from `old` to `new` folds its triangle or makes a sliver of it."""
    old, new, left, right = corners
    base = right - left

    def shape(apex: Floats) -> tuple[Floats, Floats]:
        rise, fall = apex - left, apex - right
        normal = (
            np.cross(base, rise)
            / (2 * (dot(base, base) + dot(rise, rise) + dot(fall, fall)) + 1e-30)[:, None]
        )
        return normal, np.sqrt(dot(normal, normal))

    (was, was_plump), (now, plump) = shape(old), shape(new)
    folded = dot(was, now) < strictness * _LEAST_AGREEMENT * was_plump * plump
    return folded | (plump < strictness * np.minimum(_LEAST_PLUMPNESS, was_plump / 2))
