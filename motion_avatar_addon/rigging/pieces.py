"""Loose parts: layers of cloth move together, and eyes, teeth, horns, armour and props stay rigid."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..core.arrays import Bools, Floats, Ints
from ..core.skeleton import Skeleton
from .fabric import Net
from .territory import THIN, Territory, bones_of

TOUCHING = 0.015  # of the body's size, and more on a coarse mesh
TIGHTEST = 0.003  # a smaller gap ties no harder
TIE = 4  # times the conductance that the gap would have if it were filled
JOINT_REACH = 2.4  # bone radii: further from its joint, a limb that touches the trunk is not part of it
BEARING = 0.25  # of the angle that the bone's main piece fills around it
AGREEMENT = 0.7  # the share of their weights that the points of a rigid piece have in common
ONE_SIDED = 0.4  # the mean direction from its bones is longer than this for a plate, and shorter for a belt


@dataclass(frozen=True)
class Pieces:
    """[N] what kind of loose part each node is in."""

    bearer: Bools  # it has a bone of its own, unlike a fitting, which is fixed on another piece
    solid: Bools  # it is closed but for a small hole
    stands_out: Bools  # much of it hangs loose


def sort_pieces(net: Net, skeleton: Skeleton, territory: Territory) -> Pieces:
    shape = net.pieces.max() + 1, len(territory.radii)
    claim, angles = net.pieces * shape[1] + territory.owner, net.areas / (territory.distance**2 + net.areas)
    # A shell or a wig lies on its bone without holding it, so that its near and far sides cancel out.
    central = bones_of(skeleton, "Spine", "Neck", "Head", "Jaw")[territory.owner]
    angles = angles * np.where(central, (territory.normals * territory.bearings).sum(1), 1)
    around = np.bincount(claim, angles, shape[0] * shape[1]).reshape(shape)
    rim = np.bincount(net.pieces, np.sqrt(net.areas) * net.border)
    bearer = (around > BEARING * around.max(0).clip(0)).any(1)
    solid = rim < 0.3 * np.sqrt(net.totals(net.pieces))
    return Pieces(bearer[net.pieces], solid[net.pieces], net.means(net.pieces, territory.loose) > 0.4)


def tie_pieces(
    links: sparse.csr_matrix, net: Net, skeleton: Skeleton, territory: Territory, pieces: Pieces
) -> sparse.csr_matrix:
    """The links with one-way ties: a piece follows a larger one where they touch, and a lining its sheet.

    Solids with bones of their own, such as a robot's limbs, are left to move apart.
    """
    lined = territory.outside != np.arange(len(net))
    segment = pieces.solid & pieces.bearer & (net.means(net.pieces, lined) < 0.25)
    garment = net.means(net.pieces, bones_of(skeleton, "Spine", "Leg")[territory.owner]) > 0.5
    ours, theirs, grip = _contacts(net, ~segment, pieces.bearer & (garment | ~pieces.stands_out))
    kept = _one_flesh(net, skeleton, territory, ours, theirs) | (pieces.solid & ~pieces.bearer)[ours]
    on_head = bones_of(skeleton, "Head")[territory.owner]  # hair and beards slide over collars
    kept &= (on_head[ours] == on_head[theirs]) | (on_head[theirs] & (pieces.solid & ~pieces.bearer)[ours])
    conductance = np.r_[(TIE * net.areas[ours] * grip)[kept], net.areas[lined] / THIN**2]
    ends = np.r_[ours[kept], np.flatnonzero(lined)], np.r_[theirs[kept], territory.outside[lined]]
    return links + sparse.csr_matrix((conductance, ends), links.shape) if len(conductance) else links


def stiffen(net: Net, skeleton: Skeleton, territory: Territory, pieces: Pieces, weights: Floats) -> None:
    """Give a fitting the same weights all over, unless it runs along a joint as a mane or a strap does."""
    nodes = np.flatnonzero(~pieces.bearer | pieces.stands_out)
    if len(nodes) == 0:
        return
    piece = np.unique(net.pieces[nodes], return_inverse=True)[1]
    shares = net.areas[nodes] / np.bincount(piece, net.areas[nodes])[piece]
    mean = sparse.csr_matrix((shares, (piece, np.arange(len(nodes)))))
    means = mean @ weights[nodes]
    common = mean @ np.minimum(weights[nodes], means[piece]).sum(1)
    on_trunk = means[:, bones_of(skeleton, "Spine")].sum(1) > 0.8
    rigid = (mean @ (pieces.solid & ~pieces.bearer)[nodes] > 0.5) & ((common > AGREEMENT) | on_trunk)
    rigid &= np.linalg.norm(mean @ territory.bearings[nodes], axis=1) > ONE_SIDED

    # What stands well out from a hand is a sword or a shield.
    for hand in (bone for bone, name in enumerate(skeleton.names) if name.endswith("Hand")):
        grip = means[:, skeleton.below(skeleton.names[hand])].sum(1)
        held = (
            (mean @ pieces.stands_out[nodes] > 0.5)
            & (grip > 0.25)
            & (grip + means[:, skeleton.parents[hand]] > 0.6)
        )
        means[held], rigid[held] = np.eye(weights.shape[1])[hand], True
    weights[nodes[rigid[piece]]] = means[piece[rigid[piece]]]


def _contacts(net: Net, wanted: Bools, leading: Bools) -> tuple[Ints, Ints, Floats]:
    """Each wanted node that touches a larger or a leading piece, the node that it touches, and the grip."""
    reach = TOUCHING + 0.7 * np.sqrt(net.areas)
    gap, other = np.full(len(net), np.inf), np.zeros(len(net), int)
    rank = np.argsort(np.argsort(-net.totals(net.pieces, np.where(leading, 1e6, 1))))[net.pieces]
    first, limit = 1, np.sort(reach)[len(net) * 49 // 50]
    while first <= rank.max():
        stop = first + 1 + first // 2  # pieces of about one size search together
        seekers = np.flatnonzero(wanted & (rank >= first) & (rank < stop))
        if len(seekers):
            points = net.points[seekers]
            near = ((net.points > points.min(0) - limit) & (net.points < points.max(0) + limit)).all(1)
            hosts = np.flatnonzero((rank < first) & near)
            tree = KDTree(net.points[hosts], balanced_tree=False, compact_nodes=False)
            gap[seekers], found = tree.query(points, distance_upper_bound=limit)
            other[seekers] = np.append(hosts, 0)[found]
        first = stop
    own = np.flatnonzero(gap < reach[other])
    return own, other[own], ((1 - gap[own] / reach[other[own]]) / (gap[own] + TIGHTEST)) ** 2


def _one_flesh(net: Net, skeleton: Skeleton, territory: Territory, ours: Ints, theirs: Ints) -> Bools:
    """Which pairs of touching nodes belong together, unlike two legs side by side or an arm on a flank."""
    parents, trunk = np.array(skeleton.parents), bones_of(skeleton, "Spine", "Neck")
    first, second = territory.owner[ours], territory.owner[theirs]
    limb = np.where(trunk[first], second, first)
    from_joint = np.linalg.norm(net.points[ours] - skeleton.heads[limb], axis=1)
    high_up = trunk[parents[limb]] | trunk[parents[parents[limb]]] & bones_of(skeleton, "Arm")[limb]
    at_root = trunk[limb] | high_up & (from_joint < JOINT_REACH * territory.radii[limb])
    in_line = (first == second) | (parents[first] == second) | (parents[second] == first)
    return in_line | (trunk[first] | trunk[second]) & at_root
