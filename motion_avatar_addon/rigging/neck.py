"""Where a head parts from its body: a plane to place the joints by, and an exact border for the weights."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..core.arrays import Bools, Floats, unit
from ..core.skeleton import Skeleton
from .volume import Volume

TILTS = np.radians([0, 12, 24, 36])  # the cut dips in front, to pass under the jaw
JAW_TILT = np.radians(33)  # all that lies above this slope from the head joint is face
SLACK = 1.18  # a cut this much larger than the narrowest is still in the neck


@dataclass(frozen=True)
class Cut:
    centre: Floats
    normal: Floats  # towards the head
    radius: float


def cut_neck(volume: Volume, start: Floats, end: Floats, reach: float) -> Cut:
    """Of the narrow sections between `start` and `end`, the one nearest the head."""
    axis, length = unit(end - start), float(np.linalg.norm(end - start))
    throat = np.cross([1.0, 0.0, 0.0], axis)
    offsets = volume.centres - start
    along = offsets @ axis
    near = np.flatnonzero(
        (np.abs(along - length / 2) < length / 2 + reach) & ((offsets**2).sum(1) - along**2 < reach**2)
    )
    stations = np.arange(0, length + 1e-9, volume.size / 2)
    normals = np.cos(TILTS)[:, None] * axis + np.sin(TILTS)[:, None] * throat

    def in_slab(normal: Floats, station: Floats) -> Floats:
        gap = np.abs((offsets[near] @ normal)[:, None] - station * (axis @ normal))
        return np.maximum(1 - gap / volume.size, 0)

    areas = np.array([in_slab(normal, stations).sum(0) for normal in normals]) + 1
    last = np.flatnonzero(areas.min(0) <= SLACK * areas.min())[-1]
    normal = normals[areas[:, last].argmin()]
    weights = in_slab(normal, stations[last])[:, 0] * volume.depth[near] ** 2
    centre = start + stations[last] * axis
    if weights.any():
        centre = np.average(volume.centres[near], axis=0, weights=weights)
    return Cut(centre, normal, float(np.sqrt(areas[:, last].min() / np.pi)) * volume.size)


def find_head(volume: Volume, skeleton: Skeleton, radii: Floats, from_body: Floats) -> Bools:
    """[N] the skull with all that hangs from it: jaw, beard, hair and hat.

    The border is the smallest cut between skull and body. `from_body` [N] is each voxel's distance from
    the bones below the neck, in their radii.
    """
    head = skeleton.index("Head")
    joint, axis = skeleton.heads[head], unit(skeleton.tails[head] - skeleton.heads[head])
    offsets = (volume.centres - joint) / radii[head]
    distance, height = np.linalg.norm(offsets, axis=1), offsets @ axis
    ahead = offsets @ np.cross([1.0, 0.0, 0.0], axis)
    above_jaw = height * np.cos(JAW_TILT) + ahead * np.sin(JAW_TILT)
    chin = (ahead > 0.85) & (height > -0.95 * ahead)
    body = (height < 0) & ((from_body < 0.7) | ((from_body < 2) & (distance > 4)))
    skull = ~body & ((above_jaw > 0) | chin) & (distance < 1.8)
    middle = volume.nearest((joint + skeleton.tails[head])[None] / 2)
    skull[middle], body[middle] = True, False

    # The neck is best cut high, which leaves it free to bend; hair and beards are best cut low.
    off_axis = np.sqrt(np.maximum(distance**2 - height**2, 0)) * radii[head] / radii[skeleton.parents[head]]
    in_neck = np.clip((1.7 - off_axis) / 0.5, 0, 1)
    cost = in_neck * np.interp(above_jaw, [-0.7, 0], [1.4, 1])
    cost += (1 - in_neck) * np.interp(height, [-1.3, -0.6, 0.3], [0.15, 0.9, 4])

    # Nodes 0 and 1 stand for the skull and the body.
    undecided = np.flatnonzero(~body & ~skull)
    node = body.astype(np.int32)
    node[undecided] = 2 + np.arange(len(undecided))
    links = volume.graph[np.flatnonzero(~body)].tocoo()
    start, end = np.flatnonzero(~body)[links.row], links.col
    used = (node[start] != node[end]) & (node[end] != 0)
    capacity = np.ceil(20 * cost[start] * (volume.size / links.data) ** 2).astype(np.int32)
    shape = (len(undecided) + 2,) * 2
    network = sparse.csr_matrix((capacity[used], (node[start[used]], node[end[used]])), shape)
    spare = network - csgraph.maximum_flow(network, 0, 1).flow
    return np.isin(node, csgraph.breadth_first_order(spare > 0, 0, return_predecessors=False))
