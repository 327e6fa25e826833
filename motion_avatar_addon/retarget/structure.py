"""A rig's body plan, heading and chains from its shape. Names help where they mean something."""

from dataclasses import replace

import numpy as np

from ..core.arrays import FORWARD, UP, Floats, unit
from ..core.errors import MotionAvatarError
from ..core.lines import arc_lengths, points_at
from ..core.rotations import about_z
from ..core.skeleton import SIDES, standard_skeleton
from .axis import Axis, find_axis, find_head, find_jaw, headward
from .chains import Chain, RigMap, flexible
from .joints import read_arm, read_legs, without_stub
from .kinds import find_body_plan, find_legs, is_trimming
from .limbs import Limb, Pair, find_pairs
from .survey import Survey, mirror_plane

HABIT = 0.4  # the evidence, as `headward` counts it, that any rig faces -Y


def map_structure(survey: Survey, body_plan: str | None) -> RigMap:
    if survey.live.sum() < 2 or not survey.size > 0:
        raise MotionAvatarError("This rig has too few bones to be a character's.")
    heading, origin = mirror_plane(survey)
    seen = survey.turned(heading, origin)
    legs, others, axis, middle = _parts(seen, body_plan)
    habit = HABIT * np.cos(heading) + 6 * _named_sides(seen)  # that it faces -Y as it is now seen
    span = unit(axis.points[-1] - axis.points[0])
    if headward(seen, axis, legs, others) - habit * span[1] < 0:
        axis = axis.reversed()
    if _forwardness(axis, legs) + habit < 0:
        heading, first = heading + np.pi, axis.bones[0]
        seen = survey.turned(heading, origin)
        legs, others, axis, middle = _parts(seen, body_plan)
        axis = axis if axis.bones[0] == first else axis.reversed()
    legs.sort(key=lambda pair: _order(pair, axis))
    others = [pair for pair in others if not is_trimming(pair[0], seen, axis, legs)]
    body_plan = body_plan or find_body_plan(seen, axis, legs, others)
    chains = _limb_chains(seen, body_plan, axis, legs, others)
    chains |= _axis_chains(seen, body_plan, axis, middle, chains)
    turn = _serpent_turn(chains) if body_plan == "serpent" else 0
    back = about_z(np.array(heading)).T
    chains = {name: replace(chain, points=chain.points @ back + origin) for name, chain in chains.items()}
    return RigMap(body_plan, float((heading + turn + np.pi) % (2 * np.pi) - np.pi), chains)


def _serpent_turn(chains: dict[str, Chain]) -> float:
    """A coiled snake has no mirror plane, and faces where its head does."""
    line = np.concatenate([chain.points for chain in chains.values()])
    if "Head" not in chains or np.ptp(line[:, 0]) < 0.1 * np.ptp(line[:, 1]):
        return 0
    x, y, _ = np.diff(chains["Head"].points, axis=0)[0]
    return float(np.arctan2(x, -y))


def _parts(survey: Survey, body_plan: str | None) -> tuple[list[Pair], list[Pair], Axis, list[int]]:
    """The pairs of legs, the other pairs from the longest, the axis, and all the bones in the middle."""
    pairs, middle = find_pairs(survey)
    pairs.sort(key=lambda pair: -pair[0].length)
    legs = find_legs(survey, pairs, body_plan)
    hips = min((pair[0].points[0, 2] for pair in legs), default=survey.floor)
    lowest = survey.floor + 0.55 * (hips - survey.floor)
    for bone in list(middle):  # a root lies under the body, or is called one and has no flesh
        top = survey.parents[bone] not in middle and any(child in middle for child in survey.children[bone])
        called = "root" in survey.tags[bone] and survey.owners is None and not legs
        if top and (called or (legs and survey.heads[bone, 2] < lowest)):
            middle.remove(bone)
    if not middle or not (axis := find_axis(survey, middle)).bones:
        raise MotionAvatarError("This rig has no bones along the middle of its body.")
    return legs, [pair for pair in pairs if pair not in legs], axis, middle


def _named_sides(survey: Survey) -> float:
    """1 if the bones called left are on +X, and -1 if they are on the other side."""
    sides = np.array([("left" in tags) - ("right" in tags) for tags in survey.tags])
    return float(np.sign(survey.heads[:, 0]) @ sides / max(np.abs(sides).sum(), 2))


def _forwardness(axis: Axis, legs: list[Pair]) -> float:
    """The evidence that it faces -Y. Someone upright shows it with their toes and knees."""
    votes = -20 * unit(axis.points[-1] - axis.points[0])[1] ** 3
    for limb in legs[0] if len(legs) == 1 else ():
        knee = limb.points[np.abs(arc_lengths(limb.points) - 0.45 * limb.length).argmin()]
        votes -= 8 * (limb.points[-1, 1] - limb.points[0, 1] + knee[1] - limb.points[0, 1]) / limb.length
        votes -= unit(limb.points[-1] - limb.points[-2])[1]
    return float(votes)


def _order(pair: Pair, axis: Axis) -> float:
    """Least for the pair that is nearest the head."""
    thigh = points_at(np.array(0.25 * pair[0].length), arc_lengths(pair[0].points), pair[0].points)
    return float(-thigh @ (unit(axis.points[-1] - axis.points[0]) + 2 * FORWARD))


def _limb_chains(
    survey: Survey, body_plan: str, axis: Axis, legs: list[Pair], others: list[Pair]
) -> dict[str, Chain]:
    standard = standard_skeleton(body_plan, optional=True)
    names = [name.removeprefix("Left") for name in standard.legs if name.startswith("Left")]
    spare, legs = legs[: -len(names)], legs[-len(names) :]  # such as a scorpion's pincers
    names = names[: len(legs) - 1] + names[-1:] if legs else []
    chains = {
        side + name: chain
        for name, pair in zip(names, legs, strict=True)
        for side, chain in zip(SIDES, read_legs(pair, survey, body_plan, name), strict=True)
    }
    kind = "Arm" if standard.chain("LeftArm") else "Wing" if standard.chain("LeftWing") else None
    wanted = {"arm"} if kind == "Arm" else {"wing", "fin"}

    def suitability(pair: Pair) -> float:
        forward = axis.nearest(pair[0].points[0]) / len(axis.bones) if body_plan == "fish" else 0
        return 10 * bool(pair[0].tags & wanted) + pair[0].length / survey.size + forward

    candidates = [pair for pair in spare + others if body_plan != "fish" or _in_front(pair[0], axis)]
    if kind and candidates:
        for side, limb in zip(SIDES, max(candidates, key=suitability), strict=True):
            wing = without_stub(limb, survey)
            chains[side + kind] = (
                read_arm(limb, survey)
                if kind == "Arm"
                else flexible(body_plan, side + kind, wing.bones, wing.points)
            )
    return chains


def _in_front(limb: Limb, axis: Axis) -> bool:
    arcs = arc_lengths(axis.points)
    return bool(arcs[axis.nearest(limb.points[0])] > 0.35 * arcs[-1])


def _axis_chains(
    survey: Survey, body_plan: str, axis: Axis, middle: list[int], limbs: dict[str, Chain]
) -> dict[str, Chain]:
    hips, neck, head = _cuts(survey, body_plan, axis, limbs)
    jaw, nose = find_jaw(survey, axis, head, middle)
    if body_plan == "biped":
        crown = survey.skull_end(axis.bones[head:], UP)
        nose = nose if crown is None else np.append(axis.points[head, :2], crown[2])
    else:  # a fish's head is often weighted to its spine
        muzzle = survey.skull_end(axis.bones if body_plan == "fish" else axis.bones[head:], FORWARD)
        nose = nose if muzzle is None else muzzle
    stretches = {
        "Spine": (axis.bones[hips:neck], axis.points[hips : neck + 1]),
        "Neck": (axis.bones[neck:head], axis.points[neck : head + 1]),
        "Head": (axis.bones[max(head, neck) : head + 1], np.array([axis.points[head], nose])),
        "Tail": _before_fork(survey, axis.bones[:hips][::-1], axis.points[: hips + 1][::-1]),
    }
    if jaw is not None:
        stretches["Jaw"] = ([jaw], np.array([survey.heads[jaw], survey.tips[survey.family(jaw)[-1]]]))
    return {
        name: flexible(body_plan, name, bones, line) for name, (bones, line) in stretches.items() if bones
    }


def _cuts(survey: Survey, body_plan: str, axis: Axis, limbs: dict[str, Chain]) -> tuple[int, int, int]:
    """The places of the hips, the base of the neck and the head: by the limbs, or else as is usual."""
    arcs, count = arc_lengths(axis.points), len(axis.bones)
    usual = {
        name: arc_lengths(line)[-1] for name, line in standard_skeleton(body_plan).chain_points().items()
    }
    shares = np.cumsum([usual.get(name, 0) for name in ("Tail", "Spine", "Neck", "Head")])
    hips, neck, head = (int(np.abs(arcs / arcs[-1] - share / shares[-1]).argmin()) for share in shares[:3])

    def named(tag: str, otherwise: int) -> int:
        return next((place for place, bone in enumerate(axis.bones) if tag in survey.tags[bone]), otherwise)

    if "LeftLeg" in limbs:
        hips = _pelvis(survey, body_plan, axis, limbs["LeftLeg"])
    hips = min(named("hips", hips), max(count - 2, 0))
    fore = [limbs[name] for name in ("LeftFrontLeg", "LeftArm", "LeftWing") if name in limbs]
    if fore and body_plan != "fish":
        holder = _holder(survey, axis, fore[0])
        ahead = unit(axis.points[-1] - axis.points[hips]) * 0.08 * (arcs[-1] - arcs[hips])
        neck = max(axis.nearest(fore[0].points[0] * (0, 1, 1) + ahead), 0 if holder is None else holder + 1)
    neck = max(neck if body_plan == "serpent" else named("neck", neck), hips + 1)
    head = find_head(survey, axis, max(head - 1, neck) if body_plan == "serpent" else neck)
    head = max(head, min(hips + 1, count - 1))
    return hips, max(min(neck, head) if "Neck" in usual else head, hips + 1), head


def _pelvis(survey: Survey, body_plan: str, axis: Axis, leg: Chain) -> int:
    """The joint nearest the hip, or the one before it if the spine hangs from a short bone there."""
    place, arcs = axis.nearest(leg.points[0] * (0, 1, 1)), arc_lengths(axis.points)
    if not 0 < place < len(axis.bones) or (body_plan != "biped" and _holder(survey, axis, leg) == place):
        return place
    before = axis.bones[place - 1]
    short = arcs[place] - arcs[place - 1] < 0.3 * (arcs[-1] - arcs[place])
    return place - bool(
        survey.parents[axis.bones[place]] == before and short and "tail" not in survey.tags[before]
    )


def _before_fork(survey: Survey, bones: list[int], points: Floats) -> tuple[list[int], Floats]:
    """A tail ends where it forks into lobes or feathers, which then move as one."""
    for place, bone in enumerate(bones[:-1]):
        ends = [survey.tips[survey.family(child)[-1]] for child in survey.children[bone]]
        left = np.linalg.norm(points[-1] - points[place + 1])
        lobes = [
            end
            for end in ends
            if np.linalg.norm(end - points[-1]) < 1.6 * left and (end - points[place + 1])[1] > 0.4 * left
        ]
        if len(lobes) > 1:
            return bones[: place + 1], np.vstack([points[: place + 1], np.mean(lobes, 0)])
    return bones, points


def _holder(survey: Survey, axis: Axis, limb: Chain) -> int | None:
    """The place on the axis of the bone from which a limb hangs, if it is near it."""
    bone = survey.parents[limb.bones[0]]
    while bone >= 0 and bone not in axis.bones:
        bone = survey.parents[bone]
    near = bone >= 0 and abs(axis.bones.index(bone) - axis.nearest(limb.points[0])) < 3
    return axis.bones.index(bone) if near else None
