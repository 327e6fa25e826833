"""What standard names tell about legs, arms and wings: where each ends, and what it must leave alone."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from ..core.arrays import Floats, ramp
from ..core.skeleton import LEGS, Skeleton, opposite
from .fabric import Net
from .territory import CLEAR, SPAN, Territory, bones_of

ARMS, WINGS = ("LeftArm", "RightArm"), ("LeftWing", "RightWing")
TAPER = 1.6  # a thigh counts as at most this much thicker than its shin
BETWEEN = 1.5  # times as far from one leg as from the other
BELLY = 2.4  # radii of the trunk: the lowest that it hangs
CROWDED = 0.08  # the weight of a fifth bone
LEEWAY = 1.1  # in favour of a limb, where it meets the trunk


def release_garments(net: Net, skeleton: Skeleton, territory: Territory) -> Territory:
    """An arm must not carry off a cape or a hem that it merely comes near. Its own sleeve stays with it."""
    in_arm = np.zeros(len(skeleton.names), bool)
    for name in set(ARMS) & set(skeleton.names):
        in_arm[skeleton.below(name)] = True
    on_arm = in_arm[territory.owner]
    hanging = on_arm & territory.loose
    if not hanging.any():
        return territory
    garment = net.attachment(hanging, ~on_arm) > 1 / 3
    owner, hold = territory.owner.copy(), territory.hold.copy()
    others = np.where(in_arm, np.inf, territory.distances[garment])
    owner[garment], hold[garment] = others.argmin(1), (SPAN * others.min(1)) ** -2
    return replace(territory, owner=owner, hold=hold)


def spare_trunk(skeleton: Skeleton, territory: Territory) -> Territory:
    """A slender limb takes no more of a bulky trunk, or of a shell, than suits its own thickness."""
    trunk = np.flatnonzero(bones_of(skeleton, "Spine") | (np.array(skeleton.names) == "Tail1"))
    owner, radii = territory.owner.copy(), territory.radii
    for name in (*LEGS, *ARMS, *WINGS):
        chain, collarbones = skeleton.chain(name), int(name in ARMS)
        for place, (bone, below) in enumerate(pairwise(chain[: 3 + collarbones]), -collarbones):
            nodes = np.flatnonzero(owner == bone)
            distances = territory.distances[nodes][:, trunk]
            radius = min(radii[bone], radii[below] * (1 if place < 0 else TAPER))
            from_trunk = (distances / radii[trunk]).min(1)
            spared = territory.distances[nodes, bone] / radius > LEEWAY * from_trunk
            if place > 0 or name in WINGS:  # hems and feathers lie far from their bone
                spared &= from_trunk < CLEAR
            owner[nodes[spared]] = trunk[distances[spared].argmin(1)]

    spine, tail = np.array(skeleton.chain("Spine")), skeleton.chain("Tail")
    from_spine = _from_spine(skeleton, territory)
    on_trunk, radius = np.zeros(len(owner), bool), radii[tail].min(initial=np.inf) / TAPER
    for bone in reversed(tail):  # a stub does not wag the rump
        radius = min(radii[bone], TAPER * radius)
        on_trunk |= (owner == bone) & (territory.distances[:, bone] > 1.5 * radius) & (from_spine < 1.5)
    for name in skeleton.legs:  # what faces down between a pair of legs is belly
        own, other = skeleton.chain(name)[:2], skeleton.chain(opposite(name))[:2]
        between = territory.distances[:, other].min(1, initial=np.inf) < BETWEEN * territory.distance
        on_trunk |= np.isin(owner, own) & between & (territory.normals[:, 2] < -0.5) & (from_spine < BELLY)
    owner[on_trunk] = spine[territory.distances[on_trunk][:, spine].argmin(1)]
    return replace(territory, owner=owner, hold=territory.hold * np.where(on_trunk, 2, 1))


def claim_wings(net: Net, skeleton: Skeleton, territory: Territory) -> Territory:
    """The whole chord of a wing follows it, although its trailing edge may lie nearer the flank or a leg."""
    owner, hold = territory.owner.copy(), territory.hold.copy()
    wings = bones_of(skeleton, "Wing")
    if not wings.any():
        return territory
    sheet = wings[owner] | territory.outstanding
    patch = net.patches(sheet)
    for name in WINGS:
        if chain := skeleton.chain(name):
            on_wing = net.means(patch, np.isin(territory.owner, chain)) > 0.3
            nodes = np.flatnonzero(sheet & on_wing & ~wings[owner])
            distances = territory.distances[nodes][:, chain]
            owner[nodes], hold[nodes] = np.take(chain, distances.argmin(1)), (SPAN * distances.min(1)) ** -2
    return replace(territory, owner=owner, hold=hold)


def part_limbs(net: Net, skeleton: Skeleton, territory: Territory, woven: Floats) -> sparse.csr_matrix:
    """The net's links, all but cut where a scan or a generated mesh has one limb fused to another."""
    limb, free = np.full(len(net), -1), np.zeros(len(net), bool)
    for number, name in enumerate((*LEGS, *ARMS)):
        if chain := skeleton.chain(name)[int(name in ARMS) :]:
            own = np.isin(territory.owner, skeleton.below(skeleton.names[chain[0]]))
            root, span = skeleton.heads[chain[0]], skeleton.tails[chain[0]] - skeleton.heads[chain[0]]
            limb[own] = number
            low = (net.points[own] - root) @ span > 0.6 * span @ span
            free[own] = low | (territory.owner[own] != chain[0])
    if limb.max() < 0:
        return net.links
    start, end = net.edges.row, net.edges.col
    # A knee may be sunk in the belly, but an elbow is never part of the trunk.
    forearm = free & (limb >= len(LEGS))
    belly = _from_spine(skeleton, territory) < BELLY  # which joins two legs, and must not tear
    belly |= (territory.normals[:, 2] < -0.3) & (net.points[:, 2] > 0.4 * np.median(skeleton.heads[:, 2]))
    clear = (limb >= len(LEGS)) | (limb >= 0) & ~belly
    two_limbs = clear[start] & clear[end] & (free[start] | free[end])
    fused = (limb[start] != limb[end]) & (two_limbs | forearm[start] | forearm[end])
    skin = (woven < 0.5) & ~territory.loose
    links = net.links.copy()
    links.data[fused & skin[start] & skin[end]] *= 0.01
    return links


def flatten_soles(net: Net, skeleton: Skeleton, weights: Floats, shod: Floats) -> None:
    """Below the ankle, and so at the heel, the shin hands its weight to the foot, where `shod` [N] is 1."""
    for leg in (leg for leg in skeleton.legs if len(skeleton.chain(leg)) > 2):
        shin, foot = skeleton.chain(leg)[1:3]
        knee, ankle, ball = skeleton.heads[shin, 2], skeleton.heads[foot, 2], skeleton.tails[foot, 2]
        if knee - ankle > ankle - ball > 0:
            below = ramp((ankle - net.points[:, 2]) / (ankle - ball) * 1.25 + 0.25)
            given = weights[:, shin] * below * shod
            weights[:, foot] += given
            weights[:, shin] -= given


def thin_crowds(skeleton: Skeleton, weights: Floats) -> None:
    """Where more than four bones vie, as between a pair of short legs, the lower bones of a leg hand
    their weight to the thigh. Picking four of six equals would pick differently at each vertex."""
    nodes = np.flatnonzero((weights > CROWDED / 4).sum(1) > 4)
    if len(nodes) == 0:
        return
    fifth = np.partition(weights[nodes], -5, axis=1)[:, -5]
    crowding = ramp((fifth / CROWDED - 0.25) / 0.75)[:, None]
    for thigh, *lower in map(skeleton.chain, skeleton.legs):
        given = weights[nodes[:, None], lower] * crowding
        weights[nodes[:, None], lower] -= given
        weights[nodes, thigh] += given.sum(1)


def _from_spine(skeleton: Skeleton, territory: Territory) -> Floats:
    """[N] in the radii of its bones."""
    spine = skeleton.chain("Spine")
    return (territory.distances[:, spine] / territory.radii[spine]).min(1, initial=np.inf)
