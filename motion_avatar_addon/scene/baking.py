"""From all of a rig's bones to those that an engine gets: the deforming ones, under a root that travels."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Floats
from ..core.clip import headings
from ..core.names import numbered
from ..core.rotations import about_z, from_6d, rotate, to_6d
from ..core.skeleton import Skeleton
from ..formats.asset import Asset, Joint, Part, Take, affine, as_clip
from ..formats.humanoid import HIERARCHY, as_humanoid
from ..retarget.brought import with_contacts
from ..retarget.puppet import ROOT, Puppet
from ..retarget.reading import travels
from ..retarget.root import rooted
from .rigify import DEFORM, ORIGINAL

STILL = 0.04  # of the character's longest side: a root that strays less does not travel
ASKEW = np.radians(5)  # a character that faces further from forward is turned


@dataclass(frozen=True, eq=False)
class Sampled:
    """A character in the world. Each take has a move for each bone, and last the armature object's own."""

    name: str
    bones: Skeleton  # in the order of `pose.bones`
    rests: Floats  # [J, 4, 4]
    deforming: frozenset[str]
    parts: tuple[Part, ...]
    takes: tuple[Take, ...]
    fps: float
    origin: Floats  # of the armature object
    metres: float  # in one of the scene's units

    @property
    def points(self) -> Floats:
        return np.concatenate([part.vertices for part in self.parts] or [self.bones.heads, self.bones.tails])


def bake(sampled: Sampled, puppet: Puppet | None, in_place: bool, humanoid: bool) -> Asset:
    """At the origin and facing forward. A rig that could not be read as a body has no `puppet`."""
    names = sampled.bones.names
    played_by = {name: puppet.rig.names[bone] for name, bone in puppet.mapped.bones.items()} if puppet else {}
    person = {name: _flesh(sampled, bone) for name, bone in played_by.items() if name in HIERARCHY}
    person = person if humanoid and puppet and puppet.body_plan == "biped" else {}
    weighted = {names[bone] for part in sampled.parts for bone in _carriers(part)}
    tops = [name for name, parent in zip(names, sampled.bones.parents, strict=True) if parent < 0]
    spare = tops[0] if len(tops) == 1 and tops[0] not in played_by.values() else None
    root = played_by.get("Root", spare)
    kept = (sampled.deforming | set(person.values())) - {root} | weighted
    joints = _joints(sampled, kept, root if root and root not in kept else _free_name(kept))

    placing = _placing(sampled, puppet)
    middle, size = np.linalg.inv(placing)[:3, 3], float(np.ptp(sampled.points, axis=0).max())
    carrier = names.index(root) if root and (root != spare or not puppet) else -1
    takes = [_with_root(sampled, take, puppet, carrier, middle, size, in_place) for take in sampled.takes]
    asset = Asset(sampled.name, joints, sampled.parts, tuple(takes), sampled.fps).converted(placing)
    return as_humanoid(asset, person) if person else asset


def _free_name(taken: Collection[str]) -> str:
    name = numbered([*taken, "Root"])[-1]
    return name if name == "Root" else numbered([*taken, "Origin"])[-1]


def _carriers(part: Part) -> list[int]:
    bones = part.skin.bones[part.skin.weights > 0]
    return np.flatnonzero(np.bincount(bones[bones >= 0])).tolist()


def _flesh(sampled: Sampled, name: str) -> str:
    """The deforming bone that stands for one of Rigify's ORG bones. Any other stands for itself."""
    twin = DEFORM + name.removeprefix(ORIGINAL)
    return twin if name.startswith(ORIGINAL) and twin in sampled.deforming else name


def _joints(sampled: Sampled, kept: Collection[str], root: str) -> tuple[Joint, ...]:
    """Each hangs from the nearest of them that is above it in the rig. The root takes the last move."""
    bones = sampled.bones
    binds = affine(from_6d(to_6d(sampled.rests[:, :3, :3])), bones.heads)
    children: dict[str, list[Joint]] = {}
    parents: dict[str, str] = {}

    def below(name: str, other: str) -> bool:
        return name == other or (name in parents and below(parents[name], other))

    for bone, name in enumerate(bones.names):
        if name in kept:
            above = bones.parents[bone]
            while above >= 0 and (
                (own := _flesh(sampled, bones.names[above])) not in kept or below(own, name)
            ):
                above = bones.parents[above]
            parents[name] = own if above >= 0 else root
            joint = Joint(name, parents[name], binds[bone], bones.tails[bone], bone)
            children.setdefault(joint.parent, []).append(joint)
    ordered, pending = [], [Joint(root, "", np.eye(4), np.zeros(3), len(bones.names))]
    while pending:
        ordered.append(pending.pop())
        pending += reversed(children.get(ordered[-1].name, []))
    return tuple(ordered)


def _placing(sampled: Sampled, puppet: Puppet | None) -> Floats:
    """Of the world's origin and the object's, the one that is nearer under the body becomes the file's."""
    low, high = sampled.points.min(0), sampled.points.max(0)
    under, origin = np.append((low + high)[:2] / 2, low[2]), sampled.origin.copy()
    for axes in (np.s_[:2], np.s_[2:]):
        if np.linalg.norm(under[axes]) < np.linalg.norm((under - origin)[axes]):
            origin[axes] = 0
    if puppet and np.linalg.norm((puppet.stance.position - origin)[:2]) > (high - low).max() / 2:
        origin[:2] = puppet.stance.position[:2]  # it stands at neither, as after its location was applied
    heading = puppet.mapped.heading if puppet else 0.0
    turn = about_z(np.array(-heading if np.cos(heading) < np.cos(ASKEW) else 0.0)) * sampled.metres
    return affine(turn, -turn @ origin)


def _with_root(
    sampled: Sampled,
    take: Take,
    puppet: Puppet | None,
    carrier: int,
    middle: Floats,
    size: float,
    in_place: bool,
) -> Take:
    """The take with the root's move last. Travel that was keyed on the hips is given to the root."""

    def travel(root: Floats) -> Floats:
        return (rotate(root[:, :3, :3], middle) + root[:, :3, 3] - middle) * (1, 1, 0)

    def pace(path: Floats) -> float:
        return float(np.linalg.norm(np.diff(path, axis=0), axis=1).mean()) * sampled.fps

    moves, speed = take.moves.copy(), take.speed
    root = moves[:, -1]
    own = moves[:, carrier]  # an engine moves its capsule with the root, which therefore stays upright
    turns = about_z(headings(own[:, :3, :3], 0.1))
    root[:] = affine(turns, rotate(own[:, :3, :3] - turns, middle) + own[:, :3, 3])
    if np.ptp(travel(root), axis=0).max() > STILL * size:
        speed = None
    elif puppet and speed is None:
        bones = [sampled.bones.index(name) for name in puppet.rig.names]
        clip = puppet.read(as_clip(puppet.rig, sampled.fps, moves[:, bones]))
        if travels(clip, puppet):
            clip, stance = rooted(clip, puppet), puppet.stance.matrix
            root[:] = (
                stance @ affine(clip.rotations[:, ROOT], clip.positions[:, ROOT]) @ np.linalg.inv(stance)
            )
        elif puppet.legs:
            speed = pace(with_contacts(clip, puppet)[1])
    if in_place:
        path = travel(root)
        speed = max(speed or 0.0, pace(path))
        moves[..., :3, 3] -= path[:, None]
    return replace(take, moves=moves, speed=None if speed is None else speed * sampled.metres)
