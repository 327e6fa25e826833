"""Which way an upright character faces: its mirror plane gives the axis, its feet and head the sign."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ..core.arrays import UP, Floats, unit
from ..core.errors import MotionAvatarError
from ..core.stance import Stance
from .legs import find_footprint

WIDEST = 4  # heights
HEADINGS = np.radians(np.arange(0, 180, 6))
SHIFTS = np.linspace(-0.06, 0.06, 11)  # of the height: how far a prop may pull the middle aside
MISMATCH_CAP = 0.03  # of the height: a point with no twin this near is a prop, and costs no more


def find_frame(points: Floats, vertices: Floats) -> Stance:
    """The character's own axes, from its surface samples and its vertices."""
    ground, top = points[:, 2].min(), points[:, 2].max()
    if np.ptp(points[::20, :2], axis=0).max() > WIDEST * (top - ground):
        raise MotionAvatarError("The mesh is too low and wide to be a humanoid that stands upright along Z.")
    underfoot = vertices[:, 2] > ground - 0.01 * (top - ground)  # samples just miss the lowest vertex
    ground = vertices[underfoot, 2].min()
    rough = Stance(np.array([*np.median(points[::20, :2], axis=0), ground]), 0.0, float(top - ground))

    normal, offset = _mirror_plane(rough.to_local(points[::8]))
    frame = Stance(rough.to_world(normal * offset), float(np.arctan2(normal[1], normal[0])), rough.scale)
    if _forwardness(frame.to_local(points[::2]), frame.to_local(vertices)) < 0:
        return replace(frame, heading=frame.heading + np.pi)
    return frame


def _mirror_plane(points: Floats) -> tuple[Floats, float]:
    """The upright plane, as a normal and an offset, that best swaps left and right."""
    tree = cKDTree(points, balanced_tree=False)
    shuffled = np.random.default_rng(0).permutation(points)
    lower_body = points[points[:, 2] <= max(0.25, np.quantile(points[:, 2], 0.05))]
    off_axis = np.linalg.norm((shuffled - np.median(lower_body, axis=0))[:, :2], axis=1)
    central = shuffled[off_axis <= max(0.3, np.median(off_axis))]  # far from what the hands hold

    def twins(probes: Floats, normal: Floats, offset: float) -> tuple[Floats, Floats]:
        images = probes - 2 * (probes @ normal - offset)[:, None] * normal
        distance, index = tree.query(images, distance_upper_bound=MISMATCH_CAP)
        return np.minimum(distance, MISMATCH_CAP), points[np.minimum(index, len(points) - 1)]

    def mismatch(plane: tuple[Floats, float], count: int) -> float:
        return float(twins(central[:count], *plane)[0].mean())

    def refine(normal: Floats, offset: float, probes: Floats, rounds: int) -> tuple[Floats, float]:
        for _ in range(rounds):
            distance, twin = twins(probes, normal, offset)
            trust = (distance < MISMATCH_CAP) / (1 + (distance / 0.008) ** 2) + 1e-9
            middle = np.average((probes + twin) / 2, axis=0, weights=trust)
            ours, theirs = (probes - middle)[:, :2], (twin - middle)[:, :2]
            scatter = (ours * trust[:, None]).T @ theirs
            normal = np.append(np.linalg.eigh(scatter + scatter.T)[1][:, 0], 0)
            offset = float(middle @ normal)
        return normal, offset

    def settle(normal: Floats, offset: float) -> tuple[Floats, float]:
        shifted = min(((normal, offset + shift) for shift in SHIFTS), key=lambda plane: mismatch(plane, 200))
        return refine(*shifted, central[:400], 6)

    normals = np.stack([np.cos(HEADINGS), np.sin(HEADINGS), 0 * HEADINGS], axis=1)
    planes = [(n, float(np.median(part[::4] @ n))) for n in normals for part in (points, lower_body)]
    planes.sort(key=lambda plane: mismatch(plane, 200))
    planes = [settle(*plane) for plane in planes[:4]]
    best = min(planes, key=lambda plane: mismatch(plane, 1000))

    # The best so far may be the plane between front and back. A simple figure is as symmetric
    # that way as it is left to right; then the arms decide.
    across = unit(np.cross(UP, best[0]))
    other = settle(across, float(np.median(central @ across)))
    wider = np.std(points @ across) > np.std(points @ best[0])
    if mismatch(other, 1000) < (1.25 if wider else 0.8) * mismatch(best, 1000):
        best = other
    return refine(*best, shuffled[:1500], 8)


def _forwardness(points: Floats, vertices: Floats) -> float:
    """Positive if the figure faces -Y. Toes reach ahead of shins; a face has more vertices than a nape."""
    evidence = 0.0
    for side in (1, -1):
        half = points[points[:, 0] * side > 0] * (side, 1, 1)
        foot = find_footprint(half)
        if foot is not None:
            shin = foot.shin_at(half, 0.6 * foot.length)
            evidence += float(
                np.clip((shin[1] - (foot.heel[1] + foot.toe[1]) / 2) / foot.length / 0.1, -1, 1)
            )

    def in_head(cloud: Floats) -> Floats:
        return cloud[(cloud[:, 2] > 0.75) & (cloud[:, 2] < 0.97) & (np.abs(cloud[:, 0]) < 0.1), 1]

    by_area, by_vertex = in_head(points), in_head(vertices)
    if len(by_area) > 1 and len(by_vertex):
        evidence += float(np.clip((by_area.mean() - by_vertex.mean()) / (by_area.std() + 1e-9), -0.7, 0.7))
    return evidence
