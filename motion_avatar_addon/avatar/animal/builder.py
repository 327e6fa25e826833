"""The built-in animal: a Plan and a seed to one textured mesh, and the skeleton that it was built on."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import UP, Floats
from ...core.limits import TEXTURE_SIZE, TRIANGLES
from ...core.lines import resampled
from ...core.mesh import Mesh
from ...core.plan import Plan
from ...core.skeleton import MIRROR, Skeleton, assemble_skeleton, standard_skeleton
from ...core.vocabulary import BODY_PLAN_OF, METRES
from ...runtime.progress import SILENT, Progress
from ..finishing import finish
from ..finishing.finish import mirrored, without_floaters
from ..finishing.reduce import reduce
from ..finishing.topology import compacted
from .body import shape
from .breeding import describe
from .coat import Coat
from .field import grid_for, sample, surface
from .figure import Figure
from .variety import SPECIES, mutant

_RAW_TRIANGLES = 170_000  # before the surface is reduced
_FACE_CELLS = 32
_COARSE_TRIANGLES = 6000
_FACE_MINUS_Y = np.array([1, -1, 1])


def build_animal(
    plan: Plan,
    seed: int = 0,
    triangles: int = TRIANGLES,
    texture_size: int = TEXTURE_SIZE,
    progress: Progress = SILENT,
) -> Mesh:
    """One closed, textured body in the neutral pose, standing on z = 0 at real size and facing -Y."""
    rng = np.random.default_rng(seed % 2**64)
    row = describe(plan, seed, rng)
    progress(0.0, "Shaping the body")
    figure = shape(row)
    grid = grid_for(figure, max(_RAW_TRIANGLES, triangles), _FACE_CELLS)
    field = sample(figure, grid)
    half = surface(field, grid)
    progress(0.25, "Painting")
    coat = Coat(figure, row, grid, field, half.vertices, rng)
    detail, rest = partial(_fineness, figure), progress.part(0.3, 1)
    mesh = finish(half, coat, triangles, texture_size, mirror=True, detail=detail, progress=rest)
    vertices = _to_world(mesh.vertices, figure, row["metres"]) * MIRROR  # two mirrors keep the winding
    return replace(mesh, vertices=vertices - vertices[:, 2].min() * UP)


def animal_skeleton(species: str, seed: int = 0) -> Skeleton:
    """The standard skeleton inside the plain body that `build_animal` makes from this seed."""
    figure = shape(describe(Plan(species), seed, np.random.default_rng(seed % 2**64)))
    return _skeleton(figure, BODY_PLAN_OF[species], METRES[species])


def random_body(rng: np.random.Generator, species: str | None = None) -> tuple[str, Mesh, Skeleton]:
    """A coarse, untextured body far from its species' proportions. Each body plan is as likely as another."""
    if species is None:
        plans = sorted(set(BODY_PLAN_OF.values()))
        body_plan = plans[rng.integers(len(plans))]
        species = str(rng.choice([name for name in SPECIES if BODY_PLAN_OF[name] == body_plan]))
    figure = shape(mutant(species, rng))
    grid = grid_for(figure, 4 * _COARSE_TRIANGLES)
    half = without_floaters(surface(sample(figure, grid), grid), 0.002)
    faces = reduce(half.vertices, half.faces, _COARSE_TRIANGLES // 2)[0]
    vertices, faces = compacted(half.vertices, faces)
    mesh = mirrored(Mesh(vertices, faces, np.zeros((len(faces), 3, 2))))
    vertices = _to_world(mesh.vertices, figure, METRES[species])
    skeleton = _skeleton(figure, BODY_PLAN_OF[species], METRES[species])
    return species, Mesh(vertices, mesh.faces[:, ::-1]), skeleton


def _fineness(figure: Figure, points: Floats) -> Floats:
    """The face gets twice the texels to the metre."""
    head, nose = figure.frames["head"], figure.frames["nose"]
    face = np.linalg.norm(points - head.at((0, 0.4, 0)), axis=1) < 1.3 * head.size
    return np.where(face | (np.linalg.norm(points - nose.origin, axis=1) < head.size), 2.0, 1.0)


def _to_world(points: Floats, figure: Figure, metres: float) -> Floats:
    (_, back, bottom), (_, front, top) = figure.bounds
    ground = max(bottom, 0)
    origin = np.array([0, figure.frames["body"].origin[1], ground])
    return (points - origin) * _FACE_MINUS_Y * metres / max(front - back, top - ground)


def _skeleton(figure: Figure, body_plan: str, metres: float) -> Skeleton:
    standard = standard_skeleton(body_plan, optional=True).chain_points()
    lines = dict(figure.chains)
    if "Neck" not in standard:
        lines["Spine"] = np.vstack([lines["Spine"][:-1], lines["Head"][0]])
    chains = {}
    for name in lines.keys() & standard.keys():
        line, count = lines[name], len(standard[name])
        if len(line) != count:
            line = resampled(line, np.linspace(0, 1, count))
        chains[name] = _to_world(line, figure, metres)
    return assemble_skeleton(chains)
