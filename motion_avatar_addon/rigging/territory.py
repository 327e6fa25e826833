"""Share the solid out among the bones of any skeleton."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..core.arrays import Bools, Floats, Ints, unit
from ..core.skeleton import Skeleton, opposite
from .neck import find_head
from .volume import Volume

SNUG = 2.1  # bone radii: the solid further out than this hangs loose
STATIONS = np.linspace(0, 1, 9)  # where along a bone its radius is measured


@dataclass(frozen=True)
class Territory:
    owner: Ints  # [N] the bone of each voxel
    loose: Bools  # [N] capes, hems and props, which stand off from their bone
    rigid: Bools  # [N] skulls and soles, which follow their bone alone
    radii: Floats  # [J] the thickness of the body around each bone


@dataclass(frozen=True)
class Roles:
    """[J] masks: what each bone is for."""

    deforming: Bools
    limb: Bools  # one of a left and right pair
    leg: Bools  # in a limb that ends in a foot
    foot: Bools  # the foot and its toes


def roles_of(skeleton: Skeleton) -> Roles:
    limb = np.array([opposite(name) != name for name in skeleton.names])
    foot = np.zeros(len(limb), bool)
    for name in skeleton.names:
        foot[skeleton.below(name)] |= name.endswith("Foot")
    leg = limb & np.array([foot[skeleton.below(name)].any() for name in skeleton.names])
    return Roles(np.array(skeleton.names) != "Root", limb, leg, foot)


def divide(volume: Volume, skeleton: Skeleton) -> Territory:
    """Give each voxel to the bone that is nearest for its thickness; what hangs loose follows its hold."""
    roles = roles_of(skeleton)
    axes = skeleton.heads[:, None] + STATIONS[:, None] * (skeleton.tails - skeleton.heads)[:, None]
    on_axis = volume.nearest(axes.reshape(-1, 3)).reshape(len(axes), -1)
    radii = np.maximum(np.median(volume.depth[on_axis], axis=1), volume.size) + volume.size / 2

    remoteness = np.full((len(axes), len(volume)), np.inf, np.float32)
    for bone in np.flatnonzero(roles.deforming):
        reached = np.flatnonzero(np.isfinite(volume.distance_from(on_axis[bone], 3 * radii[bone])))
        remoteness[bone, reached] = _remoteness(volume.centres[reached], skeleton, bone, radii[bone], roles)
    owner, loose = remoteness.argmin(0), remoteness.min(0) > max(SNUG, remoteness.min())
    owner[loose] = -1
    _split_at_joints(volume.centres, owner, skeleton, roles)

    rigid = np.zeros(len(volume), bool)
    if "Head" in skeleton.names:
        head = skeleton.index("Head")
        neck = skeleton.parents[head]
        radii[head] = max(radii[head], volume.depth[on_axis[head]].max())  # most of the bone may be in a hat
        elsewhere = np.delete(remoteness, [head, neck], axis=0).min(0)
        rigid = find_head(volume, skeleton, radii, elsewhere)
        owner[owner == head] = neck
        owner[rigid] = head
    owner = _flood(volume, owner, roles)
    for name in skeleton.names:
        if name.endswith("Foot"):
            ankle, toe = skeleton.head(name), skeleton.tails[skeleton.index(name)]
            rigid |= np.isin(owner, skeleton.below(name)) & (volume.centres[:, 2] < (ankle[2] + toe[2]) / 2)
    return Territory(owner, loose & ~rigid, rigid, radii)


def _remoteness(points: Floats, skeleton: Skeleton, bone: int, radius: float, roles: Roles) -> Floats:
    """The distance from a bone, in its own radii."""
    head, span = skeleton.heads[bone], skeleton.tails[bone] - skeleton.heads[bone]
    along = (points - head) @ span / max(span @ span, 1e-12)
    distance = np.linalg.norm(points - head - np.clip(along, 0, 1)[:, None] * span, axis=1)
    # A limb has little claim on what lies behind its own joint, and the pelvis little on the thighs.
    penalty = 1.5 if roles.limb[bone] else 0.8 if skeleton.names[bone] == "Hips" else 0.0
    return (distance + penalty * np.maximum(-along, 0) * np.linalg.norm(span)) / radius


def _split_at_joints(points: Floats, owner: Ints, skeleton: Skeleton, roles: Roles) -> None:
    """Along a chain, move each border to the plane that halves the joint's angle."""
    directions = unit(skeleton.tails - skeleton.heads)
    joints = [
        (parent, bone)
        for bone, parent in enumerate(skeleton.parents)
        if parent >= 0 and roles.deforming[parent] and roles.limb[bone] == roles.limb[parent]
        if np.linalg.norm(skeleton.tails[parent] - skeleton.heads[bone]) < 1e-3
    ]
    for parent, bone in joints + joints[::-1]:
        shared = np.flatnonzero((owner == parent) | (owner == bone))
        beyond = (points[shared] - skeleton.heads[bone]) @ (directions[parent] + directions[bone]) > 0
        if skeleton.names[bone].endswith("Foot"):
            beyond |= points[shared, 2] < skeleton.heads[bone, 2]  # the heel
        owner[shared] = np.where(beyond, bone, parent)


def _flood(volume: Volume, owner: Ints, roles: Roles) -> Ints:
    """Each loose voxel follows the nearest owned one. What also hangs from the trunk or a leg is a
    garment, which an arm or a foot that brushes it must not carry off."""
    loose, owned = np.flatnonzero(owner < 0), np.flatnonzero(owner >= 0)
    if len(loose) == 0:
        return owner
    links = volume.graph[loose]
    _, piece = csgraph.connected_components(links[:, loose], connection="strong")
    links = links.tocoo()
    holder = owner[links.col]
    carries = (holder >= 0) & (~roles.limb | (roles.leg & ~roles.foot))[holder]
    touches = holder >= 0
    share = np.bincount(piece[links.row], carries) / np.maximum(np.bincount(piece[links.row], touches), 1)
    keep = ~touches | carries | (share < 0.25)[piece[links.row]]
    outwards = sparse.csr_matrix(
        (links.data[keep], (links.col[keep], loose[links.row[keep]])), shape=volume.graph.shape
    )
    source = csgraph.dijkstra(outwards, indices=owned, min_only=True, return_predecessors=True)[2]
    return owner[source]
