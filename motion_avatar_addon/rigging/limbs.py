"""What standard names tell about legs, arms and wings: where each ends, and what it must leave alone."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from ..core.arrays import Floats
from ..core.skeleton import LEGS, Skeleton
from .fabric import Net, smoothstep
from .territory import CLEAR, SPAN, Territory, bones_of

ARMS, WINGS = ("LeftArm", "RightArm"), ("LeftWing", "RightWing")
TAPER = 1.6  # a thigh counts as at most this much thicker than its shin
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
    return replace(territory, owner=owner)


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
    start, end = net.edges.row, net.edges.col
    # A knee may be sunk in the belly, but an elbow is never part of the trunk.
    forearm = free & (limb >= len(LEGS))
    two_limbs = (limb[start] >= 0) & (limb[end] >= 0) & (free[start] | free[end])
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
            below = smoothstep((ankle - net.points[:, 2]) / (ankle - ball) * 1.25 + 0.25)
            given = weights[:, shin] * below * shod
            weights[:, foot] += given
            weights[:, shin] -= given
