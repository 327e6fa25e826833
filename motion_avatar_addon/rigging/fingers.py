"""Finger bones, for hands that have fingers: the branches of the surface, seen from the wrist."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from ..core.arrays import FORWARD, Bools, Floats, Ints, unit
from ..core.lines import resampled
from ..core.mesh import Mesh
from ..core.skeleton import MIRROR, SIDES, Skeleton, assemble_skeleton, opposite
from .fabric import Net, coarsen, weave

HAND_CELLS = 1200
FINGERS = ("Index", "Middle", "Ring", "Pinky")
CUFF = 0.1  # of the reach: the search starts this far behind the wrist, which may be misplaced
# Shares of the hand's length.
SHORTEST, LONGEST = 0.1, 0.6
TOUCHING = 0.04
STUBBIEST = 5.0  # girth over length
WIDEST = 0.6  # of the palm's girth: more is a mitten
KNUCKLE_DEPTH = 0.4  # of a finger's free length: how far behind the web its knuckle lies
CUTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # along the free length
JOINTS = np.array([0, 0.43, 0.73, 1])  # from the knuckle to the tip


@dataclass(frozen=True)
class _Branch:
    nodes: list[int]
    base: float  # the distance from the wrist at which it parts from the hand
    tip: float


@dataclass(frozen=True)
class _Digit:
    line: Floats  # [6, 3] its axis from the web to the tip
    base: float
    jointed: bool  # made of separate pieces, so that its knuckle is not sunk in the palm


def add_fingers(mesh: Mesh, skeleton: Skeleton) -> Skeleton:
    """A skeleton that faces -Y with a chain in each finger of its mesh. A mitten gets at most a thumb."""
    chains, hands = skeleton.chain_points(), {}
    for side in (side for side in SIDES if len(chains.get(side + "Arm", ())) == 5):
        elbow, wrist, end = chains[side + "Arm"][2:]
        reach = max(1.5 * np.linalg.norm(wrist - elbow), 2.7 * np.linalg.norm(end - wrist))
        axis = unit(unit(wrist - elbow) + unit(end - wrist))
        cuff = wrist - CUFF * reach * axis
        found = _trace_hand(Mesh((mesh.vertices - cuff) / reach, mesh.faces), axis)
        hands[side] = {name: cuff + reach * line for name, line in found.items()}
    if len(hands) == 2:
        richer = max(hands, key=lambda side: len(hands[side]))
        if hands[richer] and _fits_mirrored(mesh.vertices, np.concatenate(list(hands[richer].values()))):
            hands[opposite(richer)] = {name: line * MIRROR for name, line in hands[richer].items()}
        elif len(hands[richer]) == 1:  # a thumb on one mitten alone is the hilt of something
            hands.clear()
    for side, fingers in hands.items():
        chains |= {side + name: line for name, line in fingers.items()}
        if knuckles := [line[0] for name, line in fingers.items() if name != "Thumb"]:
            chains[side + "Arm"][-1] = np.mean(knuckles, axis=0)
    # One point makes a chain of no bones, which keeps a missing finger from being mirrored in.
    return assemble_skeleton({opposite(name): line[:1] for name, line in chains.items()} | chains)


def _fits_mirrored(vertices: Floats, joints: Floats) -> bool:
    """Whether the joints of one hand lie as deep in the other."""
    centre, size = joints.mean(0), np.ptp(joints, axis=0).max()
    depths = [
        KDTree(vertices[((vertices - centre * side) ** 2).sum(1) < 4 * size**2]).query(joints * side)[0]
        for side in (1, MIRROR)
    ]
    return bool(np.allclose(depths[0], depths[1], atol=0.05 * size))


def _trace_hand(mesh: Mesh, axis: Floats) -> dict[str, Floats]:
    """The joints of each finger. The cuff is at the origin, and the hand well within a distance of 1."""
    near = ((mesh.vertices**2).sum(1) < 1) & (mesh.vertices @ axis > 0)
    faces = mesh.faces[near[mesh.faces].any(1)]
    used, faces = np.unique(faces, return_inverse=True)
    if len(used) < 8:
        return {}
    net = coarsen(weave(Mesh(mesh.vertices[used], faces.reshape(-1, 3)))[0], HAND_CELLS)[0]
    graph, distance = _from_wrist(net, axis)
    inside = np.linalg.norm(net.points, axis=1) < 0.95
    length = float((net.points @ axis)[np.isfinite(distance) & inside].max(initial=0))
    branches = [b for b in _branches(graph, distance, SHORTEST * length) if inside[b.nodes].all()]
    if not branches:
        return {}
    length = max(branch.tip for branch in branches)
    palm = max(
        _section(net, net.faces, distance, level)[1] for level in length * np.array([0.35, 0.45, 0.55])
    )
    digits = []
    for branch in sorted(branches, key=lambda branch: branch.base):
        faces, free = net.faces[np.isin(net.faces, branch.nodes).any(1)], branch.tip - branch.base
        centres, girths = zip(
            *(_section(net, faces, distance, branch.base + free * share) for share in CUTS), strict=True
        )
        line = np.array([*centres, centres[-1] + 0.5 * (centres[-1] - centres[-2])])
        slender = min(girths) > 0 and np.median(girths) < min(STUBBIEST * free, WIDEST * palm)
        if slender and free < LONGEST * length and line[-1] @ axis > CUFF + SHORTEST * length / 2:
            digits.append(_Digit(line, branch.base, len(set(net.pieces[branch.nodes])) > 1))
    return _name(digits, [branch.base for branch in branches], length, axis) if digits else {}


def _name(digits: list[_Digit], bases: list[float], length: float, axis: Floats) -> dict[str, Floats]:
    """The thumb parts from the hand first, and the others are counted from it, or else from the front."""
    named, wrist = {}, CUFF * axis
    mitten = len(digits) == 1 and digits[0].base <= np.median(bases)
    if mitten or digits[0].base < np.median([digit.base for digit in digits]) - 0.07 * length:
        thumb = digits.pop(0)
        if thumb.jointed:
            named["Thumb"] = resampled(thumb.line, np.array([0, 0.36, 0.68, 1]))
        else:
            knuckle = 1.15 * thumb.line[0] - 0.15 * thumb.line[3]
            joints = resampled(np.r_[[knuckle], thumb.line], np.array([0, 0.52, 1]))
            named["Thumb"] = np.r_[[0.7 * wrist + 0.3 * joints[0]], joints]
    # What sticks out sideways is a prop or a spike.
    fingers = [digit for digit in digits if unit(digit.line[2] - digit.line[0]) @ axis > 0.35]
    fingers = sorted(fingers, key=lambda digit: -np.linalg.norm(digit.line[-1] - digit.line[0]))[:4]
    start = named["Thumb"][1] if named else length * FORWARD
    fingers.sort(key=lambda digit: np.linalg.norm(np.cross(digit.line[0] - start, axis)))
    for name, digit in zip(FINGERS, fingers if named or len(fingers) > 1 else [], strict=False):
        web = digit.line[0]
        depth = 0 if digit.jointed else KNUCKLE_DEPTH * np.linalg.norm(digit.line[-1] - web)
        knuckle = web + depth * unit(unit(web - digit.line[2]) - axis)
        named[name] = resampled(np.r_[[knuckle], digit.line], JOINTS)
    return named


def _from_wrist(net: Net, axis: Floats) -> tuple[sparse.csr_matrix, Floats]:
    """The edges, with links between a robot's touching finger joints, and the distance [N] along them."""
    along = net.points @ axis
    aside = np.linalg.norm(net.points - along[:, None] * axis, axis=1)
    apart = np.hypot(aside, along.clip(0))
    cuff = 1.8 * max(np.sort(apart)[3], 0.03)
    seeds = np.flatnonzero((aside < cuff) & (along <= max(along[aside < cuff].min(), 0)))
    # A sword or a thigh runs on out of reach.
    foreign = net.means(net.pieces, (np.linalg.norm(net.points, axis=1) > 0.95) & (along > 0)) > 0
    graph = net.lengths + _joins(net, ~foreign | np.isin(net.pieces, net.pieces[seeds]))
    start = sparse.csr_matrix((along[seeds] - along.min() + 1e-9, (0 * seeds, seeds)), (1, len(net)))
    grown = sparse.hstack([sparse.vstack([graph, start]), sparse.csr_matrix((len(net) + 1, 1))], "csr")
    return graph, csgraph.dijkstra(grown, indices=len(net))[:-1] + along.min()


def _joins(net: Net, usable: Bools) -> sparse.csr_matrix:
    """Links that join touching pieces into a tree, so that fingers side by side stay apart."""
    count = net.pieces.max() + 1
    pairs = KDTree(net.points).query_pairs(TOUCHING * (count > 1), output_type="ndarray")
    pairs = pairs[(net.pieces[pairs[:, 0]] != net.pieces[pairs[:, 1]]) & usable[pairs].all(1)]
    gaps = np.linalg.norm(net.points[pairs[:, 0]] - net.points[pairs[:, 1]], axis=1) + 1e-9
    low, high = np.sort(net.pieces[pairs], axis=1).T
    closeness = sparse.csr_matrix((1 / (gaps + TOUCHING / 4) ** 4, (low, high)), (count, count))
    closeness.data = 1 / closeness.data
    tree = csgraph.minimum_spanning_tree(closeness).tocoo()
    kept = np.isin(low * count + high, tree.row * count + tree.col)
    joint = np.unique(low * count + high, return_inverse=True)[1]
    least = np.full(len(gaps), np.inf)
    np.minimum.at(least, joint, gaps)
    kept &= gaps < least[joint] + TOUCHING / 3
    links = sparse.csr_matrix((gaps[kept], tuple(pairs[kept].T)), net.links.shape)
    return links + links.T


def _branches(graph: sparse.csr_matrix, distance: Floats, shortest: float) -> list[_Branch]:
    """Sweep from the tips to the wrist. Where two areas meet that are both long enough, each is a branch."""
    starts, neighbours, levels = graph.indptr.tolist(), graph.indices.tolist(), distance.tolist()
    area_of: dict[int, list[int]] = {}  # each node's area, whose first node is its tip
    forked: set[int] = set()
    found = []
    for node in sorted(
        np.flatnonzero(np.isfinite(distance) & (distance > 0)).tolist(), key=lambda n: -levels[n]
    ):
        met = {area_of[other][0] for other in neighbours[starts[node] : starts[node + 1]] if other in area_of}
        tips = sorted(met, key=lambda tip: -levels[tip])
        long = [tip for tip in tips if levels[tip] - levels[node] > shortest]
        if len(long) > 1:
            found += [_Branch(list(area_of[t]), levels[node], levels[t]) for t in long if t not in forked]
            forked.add(tips[0])
        area = area_of[tips[0]] if tips else []
        for member in [node, *(member for tip in tips[1:] for member in area_of[tip])]:
            area.append(member)
            area_of[member] = area
    return found


def _section(net: Net, faces: Ints, distance: Floats, level: float) -> tuple[Floats, float]:
    """The centre and the length of the line on which these faces cross a distance from the wrist."""
    beyond = distance[faces] > level
    faces = faces[beyond.any(1) & ~beyond.all(1) & np.isfinite(distance[faces]).all(1)]
    ahead = np.roll(faces, -1, axis=1)
    crossed = (distance[faces] > level) != (distance[ahead] > level)
    start, end = faces[crossed], ahead[crossed]
    share = (level - distance[start]) / (distance[end] - distance[start])
    ends = (net.points[start] + share[:, None] * (net.points[end] - net.points[start])).reshape(-1, 2, 3)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    return lengths @ ends.mean(1) / max(lengths.sum(), 1e-12), float(lengths.sum())
