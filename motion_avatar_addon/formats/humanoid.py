"""One hierarchy for every person, standing in the T-pose from which Unity builds a Humanoid avatar."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..core.arrays import FORWARD, LEFT, UP, Floats, unit
from ..core.names import numbered
from ..core.rotations import between, from_rotvec
from ..core.skeleton import CHAINS, SIDES
from .asset import Asset, Joint, affine

FINGERS = {"Thumb": 2.0, "Index": 1.0, "Middle": 0.0, "Ring": -1.0, "Pinky": -2.0}  # places across a hand
TRUNK = ("Root", *CHAINS["Spine"], "Neck", "Head")
LINES = [
    TRUNK,
    *(
        line
        for side in SIDES
        for line in (
            ("Spine2", *CHAINS[side + "Arm"]),
            *((side + "Hand", *CHAINS[side + finger]) for finger in FINGERS),
            ("Hips", *CHAINS[side + "Leg"]),
        )
    ),
]
HIERARCHY = {"Root": ""} | {bone: parent for line in LINES for parent, bone in pairwise(line)}
NEEDED = {"Hips", *(side + bone for side in SIDES for bone in ("Arm", "ForeArm", "UpLeg", "Leg"))}


def as_humanoid(asset: Asset, played_by: Mapping[str, str]) -> Asset:
    """`played_by` gives standard names the asset's joints. Its other joints hang from those, as they did.

    The meshes stay bound as they were, since binding them anew in the T-pose would change every clip.
    """
    own = {joint.name: joint for joint in asset.joints}
    played = {name: bone for name, bone in played_by.items() if name in HIERARCHY and bone in own}
    played["Root"] = asset.joints[0].name
    if not played.keys() >= NEEDED:
        return asset
    joints = {name: replace(own[bone], name=name, parent=HIERARCHY[name]) for name, bone in played.items()}
    for line in LINES:
        for place, name in enumerate(line):
            if name not in joints:
                joints[name] = _missing(
                    name, [joints[bone] for bone in line[place:] if bone in joints], joints
                )
    others = [name for name in own if name not in played.values()]
    names = dict(zip(others, numbered([*HIERARCHY, *others])[len(HIERARCHY) :], strict=True))
    names |= {bone: name for name, bone in played.items()}
    ordered = (
        *(joints[name] for name in HIERARCHY),
        *(replace(own[name], name=names[name], parent=names[own[name].parent]) for name in others),
    )
    return replace(asset, joints=ordered, stance=_t_pose({joint.name: joint for joint in ordered}))


def _missing(name: str, later: list[Joint], joints: Mapping[str, Joint]) -> Joint:
    """A joint without flesh, which moves with its parent."""
    parent = joints[HIERARCHY[name]]
    finger = next((finger for finger in FINGERS if name.endswith(finger + "1")), None)
    if later:
        head, tail = (parent.head + later[0].head) / 2, later[0].head
    elif finger:
        forearm = parent.head - joints[parent.parent].head
        head = parent.head + 0.3 * forearm + 0.07 * FINGERS[finger] * np.linalg.norm(forearm) * FORWARD
        tail = head + 0.1 * forearm
    else:
        head, tail = parent.tail, parent.tail + (parent.tail - parent.head) * 0.6
    return Joint(name, parent.name, affine(parent.bind[:3, :3], head), tail, parent.source, added=True)


def _t_pose(joints: Mapping[str, Joint]) -> Floats:
    """Each joint's move from rest: arms and fingers straight out with the palms down, and legs straight."""
    turns: dict[str, Floats] = {}

    def aim(bone: str, toward: str, direction: Floats, before: Floats) -> Floats:
        turns[bone] = between(before @ (joints[toward].head - joints[bone].head), direction) @ before
        return turns[bone]

    for side, outward in zip(SIDES, (LEFT, -LEFT), strict=True):
        _, arm, forearm, hand = CHAINS[side + "Arm"]
        turn = aim(forearm, hand, outward, aim(arm, forearm, outward, np.eye(3)))
        turn = aim(hand, hand + "Middle1", outward, turn)
        across = unit(turn @ (joints[hand + "Index1"].head - joints[hand + "Pinky1"].head))
        roll = from_rotvec(LEFT * np.arctan2(np.cross(across, FORWARD) @ LEFT, across @ FORWARD))
        turns[forearm], turns[hand] = roll @ turns[forearm], roll @ turn
        for finger in list(FINGERS)[1:]:
            first, second, third = CHAINS[side + finger]
            aim(second, third, outward, aim(first, second, outward, turns[hand]))
        thigh, shin, foot, _ = CHAINS[side + "Leg"]
        aim(shin, foot, -UP, aim(thigh, shin, -UP, np.eye(3)))
        turns[foot] = np.eye(3)

    moves = {"": np.eye(4)}
    for name, joint in joints.items():
        above = moves[joint.parent]
        turn = turns.get(name, above[:3, :3])
        moves[name] = affine(turn, (above[:3, :3] - turn) @ joint.head + above[:3, 3])
    stance = np.array([moves[name] for name in joints])
    stance[1:, 2, 3] -= min(moves[side + "Foot"][2, 3] for side in SIDES)  # the soles stay on the ground
    return stance
