"""Skin weights for any skeleton. They are a smooth field in the solid, so that layers move together."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..core.arrays import Bools, Floats, Ints
from ..core.mesh import Mesh, Skin
from ..core.skeleton import Skeleton, opposite
from ..core.stance import Stance
from ..runtime.progress import SILENT, Progress
from .fabric import loose_parts, relax, weld
from .skirts import drape, find_skirt
from .surface import sample_surface
from .territory import Territory, divide, roles_of
from .volume import FACE_STEPS, Volume, voxelise

BONES_PER_VERTEX = 4
NEGLIGIBLE = 0.01
BLEND = 0.55  # the standard deviation of a joint's blur, in bone radii
MOST_ROUNDS = 48
JOINT_REACH = 2.4  # bone radii: further from their joint, two bones that touch do not blend
SKIRT_SPAN = 0.025  # of the height; short, so that the layers of a skirt stay alike
LOOSE_SPAN = 0.045  # of the height: how far weights spread along loose cloth


def skin(mesh: Mesh, skeleton: Skeleton, progress: Progress = SILENT) -> Skin:
    """Weight every vertex to at most four bones. A bone named Root gets none."""
    progress(0, "Filling the body")
    points = sample_surface(mesh)
    backwards = skeleton.tails[0] - skeleton.heads[0]
    heading = float(np.arctan2(-backwards[0], backwards[1]))
    frame = Stance(np.append(skeleton.heads[0, :2], points[:, 2].min()), heading, float(np.ptp(points[:, 2])))
    local = Mesh(frame.to_local(mesh.vertices), mesh.faces)
    volume = voxelise(frame.to_local(points))
    return bind(local, frame.skeleton_to_local(skeleton), volume, progress.part(0.2, 1))


def bind(mesh: Mesh, skeleton: Skeleton, volume: Volume, progress: Progress) -> Skin:
    """`skin` for a mesh and a skeleton that are already in the volume's frame."""
    progress(0, "Weighting the body")
    territory = divide(volume, skeleton)
    neighbours = volume.neighbours[:, FACE_STEPS]
    joined = _joined(volume, skeleton, territory, neighbours)
    field = _blur(volume, territory, neighbours, joined)
    at_contact = ((neighbours >= 0) & ~joined).any(1)
    at_contact |= (at_contact[neighbours] & (neighbours >= 0)).any(1)

    progress(0.4, "Weighting the surface")
    welded, original = weld(mesh)
    progress(0.5, "Weighting the surface")
    home = volume.nearest(welded.vertices)
    progress(0.55, "Weighting the surface")
    weights = _interpolation(volume, welded.vertices, home) @ field

    # Where limbs touch, or cloth hangs free, only the surface knows what belongs together.
    progress(0.7, "Smoothing loose cloth")
    spans = np.where((at_contact | territory.loose)[home], LOOSE_SPAN, volume.size)
    spans[(territory.rigid & ~at_contact)[home]] = 0
    progress(0.72, "Smoothing loose cloth")
    if skirt := find_skirt(welded, territory.owner[home], skeleton):
        weights = drape(weights, skeleton, skirt)
        spans[skirt.cloth > 0.5] = SKIRT_SPAN
    weights = relax(welded, weights, spans, volume.size / 2, progress.part(0.75, 0.9))
    _hold_props(welded, weights, territory.loose[home], skeleton)
    progress(0.9, "Keeping four bones a vertex")
    bones, weights = _strongest(weights)
    return Skin(bones[original], weights[original])


def _joined(volume: Volume, skeleton: Skeleton, territory: Territory, neighbours: Ints) -> Bools:
    """[N, 6] which neighbours are one flesh, rather than two parts that happen to touch."""
    count = len(skeleton.names)
    parents = np.maximum(skeleton.parents, 0)
    tree = sparse.csr_matrix((np.ones(count), (np.arange(count), parents)), shape=(count, count))
    hops = csgraph.shortest_path(tree, directed=False, unweighted=True)
    limb = roles_of(skeleton).limb
    twin = np.array([[opposite(a) == b != a for a in skeleton.names] for b in skeleton.names])

    joined = neighbours >= 0
    voxel, step = np.nonzero(joined & (territory.owner[neighbours] != territory.owner[:, None]))
    ours, theirs = territory.owner[voxel], territory.owner[neighbours[voxel, step]]
    outer = np.maximum(ours, theirs)
    from_joint = np.linalg.norm(volume.centres[voxel] - skeleton.heads[outer], axis=1)
    in_chain = (hops[ours, theirs] == 1) & (limb[ours] == limb[theirs])
    at_joint = (hops[ours, theirs] <= 3) & (from_joint < JOINT_REACH * territory.radii[outer])
    joined[voxel, step] = in_chain | (at_joint & ~twin[ours, theirs]) | ~limb[outer]
    if "Head" in skeleton.names:  # a beard on the chest, or hair on the back, is not part of the neck
        head = skeleton.index("Head")
        from_head = np.linalg.norm(volume.centres[voxel] - skeleton.heads[head], axis=1)
        apart = ((ours == head) | (theirs == head)) & (from_head > 2.2 * territory.radii[parents[head]])
        joined[voxel[apart], step[apart]] = False
    return joined


def _blur(volume: Volume, territory: Territory, neighbours: Ints, joined: Bools) -> Floats:
    """[N, J] ownership diffused through the flesh, further where it is thick."""
    rounds_wanted = 3.5 * (BLEND * territory.radii[territory.owner] / volume.size) ** 2
    rounds = int(np.clip(rounds_wanted.max(), 1, MOST_ROUNDS))
    rate = np.minimum(rounds_wanted / rounds, 1) / 7
    flow = np.minimum(rate[:, None], rate[neighbours]) * joined * ~territory.rigid[:, None]
    flow *= np.where(territory.rigid[neighbours], 0.4, 1)
    own = np.arange(len(volume))[:, None]
    shares = np.hstack([flow, 1 - flow.sum(1, keepdims=True)]).astype(np.float32)
    columns = np.hstack([np.maximum(neighbours, 0), own])
    step = sparse.csr_matrix((shares.ravel(), columns.ravel(), np.arange(len(volume) + 1) * 7))
    step.eliminate_zeros()
    field: Floats = np.eye(len(territory.radii), dtype=np.float32)[territory.owner]
    for _ in range(rounds):
        field = step @ field
    return field


def _interpolation(volume: Volume, points: Floats, home: Ints) -> sparse.csr_matrix:
    """[P, N] trilinear shares of the solid voxels around each point; `home` where there are none."""
    below, fraction = np.divmod((points - volume.corner) / volume.size - 0.5, 1)
    voxels, shares = [home], [np.full(len(points), 1e-4)]
    for corner in np.ndindex(2, 2, 2):
        voxel = volume.at(volume.corner + (below + corner + 0.5) * volume.size)
        voxels.append(np.maximum(voxel, 0))
        shares.append(np.where(corner, fraction, 1 - fraction).prod(1) * (voxel >= 0))
    values = (np.stack(shares, 1) / np.sum(shares, 0)[:, None]).astype(np.float32)
    rows = np.arange(len(points) + 1) * len(voxels)
    return sparse.csr_matrix((values.ravel(), np.stack(voxels, 1).ravel(), rows), (len(points), len(volume)))


def _hold_props(mesh: Mesh, weights: Floats, loose: Bools, skeleton: Skeleton) -> None:
    """A separate piece that stands well out from a hand is a sword or a shield: it must not bend."""
    part = loose_parts(mesh)
    average = sparse.csr_matrix((1 / np.bincount(part)[part], (part, np.arange(len(part)))))
    shares, stands_out = average @ weights, average @ loose > 0.4
    for hand, name in enumerate(skeleton.names):
        if name.endswith("Hand"):
            gripped = shares[:, hand] > 0.25
            on_forearm = shares[:, hand] + shares[:, skeleton.parents[hand]] > 0.6
            weights[(stands_out & gripped & on_forearm)[part]] = np.eye(weights.shape[1])[hand]


def _strongest(weights: Floats) -> tuple[Ints, Floats]:
    """Lowering all by the fifth weight lets a bone fade out of the four instead of dropping out."""
    weights = np.pad(weights, ((0, 0), (0, max(0, BONES_PER_VERTEX + 1 - weights.shape[1]))))
    order = np.argsort(-weights, axis=1)[:, : BONES_PER_VERTEX + 1]
    top = np.take_along_axis(weights, order, axis=1).astype(float)
    kept = np.maximum(top[:, :-1] - np.maximum(top[:, -1:], NEGLIGIBLE), 0)
    kept[:, 0] += 1e-9
    return np.where(kept > 0, order[:, :-1], order[:, :1]), kept / kept.sum(1, keepdims=True)
