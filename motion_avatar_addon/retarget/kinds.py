"""Which pairs of limbs are legs, which are mere ears or feelers, and what body plan that makes."""

import numpy as np

from ..core.arrays import unit
from ..core.lines import arc_lengths, points_at
from ..core.skeleton import standard_skeleton
from .axis import Axis
from .limbs import Limb, Pair
from .survey import Survey

SMALLEST_LIMB, LONGEST_FLIPPER = 0.06, 0.27  # of the rig's size
GROUNDED = 0.25  # of a limb's height: one that ends lower than this stands on the ground
SLENDER = 0.12  # of its length, the most that a snake's skin is from its spine


def find_legs(survey: Survey, pairs: list[Pair], body_plan: str | None) -> list[Pair]:
    """Those that stand on the ground, or else those that hang from a body in flight."""
    wanted = len(standard_skeleton(body_plan).legs) // 2 if body_plan else 1
    named_wings = any("wing" in pair[0].tags for pair in pairs)
    pairs = [pair for pair in pairs if _may_be_leg(pair[0], survey)]
    lone = len(pairs) == 1 and not body_plan and "leg" not in pairs[0][0].tags
    if not wanted or (lone and pairs[0][0].length < LONGEST_FLIPPER * survey.size):
        return []

    def height(pair: Pair) -> float:
        heights = [limb.points[:, 2] - survey.floor for limb in pair]
        return float(min(each.min() / (each.max() + 1e-12) for each in heights))

    def tall(limb: Limb) -> bool:  # as the controls of a foot are not
        return bool(np.ptp(limb.points[:, 2]) > min(0.2 * limb.length, 0.1 * survey.size))

    standing = [pair for pair in pairs if height(pair) < GROUNDED and tall(pair[0])]
    standing = [pair for pair in standing if pair[0].length > 0.4 * standing[0][0].length]
    if len(standing) > 2 or (len(standing) == 2 and not body_plan):
        return standing
    if not standing and len(many := _most_alike(pairs)) > 2:
        return many
    hanging = [pair for pair in pairs if pair[0].reach[2] < 0 or "leg" in pair[0].tags]
    if body_plan in ("bird", "winged_quadruped") and not named_wings:  # then the longest are its wings
        hanging = [pair for pair in hanging if pair is not pairs[0] or pair in standing]
    steep = [
        pair
        for pair in standing or hanging
        if -pair[0].reach[2] > 1.2 * pair[0].reach[0] or "leg" in pair[0].tags
    ]
    ranked = sorted(dict.fromkeys([*steep, *standing, *hanging] if body_plan else steep), key=height)
    return ranked[:1] + [pair for pair in ranked[1:wanted] if pair in hanging]


def _may_be_leg(limb: Limb, survey: Survey) -> bool:
    jointed = len(limb.bones) > 1 or "leg" in limb.tags
    return jointed and limb.length > SMALLEST_LIMB * survey.size and not limb.tags & {"wing", "fin"}


def _most_alike(pairs: list[Pair]) -> list[Pair]:
    """The legs of an insect in flight."""
    pairs = [pair for pair in pairs if pair[0].reach[2] < 0.4 * pair[0].length]

    def like(limb: Limb, longest: Limb) -> bool:
        return abs(len(limb.bones) - len(longest.bones)) < 2 and 0.25 < limb.length / longest.length <= 1

    return max(
        ([pair for pair in pairs if like(pair[0], longest[0])] for longest in pairs), key=len, default=[]
    )


def is_trimming(limb: Limb, survey: Survey, axis: Axis, legs: list[Pair]) -> bool:
    """Ears, horns, feelers and the like. `legs` go from the front, and the axis from the tail."""
    if limb.tags & {"wing", "fin", "arm"}:
        return False
    if limb.length < SMALLEST_LIMB * survey.size or "tail" in limb.tags:
        return True
    if not legs:
        return False
    foreleg, arcs = legs[0][0], arc_lengths(axis.points)
    hips, at = axis.nearest(legs[-1][0].points[0]), axis.nearest(limb.points[0])
    if len(legs) > 2:
        return len(limb.bones) < 3 and at >= len(axis.bones) - 1 and limb.length < 0.5 * foreleg.length
    if len(legs) == 2:
        at_shoulder = np.linalg.norm(limb.points[0] - foreleg.points[0]) < 0.4 * (arcs[-1] - arcs[hips])
        on_head = survey.parents[limb.bones[0]] == axis.bones[-1]
        return on_head or not at_shoulder or limb.length < 1.1 * foreleg.length
    rising = unit(limb.reach)[2] > 0.7 and limb.length < 1.5 * foreleg.length
    return bool(rising or at <= hips < len(axis.bones) - 3)


def find_body_plan(survey: Survey, axis: Axis, legs: list[Pair], others: list[Pair]) -> str:
    if len(legs) > 2:
        return "hexapod" if len(legs) == 3 else "octopod"
    if len(legs) == 2:
        winged = any(not pair[0].tags & {"fin", "arm"} for pair in others)
        return "winged_quadruped" if winged else "quadruped"
    if legs:
        return _on_two_legs(axis, legs[0][0], [pair[0] for pair in others])
    arcs = arc_lengths(axis.points)
    if others:
        limb = others[0][0]
        high = limb.points[0, 2] > axis.points[axis.nearest(limb.points[0]), 2]
        long = limb.length > (0.25 if high else 0.7) * arcs[-1]
        return "bird" if "wing" in limb.tags or (long and "fin" not in limb.tags) else "fish"
    if not len(survey.vertices):
        return "serpent" if len(axis.bones) > 9 else "fish"
    spine = points_at(np.linspace(0, arcs[-1], 40), arcs, axis.points)
    girths = np.linalg.norm(survey.vertices[:, None] - spine, axis=2).min(1)
    return "serpent" if np.percentile(girths, 75) < SLENDER * arcs[-1] else "fish"


def _on_two_legs(axis: Axis, leg: Limb, limbs: list[Limb]) -> str:
    """By how steeply the trunk rises, and by the lengths of the tail and the forelimb in legs."""
    chest = limbs[0].points[0] if limbs else axis.points[-1]
    rise = unit((chest - leg.points[0]) * (0, 1, 1))[2]
    tail = arc_lengths(axis.points)[axis.nearest(leg.points[0])] / leg.length
    if not limbs:
        return "biped" if rise > 0.95 else "theropod" if tail > 1 else "bird"
    limb, arms = limbs[0], any("arm" in limb.tags for limb in limbs)
    span = limb.length / leg.length
    if "wing" in limb.tags and not (arms and rise > 0.85):
        return "bird"
    if tail > 0.15 and span > 1.2 and len(limb.bones) < 4 and not arms:
        return "bird"
    if rise > 0.93 or (rise > 0.75 and tail < 1):
        swept = unit(limb.reach)[1:].max() > 0.45  # back or up
        return "bird" if swept and not arms else "biped"
    return "bird" if span > 1.05 or (tail < 0.7 and not arms) else "theropod"
