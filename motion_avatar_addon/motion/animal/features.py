"""The numbers per frame that the animal model reads and writes. They are the same for every body plan.

Lengths are in legs and rotations are from the neutral pose, so that the numbers of one body pose another.
Bones that a body lacks hold zeros.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.arrays import UP, Floats, Ints, spans, unit
from ...core.clip import Clip, forward_kinematics
from ...core.limbs import two_bone_turns
from ...core.rotations import about_z, between, from_6d, from_rotvec, inverse, rotate, to_6d, to_rotvec
from ...core.skeleton import BODY_PLANS, CHAINS, LEGS, Skeleton, standard_skeleton
from ...core.vocabulary import BODY_PLAN_OF
from ..layout import FPS, Layout, steps

ANIMAL_PLANS = tuple(plan for plan in BODY_PLANS if plan != "biped")
BONES = tuple(
    bone
    for chain in CHAINS.values()
    for bone in chain
    if bone not in ("Root", "Hips")
    and any(bone in standard_skeleton(plan, True).names for plan in ANIMAL_PLANS)
)
CEILING = 1.2  # legs over the standing height. Above it only the change in height is kept


@lru_cache(64)
def body_unit(skeleton: Skeleton) -> float:
    """The mean length of its legs from hip to ball, or a third of a legless body."""
    chains = skeleton.chain_points()
    if not skeleton.legs:
        return float(np.ptp(np.concatenate([skeleton.heads, skeleton.tails])[:, 1])) / 3
    return float(np.mean([_length(chains[leg][:4]) for leg in skeleton.legs]))


def body_vector(species: str, skeleton: Skeleton) -> Floats:
    """What the model is told of a body: its plan, one-hot, and then its proportions, each within about 1."""
    chains, size = skeleton.chain_points(), body_unit(skeleton)
    absent = np.zeros((2, 3))
    spine, neck, hind, front = (chains.get(n, absent) for n in ("Spine", "Neck", "LeftLeg", "LeftFrontLeg"))
    lengths = [
        _length(chains.get(n, absent)) for n in ("Spine", "Neck", "Head", "Tail", "LeftWing", "LeftArm")
    ]
    lengths += [_length(hind[:4]), _length(front[:4]), spine[0, 2], abs(hind[-2, 0]), chains["Head"][0, 2]]
    slopes = [unit(line[-1] - line[0])[2] for line in (spine, neck, hind[:4])]
    plan = np.array(ANIMAL_PLANS) == BODY_PLAN_OF.get(species, species)
    return np.concatenate([plan, np.log1p(np.clip(lengths, 0, None) / size), slopes]).astype(np.float32)


class AnimalFeatures(Layout):
    @property
    def widths(self) -> dict[str, int]:
        return {
            "turn": 1,  # radians to the next frame
            "step": 2,  # legs to the next frame, in this frame's heading
            "height": 1,  # of the hips over where they stand, up to the ceiling
            "climb": 1,  # legs to the next frame, above the ceiling
            "hips": 6,  # their rotation less the heading
            "rotations": 3 * len(BONES),  # each from its parent's, as an axis times an angle
            "feet": 3 * len(LEGS),  # how far each ball has moved as seen from its hip
            "contacts": len(LEGS),
        }

    @property
    def scales(self) -> dict[str, float]:
        travel = {"turn": 0.015, "step": 0.025, "height": 0.06, "climb": 0.05}
        return travel | {"hips": 0.12, "rotations": 0.25, "feet": 0.12, "contacts": 0.7}

    def encode(self, clip: Clip) -> Floats:
        """[T, width] for a clip at FPS, with contacts, on a neutral standard skeleton."""
        assert clip.contacts is not None
        skeleton, frames, size = clip.skeleton, len(clip), body_unit(clip.skeleton)
        hips, heading = clip.path("Hips") / size, _heading(clip)
        unturn = inverse(about_z(heading))
        height = hips[:, 2] - skeleton.head("Hips")[2] / size

        bones, slots = _bone_slots(skeleton)
        rotations = np.zeros((frames, len(BONES), 3))
        parents = np.array(skeleton.parents)[bones]
        rotations[:, slots] = to_rotvec(inverse(clip.rotations[:, parents]) @ clip.rotations[:, bones])

        legs, slots = _leg_slots(skeleton)
        feet, contacts = np.zeros((frames, len(LEGS), 3)), np.zeros((frames, len(LEGS)))
        reach = rotate(unturn[:, None], clip.positions[:, legs[3]] - clip.positions[:, legs[0]])
        feet[:, slots] = (reach - skeleton.heads[legs[3]] + skeleton.heads[legs[0]]) / size
        contacts[:, slots] = clip.contacts[..., 1]
        parts = (
            steps(heading),
            rotate(unturn, steps(hips))[:, :2],
            height.clip(max=CEILING),
            steps(height.clip(min=CEILING)),
            to_6d(unturn @ clip.turn("Hips")),
            rotations,
            feet,
            contacts,
        )
        return np.concatenate([part.reshape(frames, -1) for part in parts], axis=1)

    def decode(self, features: Floats, skeleton: Skeleton) -> Clip:
        """The clip starts where the neutral skeleton stands, heading along -Y."""
        part, frames, size = self.parts(features), len(features), body_unit(skeleton)
        turn, travel = self.track(part)
        height = part["height"][:, 0] + _altitude(part["height"][:, 0], part["climb"][:, 0])
        hips = skeleton.head("Hips") + size * np.column_stack([travel, height])

        rotations = np.tile(np.eye(3), (frames, len(skeleton.names), 1, 1))
        rotations[:, skeleton.index("Hips")] = turn @ from_6d(part["hips"])
        bones, slots = _bone_slots(skeleton)
        own = from_rotvec(part["rotations"].reshape(frames, -1, 3)[:, slots])
        for place, bone in enumerate(bones):
            rotations[:, bone] = rotations[:, skeleton.parents[bone]] @ own[:, place]
        placed = {skeleton.index("Hips"): hips}
        positions = forward_kinematics(skeleton, rotations, placed)

        legs, slots = _leg_slots(skeleton)
        contacts = part["contacts"][:, slots].clip(0, 1)
        if slots:
            reach = part["feet"].reshape(frames, -1, 3)[:, slots] * size
            reach += skeleton.heads[legs[3]] - skeleton.heads[legs[0]]
            balls = positions[:, legs[0]] + rotate(turn[:, None], reach)
            ground = skeleton.heads[legs[3], 2]
            balls[..., 2] = ground + (balls[..., 2] - ground).clip(0) * (1 - contacts)
            _reach(rotations, positions, legs, balls)
            positions = forward_kinematics(skeleton, rotations, placed)
        return Clip(skeleton, FPS, rotations, positions, contacts[..., None].repeat(2, -1))

    @property
    def groups(self) -> dict[str, tuple[Sequence[str], tuple[int, ...]]]:
        return {
            "hips": (("Hips",), (1, -1, -1, -1, 1, 1)),
            "rotations": (BONES, (1, -1, -1)),
            "feet": (LEGS, (-1, 1, 1)),
            "contacts": (LEGS, (1,)),
        }


def _length(line: Floats) -> float:
    return float(np.linalg.norm(np.diff(line, axis=0), axis=1).sum())


def _bone_slots(skeleton: Skeleton) -> tuple[list[int], list[int]]:
    bones = [bone for bone, name in enumerate(skeleton.names) if name in BONES]
    return bones, [BONES.index(skeleton.names[bone]) for bone in bones]


def _leg_slots(skeleton: Skeleton) -> tuple[Ints, list[int]]:
    """[4, legs] bones, from thigh to toe, and each leg's place in the features."""
    bones = np.array([skeleton.chain(leg) for leg in skeleton.legs], int).reshape(-1, 4).T
    return bones, [LEGS.index(leg) for leg in skeleton.legs]


def _heading(clip: Clip) -> Floats:
    """Where the trunk points. Its sides decide when it stands on end; on its back they are outvoted."""
    skeleton = clip.skeleton
    trunk = skeleton.chain("Spine") + ([] if skeleton.legs else skeleton.chain("Tail"))
    turn = clip.rotations[:, trunk].mean(1)
    cosine, sine = turn[:, 1, 1] + turn[:, 0, 0] / 2, turn[:, 1, 0] / 2 - turn[:, 0, 1]
    cosine, sine = gaussian_filter1d(np.stack([cosine, sine]), 3, mode="nearest")
    return np.unwrap(np.arctan2(sine, cosine))


def _altitude(height: Floats, climb: Floats) -> Floats:
    """The height over the ceiling. It is nothing where a flight leaves the ceiling or comes back to it."""
    altitude = np.zeros(len(height))
    for span in spans(height > 0.8 * CEILING):
        gained = np.cumsum(climb[span]) - climb[span]
        if span.stop < len(height):
            effort = np.cumsum(np.abs(climb[span]) + 1e-3)
            gained -= gained[-1] * (effort / effort[-1] if span.start else 1)
        elif not span.start:
            gained -= gained.min()
        altitude[span] = gained.clip(0)
    return altitude


def _reach(rotations: Floats, positions: Floats, legs: Ints, balls: Floats) -> None:
    """Turn the legs so that their balls are at `balls`. A foot tips only where its leg would fall short."""
    hip, knee, ankle, ball = (positions[:, bones] for bones in legs)
    swing = between(ball - hip, balls - hip)
    knee, ankle, ball = (hip + rotate(swing, joint - hip) for joint in (knee, ankle, ball))
    foot = ball - ankle
    longest = np.linalg.norm(knee - hip, axis=-1) + np.linalg.norm(ankle - knee, axis=-1)
    straight = unit(balls - hip) * np.linalg.norm(foot, axis=-1, keepdims=True)
    needed, least = (np.linalg.norm(balls - own - hip, axis=-1) for own in (foot, straight))
    share = ((needed - longest) / (needed - least + 1e-9)).clip(0, 1)[..., None]
    tip = between(foot, foot + share * (straight - foot))
    bend = unit(knee - (hip + ankle) / 2 + 1e-6 * UP)
    turns = (*two_bone_turns(hip, knee, ankle, balls - rotate(tip, foot), bend), tip)
    for bones, turn in zip(legs, turns, strict=False):
        rotations[:, bones] = turn @ swing @ rotations[:, bones]


ANIMAL = AnimalFeatures()
