"""Skin weights for any skeleton: each bone warms the surface that it owns, and the heat spreads."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.mesh import Mesh, Skin
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from ..runtime.progress import SILENT, Progress
from .fabric import Net, coarsen, conduct, refine, weave
from .head import claim_skull
from .jaw import part_jaw
from .limbs import claim_wings, flatten_soles, part_limbs, release_garments, spare_trunk, thin_crowds
from .pieces import sort_pieces, stiffen, tie_pieces
from .skirts import drape, find_skirt
from .territory import FAINT, divide

BONES_PER_VERTEX = 4
NEGLIGIBLE = 0.025
SKIRT_SPAN = 0.025  # of the height; short, so that the layers of a skirt stay alike
LABEL = "Weighting the skin"


def skin(mesh: Mesh, skeleton: Skeleton, progress: Progress = SILENT) -> Skin:
    """Weight every vertex to at most four bones. A first bone named Root gets none."""
    progress(0, LABEL)
    frame = frame_of(skeleton)
    fine, node = weave(Mesh(frame.to_local(mesh.vertices), mesh.faces))
    progress(0.3, LABEL)
    net, cell = coarsen(fine)
    progress(0.5, LABEL)
    weights = _weigh(net, frame.skeleton_to_local(skeleton), progress.part(0.5, 0.8))
    bones, weights = strongest(refine(weights, net, cell, fine.points))
    return Skin(bones[node], weights[node])


def only_bones(skeleton: Skeleton, bones: list[int]) -> Skeleton:
    """These bones in this order, each under its nearest ancestor among them."""

    def above(bone: int) -> int:
        parent = skeleton.parents[bone]
        return -1 if parent < 0 else bones.index(parent) if parent in bones else above(parent)

    names = tuple(skeleton.names[bone] for bone in bones)
    return Skeleton(names, tuple(map(above, bones)), skeleton.heads[bones], skeleton.tails[bones])


def frame_of(skeleton: Skeleton) -> Stance:
    """The frame in which the skeleton is of size 1 and its first bone points back from the origin."""
    backwards = skeleton.tails[0] - skeleton.heads[0]
    frame = Stance(skeleton.heads[0], float(np.arctan2(-backwards[0], backwards[1])))
    size = np.ptp(frame.to_local(np.r_[skeleton.heads, skeleton.tails]), axis=0).max()
    return Stance(frame.position, frame.heading, float(size))


def strongest(weights: Floats) -> tuple[Ints, Floats]:
    """The four largest of each row, summing to 1. Lowering all by the fifth lets a bone fade out of the
    four instead of dropping out. `weights` is used up."""
    rows, bones, top = np.arange(len(weights)), [], []
    for _ in range(BONES_PER_VERTEX + 1):
        bones.append(weights.argmax(1))
        top.append(weights[rows, bones[-1]].astype(float))
        weights[rows, bones[-1]] = 0
    kept = np.maximum(np.stack(top[:-1], 1) - np.maximum(top[-1], NEGLIGIBLE)[:, None], 0)
    kept[:, 0] += 1e-9
    return np.where(kept > 0, np.stack(bones[:-1], 1), bones[0][:, None]), kept / kept.sum(1, keepdims=True)


def _weigh(net: Net, skeleton: Skeleton, progress: Progress) -> Floats:
    """[N, J]. Standard names tell more than geometry does: which bone is a skull, a jaw or a thigh."""
    standard = {"Root", "Hips", "Spine", "Head"} <= set(skeleton.names)
    territory = divide(net, skeleton)
    pieces = sort_pieces(net, skeleton, territory)
    territory = replace(territory, hold=territory.hold * np.where(pieces.solid & ~pieces.bearer, FAINT, 1))
    if standard:
        territory = spare_trunk(skeleton, release_garments(net, skeleton, territory))
        territory = claim_skull(net, skeleton, claim_wings(net, skeleton, territory), pieces)
    sources = np.eye(len(skeleton.names), dtype=np.float32)[territory.owner]
    hold = territory.hold.copy()
    skirt = find_skirt(net, territory, skeleton) if standard else None
    woven = skirt.cloth if skirt else np.zeros(len(net))
    if skirt:
        sources = drape(sources, skeleton, skirt)
        hold[skirt.cloth > 0.5] = SKIRT_SPAN**-2

    progress(0.3, LABEL)
    links = tie_pieces(part_limbs(net, skeleton, territory, woven), net, skeleton, territory, pieces)
    progress(0.6, LABEL)
    weights = conduct(links, net.areas * hold, sources)
    progress(0.9, LABEL)
    flatten_soles(net, skeleton, weights, 1 - woven)
    thin_crowds(skeleton, weights)
    stiffen(net, skeleton, territory, pieces, weights)
    if standard and "Jaw" in skeleton.names:
        part_jaw(net, territory.normals, pieces.bearer, skeleton, weights)
    return weights
