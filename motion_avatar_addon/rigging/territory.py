"""Share a surface out among the bones of any skeleton."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Bools, Floats, Ints
from ..core.skeleton import CHAINS, SIDES, Skeleton
from .fabric import Net

SPAN = 0.375  # of its distance from the bone: how far the weights around a point blend
SNUG = 2.0  # bone radii: what lies further out hangs loose
FAINT = 1e-4  # the share of its hold that a bone keeps on what only hangs near it
THIN = 0.02  # of the body's size: two walls this close are the sides of one sheet
BEHIND = 2.0  # how much further a limb seems from what lies behind its own joint
CLEAR = 1.2  # bone radii: a sheet that stands out further is not the skin around that bone
SPOT = 0.03  # of the rest of its bone's skin
WIDEST = 0.3  # of a spine bone's length: the span along it
ACROSS = 0.3  # of the body's size: no flesh is thicker than this
ISLAND = 1.4  # times as far from the bone as the rest of its skin


@dataclass(frozen=True)
class Territory:
    owner: Ints  # [N] the bone of each node
    hold: Floats  # [N] how firmly: one over the square of the distance over which weights blend
    outside: Ints  # [N] for a node of a lining, the node across from it; for the rest, the node itself
    normals: Floats  # [N, 3] outwards
    bearings: Floats  # [N, 3] the direction from the owner
    distances: Floats  # [N, J] from each bone
    radii: Floats  # [J] the thickness of the body around each bone

    @property
    def distance(self) -> Floats:
        """[N] from the owner."""
        return self.distances[np.arange(len(self.owner)), self.owner]

    @property
    def loose(self) -> Bools:
        """[N] ears, fins, capes and props, which stand off from their bone."""
        return self.distance > SNUG * self.radii[self.owner]

    @property
    def outstanding(self) -> Bools:
        """[N] what is loose, and the roots of fins and frills, which do not face out from their bone."""
        faces_out = (self.normals * self.bearings).sum(1) > 0.5
        return self.loose | ((self.distance > CLEAR * self.radii[self.owner]) & ~faces_out)


def divide(net: Net, skeleton: Skeleton) -> Territory:
    """Give each node to the nearest bone that lies behind its surface. A first bone named Root gets none."""
    nodes, count = np.arange(len(net)), len(skeleton.names)
    distances, facing, behind = _survey(net, skeleton)
    if skeleton.names[0] == "Root" and count > 1:
        distances[:, 0] = 1e6

    # An area that is wound inside out faces its nearest bones.
    nearest, wound = (nodes, distances.argmin(1)), net.normals.any(1)
    sign = 1 - 2 * (net.means(net.patches(wound), facing[nearest]) < -0.2).astype(np.float32)[:, None]
    normals, facing = net.normals * sign, np.where(wound[:, None], facing * sign, np.float32(0.9))
    roots = [name.endswith(("UpLeg", "LeftArm", "RightArm", "Wing1", "Shoulder")) for name in skeleton.names]
    remoteness = (distances + behind * np.float32(BEHIND) * roots) / (0.52 + 0.5 * facing)

    # A surface that faces its nearest bone is a lining, unless it is the skin of another that lies as near.
    best = nodes, remoteness.argmin(1)
    flesh = (facing[best] > 0.7) & (distances[best] < 2.5 * distances[nearest])
    outside = _across(net, normals, facing[nearest] < -0.1, flesh)
    owner = best[1][outside]
    spans = SPAN * remoteness[nodes, owner]
    # The hollow of a prop faces away from the hand that holds it, but is not therefore the far foot's.
    owner = np.where(distances[nodes, owner] > np.maximum(2 * distances[nearest], ACROSS), nearest[1], owner)

    # Where a trunk is thick for its bones, wide blends would need more than four of them.
    offsets, axes = net.points - skeleton.heads[owner], (skeleton.tails - skeleton.heads)[owner]
    lengths, distance = np.linalg.norm(axes, axis=1) + 1e-9, distances[nodes, owner]
    widest = np.where(bones_of(skeleton, "Spine")[owner], WIDEST * lengths, np.inf)
    hold = widest.clip(spans / 2.5, spans)[outside] ** -2

    angles = net.areas / (distance**2 + net.areas)  # by which ears and capes count for little
    radii = np.bincount(owner, angles * distance, count) + 1e-9 * distances.min(0)
    radii /= np.bincount(owner, angles, count) + 1e-9
    hold[_islands(net, owner, angles, np.sqrt(distance**2 + net.areas))] *= FAINT
    along = ((offsets * axes).sum(1) / lengths**2).clip(0, 1)
    bearings = (offsets - along[:, None] * axes) / distance[:, None]
    return Territory(owner, hold, outside, normals, bearings, distances, radii)


def bones_of(skeleton: Skeleton, *chains: str) -> Bools:
    """[J] the bones of these standard chains, on either side."""
    names = {bone for chain in chains for side in ("", *SIDES) for bone in CHAINS.get(side + chain, ())}
    return np.array([name in names for name in skeleton.names])


def _survey(net: Net, skeleton: Skeleton) -> tuple[Floats, Floats, Floats]:
    """[N, J] the distance from each bone, the cosine between that way and the normal, and the distance
    behind the bone's head."""
    points, normals, heads, tails = (
        array.astype(np.float32) for array in (net.points, net.normals, skeleton.heads, skeleton.tails)
    )
    spans = tails - heads
    lengths = (spans**2).sum(1) + 1e-12
    ahead = points @ spans.T - (heads * spans).sum(1)
    along = (ahead / lengths).clip(0, 1)
    squares = (points**2).sum(1)[:, None] - 2 * points @ heads.T + (heads**2).sum(1)
    distances = np.sqrt((squares + along * (along * lengths - 2 * ahead)).clip(1e-6))
    outwards = (points * normals).sum(1)[:, None] - normals @ heads.T - along * (normals @ spans.T)
    return distances, (outwards / distances).clip(-1, 1), (-ahead).clip(0) / np.sqrt(lengths)


def _across(net: Net, normals: Floats, inward: Bools, flesh: Bools) -> Ints:
    """[N] where a surface faces its bone and has another wall just behind it, the node on that wall."""
    outside, inner, outer = np.arange(len(net)), np.flatnonzero(inward & ~flesh), np.flatnonzero(~inward)
    if len(inner) and len(outer):
        tree = KDTree(net.points[outer], balanced_tree=False, compact_nodes=False)
        gap, found = tree.query(net.points[inner] - normals[inner] * THIN / 4, distance_upper_bound=THIN)
        found = outer[found % len(outer)]
        offsets = ((net.points[found] - net.points[inner]) * normals[inner]).sum(1)
        backed = np.isfinite(gap) & (offsets < 0) & (net.pieces[found] == net.pieces[inner])
        outside[inner[backed]] = found[backed]
    return outside


def _islands(net: Net, owner: Ints, angles: Floats, distance: Floats) -> Bools:
    """[N] areas that lie apart from the rest of their bone's skin, and further out: an ear beside the neck,
    or a tusk in front of a leg."""
    patch = net.patches(owner)
    claim = np.unique(net.pieces * (owner.max() + 1) + owner, return_inverse=True)[1]
    size = np.bincount(patch, angles)
    radius = np.bincount(patch, angles * distance) / size
    order = np.argsort(size[patch])
    main = np.zeros(claim.max() + 1, int)
    main[claim[order]] = patch[order]
    return (radius[patch] > ISLAND * radius[main[claim]]) | (size[patch] < SPOT * size[main[claim]])
