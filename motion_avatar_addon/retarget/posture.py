"""From the pose in which a rig rests to the neutral one: standing square, straight, and with wings spread."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import FORWARD, LEFT, UP, Floats, Ints, unit
from ..core.clip import Clip, forward_kinematics
from ..core.lines import arc_lengths, points_at
from ..core.rotations import about_z, between, from_rotvec, rotate
from ..core.skeleton import LEGS, MIRROR, Skeleton, opposite
from .chains import Chain, template
from .legs import ball_path, describe_leg, reach

SPREAD = 0.72  # of its length that a spread wing reaches sideways
AIRBORNE = 0.3  # of the hips' height: feet higher than this are not standing
LIFTED = 0.06  # and a foot that much higher than its twin is in mid-step


def standing(chains: Mapping[str, Chain], floor: float) -> bool:
    legs = [chains[name].points[:, 2] - floor for name in LEGS if name in chains]
    return bool(legs) and min(leg.min() for leg in legs) < AIRBORNE * max(leg.max() for leg in legs)


def neutral_pose(
    skeleton: Skeleton, chains: Mapping[str, Chain], body_plan: str, vertices: Floats, owners: Ints
) -> Clip:
    """One frame. The skeleton rests on z = 0 and faces -Y; `owners` are its vertices' bones."""
    rotations = np.tile(np.eye(3), (len(skeleton.names), 1, 1))
    flying = body_plan != "biped" and any(name in chains for name in LEGS) and not standing(chains, 0)
    for name, chain in chains.items():
        bones, inherited = list(chain.bones), rotations[skeleton.parents[chain.bones[0]]]
        if body_plan == "biped" and name.endswith(("Arm", "Leg")):
            rotations[bones] = _straight_limb(name, chain)
        elif name in LEGS:
            rotations[bones] = _aimed(
                chain, _usual(body_plan, name, chain) if flying else _square(name, chains)
            )
        elif name.endswith("Wing") and body_plan != "fish" and _sideways(chain) < SPREAD:
            rotations[bones] = _spread(body_plan, name, chain, vertices[np.isin(owners, bones)])
        elif name.endswith("Arm") and body_plan == "theropod" and _sideways(chain) > SPREAD:
            rotations[bones[1:]] = _aimed(chain, _usual(body_plan, name, chain))[1:]
        elif body_plan == "serpent" and name in ("Spine", "Neck", "Head", "Tail"):
            rotations[bones] = _straight(name, chain, chains["Spine"])
        elif flying and name in ("Spine", "Tail"):
            rotations[bones] = between(
                chain.points[-1] - chain.points[0], _usual(body_plan, name, chain).sum(0)
            )
        elif body_plan != "biped" and name in ("Spine", "Neck", "Head", "Tail"):
            rotations[bones] = _aimed(chain, _in_plane(name, chain))
        elif name != "Root" and not name.endswith("Wing"):
            rotations[bones] = inherited
    pose = _posed(skeleton, rotations[None])
    offsets = rotate(pose.rotations[0, owners], vertices - skeleton.heads[owners])
    heights = pose.positions[0, owners, 2] + offsets[:, 2]
    if any(name in chains for name in LEGS):
        trunk = [bone for name in ("Spine", "Neck", "Head") if name in chains for bone in chains[name].bones]
        belly = heights[np.isin(owners, trunk)].min(initial=np.inf)
        return _on_its_feet(pose, chains, body_plan, belly if flying else None)
    if len(heights):  # a snake's belly, and not the lowest scale of a coil that was straightened
        pose.positions[:, 1:, 2] -= np.percentile(heights, 2 * (body_plan == "serpent"))
    return pose


def _posed(skeleton: Skeleton, rotations: Floats) -> Clip:
    return Clip(skeleton, 1, rotations, forward_kinematics(skeleton, rotations, {}))


def _spans(chain: Chain) -> Floats:
    return np.diff(chain.points, axis=0)


def _sideways(chain: Chain) -> float:
    return float(abs(chain.points[-1, 0] - chain.points[0, 0]) / arc_lengths(chain.points)[-1])


def _usual(body_plan: str, name: str, chain: Chain) -> Floats:
    """The standard chain's spans between this chain's stations."""
    line = template(body_plan, name)
    return np.diff(points_at(chain.stations, np.arange(len(line), dtype=float), line), axis=0)


def _aimed(chain: Chain, directions: Floats, first: Floats | None = None) -> Floats:
    """Each turn starts from the one before, which keeps a bent chain from gaining twist."""
    turns = [np.eye(3) if first is None else first]
    for span, direction in zip(_spans(chain), directions, strict=True):
        turns.append(between(turns[-1] @ span, direction) @ turns[-1] if span.any() else turns[-1])
    return np.array(turns[1:])


def _straight_limb(name: str, chain: Chain) -> Floats:
    """A person's, in the T-pose. Shoulder and foot stay as they rest, and the hand follows the wrist."""
    turns, before = np.tile(np.eye(3), (len(chain.bones), 1, 1)), np.eye(3)
    line, arm = template("biped", name), name.endswith("Arm")
    for station in (1, 2) if arm else (0, 1):
        start, end = (np.abs(chain.stations - at).argmin() for at in (station, station + 1))
        if end > start:
            span = chain.points[end] - chain.points[start]
            before = between(before @ span, line[station + 1] - line[station]) @ before
            turns[start : None if arm else end] = before
    return turns


def _square(name: str, chains: Mapping[str, Chain]) -> Floats:
    """Between this leg and its twin. A foot in mid-step takes the angle of the planted one."""
    own = chains[name]
    twin = chains.get(opposite(name), own)
    if (
        twin is own
        or np.abs(twin.points[[0, -1]] * MIRROR - own.points[[0, -1]]).max() < 0.02 * own.points[0, 2]
    ):
        return _spans(own)
    other = np.diff(points_at(own.stations, twin.stations, twin.points), axis=0) * MIRROR
    lift = own.points[:, 2].min() - twin.points[:, 2].min()
    share = np.where(
        (abs(lift) > LIFTED * own.points[:, 2].max()) & (own.stations[1:] > 2), float(lift > 0), 0.5
    )[:, None]
    return (1 - share) * unit(_spans(own)) + share * unit(other)


def _in_plane(name: str, chain: Chain) -> Floats:
    """Each bone swung about the vertical into the mirror plane."""
    x, y, z = _spans(chain).T
    onward = np.where(np.abs(x) < 0.5 * np.abs(y), np.sign(y), 1 if name == "Tail" else -1)
    steep = np.hypot(x, y) < 0.5 * np.abs(z)
    return np.stack([0 * x, np.where(steep, y, onward * np.hypot(x, y)), z], 1)


def _straight(name: str, chain: Chain, spine: Chain) -> Floats:
    """A snake's bones laid in a line, belly down. Only one that rears can be past the vertical."""
    spans, direction = _spans(chain), -FORWARD if name == "Tail" else FORWARD
    coiled = (
        np.abs(np.concatenate([spine.points, chain.points])[:, 0]).max() > 0.1 * arc_lengths(spine.points)[-1]
    )
    turns = about_z(np.arctan2(np.cross(spans, direction)[:, 2], spans @ direction) * coiled)
    return turns if name == "Head" else between(rotate(turns, spans), direction) @ turns


def _spread(body_plan: str, name: str, chain: Chain, flesh: Floats) -> Floats:
    """A wing that is folded back has its upper side facing out."""
    wanted, outward = _usual(body_plan, name, chain), LEFT * np.sign(chain.points[-1, 0])
    chord = unit(chain.points[-1] - chain.points[0])
    upper = between(wanted.sum(0), chord) @ UP
    upper = unit(upper + 2 * max(chord[1], 0) ** 2 * outward * (body_plan != "hexapod"))
    if len(flesh) > 5:
        spreads, axes = np.linalg.eigh(np.cov(flesh.T))
        if spreads[0] < 0.4 * spreads[1]:
            upper = axes[:, 0] * np.sign(axes[:, 0] @ upper)
    turns = _aimed(chain, wanted, between(chord, wanted.sum(0)))
    for turn, span, direction in zip(turns, unit(_spans(chain)), unit(wanted), strict=True):
        if abs(span @ upper) < 0.8:
            have, want = (normal - direction * (normal @ direction) for normal in (turn @ upper, UP))
            turn[:] = (
                from_rotvec(direction * np.arctan2(np.cross(have, want) @ direction, have @ want)) @ turn
            )
    return turns


def _on_its_feet(pose: Clip, chains: Mapping[str, Chain], body_plan: str, belly: float | None) -> Clip:
    """The shortest leg touches the ground, and an animal's other legs bend to do so.

    The height of the `belly` is given for a body that rests in flight, whose legs have to keep it clear.
    """
    skeleton, flying = pose.skeleton, belly is not None
    legs = {name: describe_leg(name, chains[name], body_plan) for name in LEGS if name in chains}
    balls = {name: ball_path(pose, leg) for name, leg in legs.items()}
    soles = {}
    for name, leg in legs.items():
        pair = [legs.get(side, leg) for side in (name, opposite(name))]
        pad = 0.03 * arc_lengths(chains[name].points)[-1] if flying else min(each.ball[2] for each in pair)
        soles[name] = balls[name][0, 2] - pad
    ground = max(soles.values())
    if belly is not None:
        hip, length = (
            min(pose.positions[0, leg.thigh, 2] for leg in legs.values()),
            min(arc_lengths(chains[name].points)[-1] for name in legs),
        )
        ground = min(ground, max(belly - 0.15 * length, hip - 0.75 * length))
    if body_plan != "biped":
        for name, leg in legs.items():
            if abs(ground - soles[name]) > 1e-3 * chains[name].points[:, 2].max():
                hip, goal = pose.positions[:, leg.thigh], balls[name] + (ground - soles[name]) * UP
                if flying:  # it stands as wide as leaves the knee some bend
                    room = (0.85 * arc_lengths(chains[name].points)[-1]) ** 2 - (goal - hip)[0, 2] ** 2
                    goal[:, :2] = hip[:, :2] + unit((goal - hip)[:, :2]) * min(
                        np.linalg.norm((goal - hip)[:, :2]), max(room, 0) ** 0.5
                    )
                reach(pose, leg, goal)
    pose = _posed(skeleton, pose.rotations)
    pose.positions[:, 1:, 2] -= ground
    return pose
