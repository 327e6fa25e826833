"""A rig's own clip taken onto its puppet for editing, and put back with all that the puppet cannot hold."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import UP, Floats, Ints
from ..core.clip import Clip
from ..core.rotations import from_rotvec, inverse, rotate, to_rotvec
from ..core.skeleton import LEGS, Skeleton
from .brought import flight_lift, with_contacts
from .carry import carry_over
from .legs import carried
from .puppet import HIPS, ROOT, Puppet, make_puppet, reposed
from .root import rooted, with_root

PACE_HOLDS = 1.3  # seconds, in a clip that was keyed in place


@dataclass(frozen=True, eq=False)
class Reading:
    puppet: Puppet
    clip: Clip  # of the puppet, on the floor, travelling and with contacts
    added: Floats  # [T, 3], the shift that made it so
    flying: bool  # and it was lifted off a floor that its wings or fins went through
    turns: Floats  # [T, J, 3, 3]: what each of the rig's bones does beyond its puppet's, such as hair
    shifts: Floats  # [T, J, 3]

    @property
    def in_place(self) -> bool:
        return bool(self.added[:, :2].any())

    def on_rig(self, clip: Clip, sources: Ints, closing: bool = False) -> Clip:
        """A clip of the puppet, each of whose frames gets the rest from a frame of the original."""
        turns, shifts = self.turns[sources], self.shifts[sources]
        if closing:
            shares = np.linspace(0, 1, len(clip))[:, None, None]
            turns = turns @ from_rotvec(shares * to_rotvec(inverse(turns[-1]) @ turns[0]))
            shifts = shifts + shares * (shifts[0] - shifts[-1])
        plain = self.puppet.perform(clip)
        positions = plain.positions + rotate(plain.rotations, shifts)
        return replace(plain, rotations=plain.rotations @ turns, positions=positions)


def read_clip(clip: Clip, puppet: Puppet) -> Reading:
    own = puppet.read(clip)
    own = reposed(own, own.rotations)
    if "Root" in puppet.mapped.chains:
        bone, stance = puppet.mapped.chains["Root"].bones[0], puppet.stance
        turns = stance.rotation.T @ clip.rotations[:, bone] @ stance.rotation
        own = with_root(own, turns, stance.to_local(carried(clip, bone, stance.position)))
    else:
        own = rooted(own, puppet)
    plain = puppet.perform(own)
    back = inverse(plain.rotations)
    raised = np.median(own.positions[:, ROOT, 2]) * UP  # the floor is where the root is
    lift = flight_lift(own.moved(-raised), puppet)
    raised = raised - lift * UP
    own, travel = with_contacts(own.moved(-raised), puppet, PACE_HOLDS)
    return Reading(
        puppet,
        own,
        travel - raised,
        bool(lift),
        back @ clip.rotations,
        rotate(back, clip.positions - plain.positions),
    )


@dataclass(frozen=True, eq=False)
class Standard:
    """Takes a puppet's clips to the skeleton that a motion model knows."""

    puppet: Puppet
    whole: Puppet  # of that skeleton
    shared: Puppet  # without the legs that the rig lacks

    @staticmethod
    def of(puppet: Puppet, skeleton: Skeleton) -> "Standard":
        whole = make_puppet(skeleton)
        chains = {n: own for n, own in whole.mapped.chains.items() if n in puppet.chains or n not in LEGS}
        return Standard(puppet, whole, make_puppet(skeleton, mapped=replace(whole.mapped, chains=chains)))

    @property
    def scale(self) -> float:
        """Of its lengths to the rig's."""
        ours, theirs = self.whole, self.puppet
        return ours.leg_length / theirs.leg_length if theirs.legs else ours.size / theirs.size

    def clip(self, clip: Clip) -> Clip:
        moved, legs = carry_over(clip, self.puppet, self.shared, self.scale), self.whole.mapped.legs
        contacts = np.zeros((len(clip), len(legs), 2))
        if moved.contacts is not None:
            contacts[:, [legs.index(name) for name in self.shared.mapped.legs]] = moved.contacts
        return replace(self.shared.perform(moved), contacts=contacts)


def travels(clip: Clip, puppet: Puppet, legs: float = 0.5) -> bool:
    """Whether it ends more than so many legs from where it began."""
    return bool(np.linalg.norm((clip.positions[-1] - clip.positions[0])[HIPS, :2]) > legs * puppet.leg_length)
