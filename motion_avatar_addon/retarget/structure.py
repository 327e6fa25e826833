"""A rig's body plan, heading and chains from its shape. Names help where they mean something."""

from dataclasses import replace

import numpy as np

from ..core.arrays import FORWARD, UP, Floats, unit
from ..core.errors import MotionAvatarError
from ..core.rotations import about_z
from ..core.skeleton import SIDES, standard_skeleton
from .axis import Axis, find_axis, find_head, find_jaw, headward
from .chains import Chain, RigMap, arc_lengths, flexible
from .limbs import Limb, Pair, find_pairs, read_arm, read_legs, without_stub
from .survey import Survey, mirror_plane

SMALLEST_LIMB = 0.06  # of the rig's size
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
    others = [pair for pair in others if not _on_head(pair, seen, axis, legs)]
    body_plan = body_plan or _body_plan(seen, axis, legs, others)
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
    legs = [] if body_plan in ("fish", "serpent") else _legs(survey, pairs, body_plan)
    hips = min((pair[0].points[0, 2] for pair in legs), default=survey.floor)
    lowest = survey.floor + 0.55 * (hips - survey.floor)
    for bone in list(middle):  # a root lies under the body, or is called one and has no flesh
        top = survey.parents[bone] not in middle and any(child in middle for child in survey.children[bone])
        called = "root" in survey.tags[bone] and survey.owners is None and not legs
        if top and (called or (legs and survey.heads[bone, 2] < lowest)):
            middle.remove(bone)
    if not middle:
        raise MotionAvatarError("This rig has no bones along the middle of its body.")
    return legs, [pair for pair in pairs if pair not in legs], find_axis(survey, middle), middle


def _legs(survey: Survey, pairs: list[Pair], body_plan: str | None) -> list[Pair]:
    """Those that stand on the ground, or else those that hang from a body in flight."""
    winged = any("wing" in pair[0].tags for pair in pairs)
    pairs = [
        pair
        for pair in pairs
        if pair[0].length > SMALLEST_LIMB * survey.size and not pair[0].tags & {"wing", "fin"}
    ]

    def height(pair: Pair) -> float:
        """Of the lower foot, as a share of the limb's own."""
        return min(
            (limb.points[:, 2].min() - survey.floor) / (limb.points[:, 2].max() - survey.floor + 1e-12)
            for limb in pair
        )

    def reach(pair: Pair) -> Floats:
        return pair[0].points[-1] - pair[0].points[0]

    standing = [
        pair for pair in pairs if height(pair) < 0.25 and len(pair[0].bones) > 1 - ("leg" in pair[0].tags)
    ]
    standing = [
        pair
        for pair in standing
        if np.ptp(pair[0].points[:, 2]) > min(0.2 * pair[0].length, 0.1 * survey.size)
    ]
    standing = [pair for pair in standing if pair[0].length > 0.4 * standing[0][0].length]
    if len(standing) > 2 or (len(standing) == 2 and not body_plan):
        return standing
    hanging = [
        pair for pair in pairs if len(pair[0].bones) > 1 and (reach(pair)[2] < 0 or "leg" in pair[0].tags)
    ]
    if body_plan in ("bird", "winged_quadruped") and not winged:
        hanging = [pair for pair in hanging if pair is not pairs[0] or pair in standing]
    level = [
        pair
        for pair in pairs
        if not standing and len(pair[0].bones) > 1 and reach(pair)[2] < 0.4 * pair[0].length
    ]
    alike = [
        [
            b
            for b in level
            if abs(len(b[0].bones) - len(a[0].bones)) < 2 and 0.25 < b[0].length / a[0].length <= 1
        ]
        for a in level
    ]
    if (most := max(alike, key=len, default=[])) and len(most) > 2:
        return most
    upright = [
        pair
        for pair in standing or hanging
        if -reach(pair)[2] > 1.2 * reach(pair)[0] or "leg" in pair[0].tags
    ]
    if (
        len(pairs) == 1
        and pairs[0][0].length < 0.27 * survey.size
        and not (body_plan or pairs[0][0].tags & {"leg"})
    ):
        return []  # a whale's flippers
    wanted = len(standard_skeleton(body_plan).legs) // 2 if body_plan else 1
    ranked = sorted(dict.fromkeys([*upright, *standing, *hanging] if body_plan else upright), key=height)
    return [pair for place, pair in enumerate(ranked[:wanted]) if not place or pair in hanging]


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
    limb, arcs = pair[0], arc_lengths(pair[0].points)
    thigh = np.array([np.interp(0.25 * limb.length, arcs, values) for values in limb.points.T])
    return float(-thigh @ (unit(axis.points[-1] - axis.points[0]) + 2 * FORWARD))


def _on_head(pair: Pair, survey: Survey, axis: Axis, legs: list[Pair]) -> bool:
    """Ears, horns and feelers, and anything too small to be a limb."""
    limb = pair[0]
    if limb.tags & {"wing", "fin", "arm"}:
        return False
    if limb.length < SMALLEST_LIMB * survey.size or limb.tags & {"tail"}:
        return True
    if not legs:
        return False
    hips, at = axis.nearest(legs[-1][0].points[0]), axis.nearest(limb.points[0])
    arcs = arc_lengths(axis.points)
    if len(legs) > 2:
        return len(limb.bones) < 3 and at >= len(axis.bones) - 1 and limb.length < 0.5 * legs[0][0].length
    if len(legs) == 2:
        shoulder = np.linalg.norm(limb.points[0] - legs[0][0].points[0]) < 0.4 * (arcs[-1] - arcs[hips])
        return (
            not shoulder
            or survey.parents[limb.bones[0]] == axis.bones[-1]
            or limb.length < 1.1 * legs[0][0].length
        )
    rising = unit(limb.points[-1] - limb.points[0])[2] > 0.7 and limb.length < 1.5 * legs[0][0].length
    return rising or at <= hips < len(axis.bones) - 3


def _body_plan(survey: Survey, axis: Axis, legs: list[Pair], others: list[Pair]) -> str:
    if len(legs) > 2:
        return "hexapod" if len(legs) == 3 else "octopod"
    if len(legs) == 2:
        return (
            "winged_quadruped" if any(not pair[0].tags & {"fin", "arm"} for pair in others) else "quadruped"
        )
    length, limb = arc_lengths(axis.points)[-1], others[0][0] if others else None
    if not legs:
        if limb:
            high = limb.points[0, 2] > axis.points[axis.nearest(limb.points[0]), 2]
            long = limb.length > (0.25 if high else 0.7) * length
            return "bird" if "wing" in limb.tags or (long and "fin" not in limb.tags) else "fish"
        if not len(survey.vertices):
            return "serpent" if len(axis.bones) > 9 else "fish"
        girth = np.linalg.norm(survey.vertices[:, None] - _dense(axis.points), axis=2).min(1)
        return "serpent" if np.percentile(girth, 75) < 0.12 * length else "fish"
    leg = legs[0][0]
    hips = axis.nearest(leg.points[0])
    chest = axis.points[-1] if limb is None else limb.points[0]
    rise, tail = unit((chest - leg.points[0]) * (0, 1, 1))[2], arc_lengths(axis.points)[hips]
    arms = any("arm" in pair[0].tags for pair in others)
    if limb is None:
        return "biped" if rise > 0.95 else "theropod" if tail > leg.length else "bird"
    if "wing" in limb.tags and not (arms and rise > 0.85):
        return "bird"
    if tail > 0.15 * leg.length and limb.length > 1.2 * leg.length and len(limb.bones) < 4 and not arms:
        return "bird"
    if rise > 0.93 or (rise > 0.75 and tail < leg.length):
        _, back, up = unit(limb.points[-1] - limb.points[0])
        return "biped" if arms or max(back, up) < 0.45 else "bird"
    return "bird" if limb.length > 1.05 * leg.length or (tail < 0.7 * leg.length and not arms) else "theropod"


def _dense(points: Floats) -> Floats:
    return np.linspace(points[:-1], points[1:], 4).reshape(-1, 3)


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
    """The axis cut at the hips, the base of the neck and the head."""
    arcs, count = arc_lengths(axis.points), len(axis.bones)
    lengths = {
        name: arc_lengths(line)[-1] for name, line in standard_skeleton(body_plan).chain_points().items()
    }
    shares = np.cumsum([lengths.get(name, 0) for name in ("Tail", "Spine", "Neck", "Head")])
    hips, neck, head = (int(np.abs(arcs / arcs[-1] - share / shares[-1]).argmin()) for share in shares[:3])

    def root_of(name: str) -> Floats:
        return (limbs["Left" + name].points[0] + limbs["Right" + name].points[0]) / 2

    if "LeftLeg" in limbs:
        hips = axis.nearest(root_of("Leg"))
        if (
            0 < hips < count and survey.parents[axis.bones[hips]] == axis.bones[hips - 1]
        ):  # the pelvis is long
            near = arcs[hips] - arcs[hips - 1] < 0.3 * (arcs[-1] - arcs[hips])
            held = _holder(survey, axis, limbs["LeftLeg"]) == hips and body_plan != "biped"
            hips -= bool(near and not held and "tail" not in survey.tags[axis.bones[hips - 1]])
    hips = next((place for place, bone in enumerate(axis.bones) if "hips" in survey.tags[bone]), hips)
    hips = min(hips, max(count - 2, 0))
    fore = next((name for name in ("FrontLeg", "Arm", "Wing") if "Left" + name in limbs), None)
    if fore and body_plan != "fish":
        holder = _holder(survey, axis, limbs["Left" + fore])
        ahead = unit(axis.points[-1] - axis.points[hips]) * 0.08 * (arcs[-1] - arcs[hips])
        neck = max(axis.nearest(root_of(fore) + ahead), 0 if holder is None else holder + 1)
    named = [place for place, bone in enumerate(axis.bones) if "neck" in survey.tags[bone]]
    neck = max(named[0] if named and body_plan != "serpent" else neck, hips + 1)
    head = max(
        find_head(survey, axis, max(head - 1, neck) if body_plan == "serpent" else neck),
        min(hips + 1, count - 1),
    )
    hips = min(hips, max(head - 1, 0))
    neck = min(neck, head) if "Neck" in lengths else head
    neck = max(neck, hips + 1)
    jaw, nose = find_jaw(survey, axis, head, middle)
    if (
        end := survey.skull_end(
            axis.bones[head * (body_plan != "fish") :], UP if body_plan == "biped" else FORWARD
        )
    ) is not None:
        nose = end if body_plan != "biped" else np.append(axis.points[head, :2], end[2])
    stretches = {
        "Spine": (axis.bones[hips:neck], axis.points[hips : neck + 1]),
        "Neck": (axis.bones[neck:head], axis.points[neck : head + 1]),
        "Head": (axis.bones[max(head, neck) : head + 1], np.array([axis.points[head], nose])),
        "Tail": _before_fork(survey, axis.bones[:hips][::-1], axis.points[: hips + 1][::-1]),
    }
    if jaw is not None:
        stretches["Jaw"] = ([jaw], np.array([survey.heads[jaw], survey.tips[survey.family(jaw)[-1]]]))
    return {
        name: flexible(body_plan, name, bones, points) for name, (bones, points) in stretches.items() if bones
    }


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
