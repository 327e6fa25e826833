"""Thin out a triangle mesh by collapsing edges onto existing vertices, so that morph targets still apply."""

import numpy as np

from ..core.arrays import Bools, Floats, Ints, unit
from .surface import has_area

_PASSES = 8
_LEAST_NORMAL_AGREEMENT = 0.6


def simplify(vertices: Floats, faces: Ints, tolerance: Floats) -> tuple[Ints, Bools]:
    """The faces with new corners, and which of them remain.

    A vertex may go if that moves the surface by less than its `tolerance`, by the quadric error measure.
    Give vertices on open edges a tolerance of 0.
    """
    faces = faces.copy()
    homogeneous = np.column_stack([vertices, np.ones(len(vertices))])
    normals = _normals(vertices[faces])
    planes = np.column_stack([normals, -(normals * vertices[faces[:, 0]]).sum(1)])
    quadrics = np.zeros((len(vertices), 4, 4))
    np.add.at(quadrics, faces, (planes[:, :, None] * planes[:, None, :])[:, None])
    for _ in range(_PASSES):
        alive = np.flatnonzero(has_area(faces))
        fans: list[list[int]] = [[] for _ in vertices]
        for face, corners in zip(alive.tolist(), faces[alive].tolist(), strict=True):
            for corner in corners:
                fans[corner].append(face)
        sources, targets = faces[alive].ravel(), np.roll(faces[alive], 1, axis=1).ravel()
        errors = np.einsum("ei,eij,ej->e", homogeneous[targets], quadrics[sources], homogeneous[targets])
        errors = errors.clip(0) + 0.01 * ((vertices[sources] - vertices[targets]) ** 2).sum(1)
        allowed = np.flatnonzero(errors < tolerance[sources] ** 2)
        disturbed = np.zeros(len(vertices), dtype=bool)
        for edge in allowed[np.argsort(errors[allowed], kind="stable")]:
            source, target = sources[edge], targets[edge]
            if disturbed[source] or disturbed[target]:
                continue
            fan = faces[fans[source]]
            collapsed = np.where(fan == source, target, fan)
            shared = set(fan.flat) & set(faces[fans[target]].flat)
            agreement = (_normals(vertices[fan]) * _normals(vertices[collapsed])).sum(1)[has_area(collapsed)]
            # An edge has its two ends and two wings in common; any more and collapsing it pinches.
            if len(shared) == 4 and (agreement > _LEAST_NORMAL_AGREEMENT).all():
                faces[fans[source]] = collapsed
                quadrics[target] += quadrics[source]
                disturbed[fan] = True
    return faces, has_area(faces)


def _normals(triangles: Floats) -> Floats:
    return unit(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]))
