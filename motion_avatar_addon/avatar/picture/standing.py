"""Stand a body up. TripoSR knows no camera, so a picture from above or aslant gives a tilted mesh."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from ...core.arrays import LEFT, UP, Floats, unit
from ...core.mesh import Mesh
from ...core.plan import Plan
from ...core.rotations import from_rotvec
from ...core.vocabulary import METRES
from ..finishing.topology import area_vectors, areas, dot

_SAMPLES = 20_000
_MOST_TILT = np.radians(40)
_SIZES = {"child": 0.7, "teen": 0.93, "short": 0.9, "tall": 1.1}


def squared_up(mesh: Mesh, rests: str | None) -> Floats:
    """The rotation that makes x the body's mirror axis. The head may then be at either end."""
    points = _samples(mesh)
    along, across, flat = axes = np.linalg.svd(points, full_matrices=False)[2]
    curled = np.ptp(points @ across) > 0.2 * np.ptp(points @ along)
    if rests == "belly" and curled and abs(flat[2]) > np.cos(1.5 * _MOST_TILT):
        return _frame(np.cross(along, flat), flat * np.sign(flat[2]))
    tree, probes = KDTree(points), points[:400]
    turns = np.arange(0, np.pi, np.pi / 12)
    starts = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    starts = np.concatenate([starts, axes])
    mirrors = [_mirror(points, tree, probes, normal) for normal in starts]
    upright = [mirror for mirror in mirrors if abs(mirror[1][2]) < np.sin(_MOST_TILT)]
    if rests == "upright":  # people are drawn from the front, and are nearly as alike front and back
        upright = [(error * (4 - 3 * abs(normal[0])), normal) for error, normal in upright]
    normal = min(upright, key=lambda mirror: mirror[0], default=(0, LEFT))[1]
    # A camera seldom leans sideways, so the true up is also at right angles to the picture's right.
    up, right = (axis - normal * (normal @ axis) for axis in (UP, LEFT))
    return _frame(normal * np.copysign(1, normal[0]), up - right * up[0] / (right[0] + 0.05))


def levelled(mesh: Mesh, rests: str) -> Floats:
    """The rotation about x that puts a squared-up body on its feet."""
    side = _samples(mesh)[:, 1:]
    up = np.array([0.0, 1.0])
    if rests == "upright":
        up = -unit(side[side[:, 1] < side[:, 1].min() + 0.2 * np.ptp(side[:, 1])].mean(0))
    elif rests == "level":
        across = np.linalg.svd(side, full_matrices=False)[2][1]
        up = across * np.sign(across[1])
    elif rests in ("feet", "belly"):  # the longest edge of the outline's underside that it could rest on
        hull = ConvexHull(side)
        ends, inward = side[hull.simplices], -hull.equations[:, :2]
        lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
        overhangs = dot(ends, inward[:, None, ::-1] * [1, -1]).prod(1) > 0
        up = inward[np.argmax(lengths * np.where(overhangs, 0.3, 1) * inward[:, 1].clip(0) ** 16)]
    pitch = np.arctan2(*up)
    return from_rotvec(LEFT * pitch * (abs(pitch) < _MOST_TILT))


def life_sized(mesh: Mesh, plan: Plan) -> Floats:
    """The vertices at the species' size, centred over the origin and touching the ground."""
    low, high = mesh.vertices.min(0), mesh.vertices.max(0)
    length = (high - low)[1:].max()
    if plan.body_plan == "serpent":  # a tube's length, from its area and volume, does not change as it coils
        corners = mesh.vertices[mesh.faces]
        volume = dot(area_vectors(corners), corners[:, 0]).sum() / 3
        tube = areas(corners).sum() ** 2 / (4 * np.pi * volume)
        length = tube if (high - low)[0] > 0.3 * length and plan.species != "centipede" else length
    metres = METRES[plan.species] * _SIZES.get(plan.looks.age or "", 1) * _SIZES.get(plan.looks.size or "", 1)
    return (mesh.vertices - [*(low + high)[:2] / 2, low[2]]) * metres / length


def _samples(mesh: Mesh) -> Floats:
    """Points spread evenly over the surface, about their own middle."""
    rng, corners = np.random.default_rng(0), mesh.vertices[mesh.faces]
    sizes = areas(corners)
    chosen = corners[rng.choice(len(corners), _SAMPLES, p=sizes / sizes.sum())]
    points = (chosen * rng.dirichlet(np.ones(3), _SAMPLES)[..., None]).sum(1)
    return points - points.mean(0)


def _mirror(points: Floats, tree: KDTree, probes: Floats, normal: Floats) -> tuple[float, Floats]:
    """Improve a plane through the middle by pairing points with their images: its error and normal."""
    centre = np.zeros(3)
    for _ in range(25):
        images = probes - 2 * ((probes - centre) @ normal)[:, None] * normal
        distances, nearest = tree.query(images, eps=0.5)
        # A leg that is out of step counts for little.
        weights = 1 / (distances + np.median(distances) + 1e-12)
        centre = np.average(probes + points[nearest], axis=0, weights=weights) / 2
        pairs = ((probes - centre) * weights[:, None]).T @ (points[nearest] - centre)
        normal = np.linalg.eigh(pairs + pairs.T)[1][:, 0]
    return float(distances.mean()), normal


def _frame(left: Floats, up: Floats) -> Floats:
    left = unit(left)
    up = unit(up - left * (up @ left))
    return np.stack([left, np.cross(up, left), up])
