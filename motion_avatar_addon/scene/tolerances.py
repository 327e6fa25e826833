"""How far each joint may stray when keys are thinned, and how far each channel may for that to hold.

Lengths are in the armature's space. An angle counts as the way that it moves the end of a short lever.
"""

from collections.abc import Collection, Sequence

import numpy as np
from bpy.types import Object

from ..core.arrays import Bools, Floats
from .channels import Channel
from .iklimbs import Limb, Matrices, joints, rotation_of
from .meshes import transformed
from .objects import frame_rate
from .standin import behind
from .targets import Target

BODY = 180  # cm: tolerances are for a character whose longest side is this, and scale with it
LEVER = 18  # cm, so that a centimetre is 3.2 degrees
PLANTED = 0.05  # cm that a point of a foot may stray while it is slower than
RESTING = 3  # cm/s
SOLVED = 0.6  # cm that Blender's solver may leave a straight knee from its place
STILL = 5e-4  # cm a frame
SHARE = 0.8  # of a joint's tolerance, that each of the channels which move it may use at first


class Tolerances:
    """The points are the heads of the skeleton's bones, and then the tips of its chains."""

    def __init__(self, armature: Object, target: Target, poses: Matrices, tolerance: float) -> None:
        skeleton, chains, to_rig = target.skeleton, target.mapped.chains, np.linalg.inv(target.rig.matrix)
        lines = [chain.points for chain in chains.values()]
        size = np.ptp(
            target.rig.vertices if len(target.rig.vertices) else np.concatenate(lines), axis=0
        ).max()
        self.cm = float(size / np.linalg.norm(target.rig.matrix[:3, :3], 2)) / BODY
        self.target, self.poses, self.tolerance = target, poses, tolerance * self.cm
        self.rests = {bone.name: np.array(bone.matrix_local) for bone in armature.data.bones}
        self.owners = [*range(len(skeleton.names)), *(chain.bones[-1] for chain in chains.values())]
        at_rest = transformed(np.array([*skeleton.heads, *(c.points[-1] for c in chains.values())]), to_rig)
        rests = np.array([self.rests[skeleton.names[bone]] for bone in self.owners])
        self.offsets = np.linalg.solve(rests, np.pad(at_rest, ((0, 0), (0, 1)), constant_values=1)[..., None])
        self.points, self.turns = self._shown(np.stack([poses[name] for name in skeleton.names], 1))
        self.at_rest = at_rest
        feet = [
            bone for leg in target.mapped.legs for bone in chains[leg].bones[2:] or chains[leg].bones[-1:]
        ]
        steps = np.linalg.norm(np.diff(self.points, axis=0), axis=2) * frame_rate() < RESTING * self.cm
        steps = np.pad(steps & np.isin(self.owners, feet), ((1, 1), (0, 0)))
        self.planted = steps[1:] | steps[:-1]
        self.allowed = np.where(self.planted, min(PLANTED * self.cm, self.tolerance), self.tolerance)
        self.movers = _movers(armature, target)

    def misses(self, poses: Floats, frames: Bools) -> tuple[Floats, Floats]:
        """[frames, points] each: distances and angles. `poses` are the skeleton's in these frames."""
        points, turns = self._shown(poses)
        chords = np.linalg.norm(turns - self.turns[frames], axis=(2, 3)) / np.sqrt(8)
        return np.linalg.norm(points - self.points[frames], axis=2), 2 * np.arcsin(chords.clip(max=1))[
            :, self.owners
        ]

    def excess(self, distances: Floats, angles: Floats) -> Floats:
        """[T, points], over 1 where a point has strayed too far."""
        return np.maximum(distances / self.allowed, angles * LEVER * self.cm / self.tolerance)

    def shows(self, limb: Limb, distances: Floats, angles: Floats) -> bool:
        """Whether the limb's points are as near as a solver can be expected to bring them."""
        own = [limb.control in self.movers[bone] for bone in self.owners]
        worst = max(distances[:, own].max(initial=0), angles[:, own].max(initial=0) * LEVER * self.cm)
        return bool(worst < max(1.2 * self.tolerance, SOLVED * self.cm))

    def moved_by(self, channels: Sequence[Channel], limbs: Collection[Limb]) -> Bools:
        """[channels, points]. While a limb follows its controls, its own rotations move nothing."""
        led = {bone for limb in limbs for bone in limb.bones}
        moved = np.array([[channel.bone in movers for movers in self.movers] for channel in channels])
        idle = [channel.bone in led and channel.kind.startswith("rotation") for channel in channels]
        return moved[:, self.owners] & ~np.c_[idle]

    def gains(self, channels: Sequence[Channel], limbs: Collection[Limb]) -> Floats:
        """[channels], about how far a change of 1 moves the joints."""
        led = {bone for limb in limbs for bone in limb.bones}
        poles, gains = {limb.pole for limb in limbs}, []
        for channel, moved in zip(channels, self.moved_by(channels, ()), strict=True):
            if not channel.bone:  # there is no telling, so it is kept to a thousandth of its range
                gains.append(1e3 * self.tolerance / max(float(np.ptp(channel.samples)), 1e-3))
                continue
            reaches = np.linalg.norm(self.at_rest[moved] - self.rests[channel.bone][:3, 3], axis=1)
            lever = reaches.max(initial=LEVER * self.cm) / (2 if channel.bone in led else 1)
            gains.append(self._gain(channel, lever) * (0.5 if channel.bone in poles else 1))
        return np.array(gains)

    def budgets(self, channels: Sequence[Channel], limbs: Collection[Limb], gains: Floats) -> Floats:
        """[channels, T] in their own units: a first guess, strict where feet rest or limbs are straight."""
        budgets = np.repeat(SHARE * self.tolerance / gains[:, None], len(self.points), 1)
        names = self.target.skeleton.names
        for limb in limbs:
            hip, knee, ankle, *_ = joints(limb, self.rests, self.poses)
            spans = np.linalg.norm([knee - hip, ankle - knee, ankle - hip], axis=2).clip(1e-9)
            aside = np.linalg.norm(np.cross(knee - hip, ankle - hip), axis=1) / spans[2]
            # A straight knee pops out by much more than the hip comes nearer to the ankle.
            pop = np.minimum(self.tolerance, spans[:2].min(0) * self.tolerance / (LEVER * self.cm))
            slack = pop * (aside + pop / 2) * (1 / spans[0] + 1 / spans[1])
            own = np.equal(self.owners, names.index(limb.bones[-1]))
            held = np.minimum(slack, self.allowed[:, own].min(1))
            thigh, holder = names.index(limb.bones[0]), limb.parents[limb.control]
            between = self._above(thigh) - (self._above(names.index(holder)) if holder else set())
            at_hip, at_ankle = (
                self.rests[limb.upper][:3, 3],
                self.rests[(limb.followers[2:] or [limb.control])[0]][:3, 3],
            )
            strict = dict.fromkeys([*between - {limb.bones[0]}, limb.socket], (slack, at_hip))
            strict |= dict.fromkeys([limb.control, limb.heel, *limb.followers[2:]], (held, at_ankle))
            for row, channel in enumerate(channels):
                if channel.kind == "scale" and channel.bone in (limb.socket, limb.lower):
                    budgets[row] = np.minimum(budgets[row], SHARE * slack / spans[0])
                elif channel.bone and channel.bone in strict:
                    allowed, point = strict[channel.bone]
                    lever = float(np.linalg.norm(point - self.rests[channel.bone][:3, 3])) + self.cm
                    budgets[row] = np.minimum(budgets[row], SHARE * allowed / self._gain(channel, lever))
        return budgets

    def _gain(self, channel: Channel, lever: float) -> float:
        scale = max(float(np.linalg.norm(self.poses[channel.bone][:, :3, 1], axis=1).max()), 1e-3)
        if channel.kind == "location":
            return scale
        if channel.kind == "scale":
            return lever * scale / max(float(np.abs(channel.samples).max()), 1e-3)
        return lever * scale * (1 if channel.kind == "rotation_euler" else 2)

    def _above(self, bone: int) -> set[str]:
        skeleton = self.target.skeleton
        return {skeleton.names[bone]} | self._above(skeleton.parents[bone]) if bone >= 0 else set()

    def _shown(self, poses: Floats) -> tuple[Floats, Floats]:
        return (poses[:, self.owners] @ self.offsets)[..., :3, 0], rotation_of(poses)


def _movers(armature: Object, target: Target) -> list[set[str]]:
    """For each of the skeleton's bones, those whose keys can move it. A solver moves a whole chain."""
    names, parents = target.skeleton.names, target.skeleton.parents
    units = {bone: chain.bones for chain in target.mapped.chains.values() for bone in chain.bones}
    leaders: dict[tuple[int, ...], set[str]] = {}
    movers: list[set[str]] = []
    for bone, name in enumerate(names):
        movers.append({name} | (movers[parents[bone]] if parents[bone] >= 0 else set()))
        unit = units.get(bone, (bone,))
        own = {names[each] for each in unit}
        if any(armature.pose.bones[each].constraints for each in own):
            if unit not in leaders:
                leaders[unit] = behind(armature, own) - own
            movers[-1] |= leaders[unit]
    return movers
