"""The built-in animal: a Plan and a seed to one textured mesh, and the skeleton that it was built on."""

import numpy as np

from ...core.arrays import Floats
from ...core.mesh import Mesh
from ...core.skeleton import Skeleton, assemble_skeleton, standard_skeleton
from ...core.vocabulary import BODY_PLAN_OF, METRES
from ..finishing.finish import mirrored, without_floaters
from ..finishing.reduce import reduce
from ..finishing.topology import compacted
from .body import shape
from .field import cell_for, lay_grid, sample, surface
from .figure import Figure, resample
from .tables import row_of
from .variety import SPECIES, individual, mutant

_COARSE_TRIANGLES = 6000
_FACE_MINUS_Y = np.array([1, -1, 1])


def animal_skeleton(species: str, seed: int = 0) -> Skeleton:
    """The standard skeleton of an adult in the neutral pose, in metres."""
    figure = shape(individual(row_of(species), np.random.default_rng(seed % 2**64)))
    return _skeleton(figure, BODY_PLAN_OF[species], METRES[species])


def random_body(rng: np.random.Generator, species: str | None = None) -> tuple[str, Mesh, Skeleton]:
    """A coarse, untextured body far from its species' proportions. Each body plan is as likely as another."""
    if species is None:
        plans = sorted(set(BODY_PLAN_OF.values()))
        body_plan = plans[rng.integers(len(plans))]
        species = str(rng.choice([name for name in SPECIES if BODY_PLAN_OF[name] == body_plan]))
    figure = shape(mutant(species, rng))
    grid = lay_grid(figure, cell_for(figure, 4 * _COARSE_TRIANGLES))
    half = without_floaters(surface(sample(figure, grid), grid), 0.002)
    faces = reduce(half.vertices, half.faces, _COARSE_TRIANGLES // 2)[0]
    vertices, faces = compacted(half.vertices, faces)
    mesh = mirrored(Mesh(vertices, faces, np.zeros((len(faces), 3, 2))))
    vertices = _to_world(mesh.vertices, figure, METRES[species])
    skeleton = _skeleton(figure, BODY_PLAN_OF[species], METRES[species])
    return species, Mesh(vertices, mesh.faces[:, ::-1]), skeleton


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
            travelled = np.r_[0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))]
            line = resample(line, np.linspace(0, travelled[-1], count), travelled)
        chains[name] = _to_world(line, figure, metres)
    return assemble_skeleton(chains)
