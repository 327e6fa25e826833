"""A rigid skull with all that hangs from it: ears, horns, hats and beards."""

from dataclasses import replace

import numpy as np

from ..core.arrays import unit
from ..core.skeleton import Skeleton
from .fabric import Net
from .pieces import Pieces
from .territory import CLEAR, Territory, bones_of

FIRM = 16  # times the usual hold
JAW_TILT = np.radians(33)  # under an upright head, the border dips this much towards the chin


def claim_skull(net: Net, skeleton: Skeleton, territory: Territory, pieces: Pieces) -> Territory:
    """The head takes all that lies beyond its joint."""
    head = skeleton.index("Head")
    joint, neck = skeleton.heads[head], skeleton.parents[head]
    axis = unit(skeleton.tails[head] - joint)
    ahead = unit((skeleton.heads[0] - skeleton.tails[0]) * (1, 1, 0)) * max(axis[2], 0) ** 4
    normal = unit(axis + unit(joint - skeleton.heads[neck])) + np.tan(JAW_TILT) * ahead
    offsets = (net.points - joint) / territory.radii[head]
    chin = (offsets @ ahead > 0.85) & (offsets @ (axis + 0.95 * ahead) > 0)

    own = bones_of(skeleton, "Head", "Jaw")
    necks = bones_of(skeleton, "Neck")
    necks[neck] = True
    remoteness = territory.distances / territory.radii
    nearest = remoteness[:, own].min(1) < remoteness[:, ~own & ~necks].min(1, initial=np.inf)
    features = np.isin(territory.owner, skeleton.below("Head")) & ~own[territory.owner]
    # The back of a large head bulges out behind the joint, much wider than the neck is at its narrowest.
    narrowest = territory.radii[necks].min()
    bulge = (remoteness[:, head] < 1.15) & (territory.distances[:, necks].min(1) > 1.4 * narrowest)
    skull = ((offsets @ normal > 0) | chin | bulge) & (nearest | (own | necks)[territory.owner]) & ~features

    # A frill or an ear has most of its root on the skull, and a mane on the neck.
    behind = territory.outstanding & ~skull & (necks | bones_of(skeleton, "Spine"))[territory.owner]
    skull |= net.attachment(behind, skull) > 0.5
    # A head that is a solid of its own goes whole, and so does a horn or a ponytail that is fixed on it.
    lying = territory.distance < CLEAR * territory.radii[territory.owner]
    on_skull, on_body = net.means(net.pieces, skull), net.means(net.pieces, ~skull & lying)
    skull |= np.where(
        pieces.bearer, pieces.solid & (on_skull > 0.75), (on_skull > 0.1) & (on_body < on_skull)
    )
    # A beard hangs in front of the neck, or is a piece of its own on the lower face.
    before_neck = (net.points - skeleton.heads[neck]) @ ahead > CLEAR * narrowest
    skull |= before_neck & (territory.owner == neck) & ~lying & (on_skull > 0.25)
    forward, high = (net.means(net.pieces, x) for x in (offsets @ ahead, offsets @ axis > 0.8))
    beard = (on_skull > 0.25) & (forward > 0.5) & (high < 0.05)
    owner = np.where(skull | own[territory.owner] | beard, head, territory.owner)
    hold = territory.hold.copy()
    hold[skull] = FIRM / (0.5 * territory.radii[neck]) ** 2
    return replace(territory, owner=owner, hold=hold)
