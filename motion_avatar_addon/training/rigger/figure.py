"""A labelled body that is light enough to be reshaped for every training step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.files import replacing
from ...core.lines import distances_to_bones
from ...core.mesh import Mesh
from ...rigging.landmarks import ONWARD, among, to_landmarks

INFLUENCES = 3
BLEND = 0.012  # of the longest side: the width over which weights pass from one bone to the next
_ARRAYS = ("vertices", "faces", "landmarks", "bones", "weights")


@dataclass(frozen=True, eq=False)
class Figure:
    """It faces -Y, mirrored in x = 0. A bone is known by the landmark at its head."""

    body_plan: str
    pack: str  # of an artist's character; empty for a built-in one
    vertices: Floats
    faces: Ints
    landmarks: Floats  # [COUNT, 3], NaN where it lacks one
    bones: Ints  # [V, INFLUENCES], the strongest first
    weights: Floats

    @cached_property
    def known(self) -> Bools:
        return np.isfinite(self.landmarks[:, 0])

    def on(self, *chains: str) -> Bools:
        """Which vertices follow the chains whose names end in one of these."""
        return among(*chains)[self.bones[:, 0]]

    def only(self, vertices: Bools) -> "Figure":
        """The faces that touch these vertices."""
        faces = self.faces[vertices[self.faces].any(1)]
        used = np.bincount(faces.ravel(), minlength=len(vertices)) > 0
        arrays = {name: getattr(self, name)[used] for name in ("vertices", "bones", "weights")}
        return replace(self, faces=(np.cumsum(used) - 1)[faces], **arrays)

    def joined(self, parts: Sequence["Figure"]) -> "Figure":
        """With the surfaces of the parts as well."""
        whole = [self, *parts]
        starts = np.cumsum([0, *(len(part.vertices) for part in whole)])
        return replace(
            self,
            vertices=np.concatenate([part.vertices for part in whole]),
            faces=np.concatenate([part.faces + start for part, start in zip(whole, starts, strict=False)]),
            bones=np.concatenate([part.bones for part in whole]),
            weights=np.concatenate([part.weights for part in whole]),
        )


def make_figure(
    body_plan: str, mesh: Mesh, chains: Mapping[str, Floats], grid: float, pack: str = ""
) -> Figure:
    """Scaled to a longest side of 1, with the vertices in each of `grid` cells along that side merged."""
    longest = np.ptp(mesh.vertices, axis=0).max()
    vertices, landmarks = mesh.vertices / longest, to_landmarks(chains) / longest
    cell = np.unique(np.round(vertices * grid) @ [1e8, 1e4, 1], return_inverse=True)[1]
    vertices = np.column_stack([np.bincount(cell, axis) / np.bincount(cell) for axis in vertices.T])
    faces = cell[mesh.faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(1)]
    bones, weights = _rough_skin(vertices, landmarks)
    figure = Figure(body_plan, pack, vertices.astype(np.float32), faces, landmarks, bones, weights)
    return figure.only(np.ones(len(vertices), bool))


def _rough_skin(vertices: Floats, landmarks: Floats) -> tuple[Ints, Floats]:
    """Each vertex follows the bones whose flesh, a capsule as thick as the vertices suggest, is nearest."""
    bones = np.flatnonzero(np.linalg.norm(landmarks[ONWARD] - landmarks, axis=1) > 1e-6)
    distances = distances_to_bones(vertices, landmarks[bones], landmarks[ONWARD[bones]])
    radii = np.zeros(len(bones))
    for _ in range(3):
        owner = (distances - radii).argmin(1)
        for bone in np.unique(owner):
            radii[bone] = 0.8 * np.quantile(distances[owner == bone, bone], 0.3)
    gaps = distances - radii
    # A membrane reaches far behind its bones, past the flank and the legs.
    wings = among("Wing")[bones]
    gaps[:, wings] *= np.interp(np.abs(vertices[:, 0]), [0.08, 0.2], [1, 0.4])[:, None]
    nearest = np.argsort(gaps, axis=1)[:, :INFLUENCES]
    gaps = np.take_along_axis(gaps, nearest, 1)
    weights = np.exp((gaps[:, :1] - gaps) / BLEND)
    return bones[nearest].astype(np.uint8), (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def save_figures(figures: Sequence[Figure], path: Path) -> None:
    arrays = {name: np.concatenate([getattr(figure, name) for figure in figures]) for name in _ARRAYS}
    arrays["faces"] = arrays["faces"].astype(np.int32)
    sizes = [[len(getattr(figure, name)) for name in _ARRAYS] for figure in figures]
    labels = [(figure.body_plan, figure.pack) for figure in figures]
    with replacing(path, make_folder=True) as draft:
        np.savez(draft, sizes=sizes, labels=labels, **arrays)


def load_figures(path: Path) -> list[Figure]:
    with np.load(path) as file:
        ends = np.cumsum(file["sizes"], axis=0)[:-1].T
        columns = [np.split(file[name], at) for name, at in zip(_ARRAYS, ends, strict=True)]
        return [
            Figure(*labels, *arrays)
            for labels, *arrays in zip(file["labels"].tolist(), *columns, strict=True)
        ]
