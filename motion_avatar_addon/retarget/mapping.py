"""Which bones of a rig play the standard chains: by the names of a convention, or else by structure."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..core.arrays import FORWARD, UP, Floats, unit
from ..core.errors import MotionAvatarError
from ..core.lines import arc_lengths
from ..core.mesh import Skin
from ..core.rotations import about_z
from ..core.skeleton import BODY_PLANS, CHAINS, LEGS, PARENT_OF, SIDES, Skeleton, opposite, standard_skeleton
from .chains import AXIS, Chain, RigMap, flexible, jointed
from .structure import map_structure
from .survey import Survey, squared, survey_rig, tags_of

FINGERS = ("Thumb", "Index", "Middle", "Ring", "Pinky")
PREFIX = re.compile(r"^(.*:)?(mixamorig\d*|bip\d+|def|org|j_bip|cc_base)?", re.IGNORECASE)
HUMANOID = {"Hips"} | {
    side + bone for side in SIDES for bone in ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")
}
LEFT_LIMBS = [name for name in CHAINS if name.startswith("Left") and name.endswith(("Leg", "Arm", "Wing"))]
NO_MESH = np.empty((0, 3))


def map_rig(
    skeleton: Skeleton,
    vertices: Floats = NO_MESH,
    skin: Skin | None = None,
    body_plan: str | None = None,
    overrides: Mapping[str, str] | None = None,
) -> RigMap:
    """The skin at rest and its weights tell controls from bones with flesh, and where the last bones end.

    `overrides` gives standard names the rig's bones that play them, or "" for none.
    """
    if body_plan not in (None, *BODY_PLANS):
        raise MotionAvatarError(f"There is no body plan {body_plan}: choose from {', '.join(BODY_PLANS)}.")
    if not (len(skeleton.names) and np.isfinite([skeleton.heads, skeleton.tails]).all()):
        raise MotionAvatarError("This rig has no bones, or has some that are nowhere.")
    survey = survey_rig(skeleton, vertices, skin)
    chosen = _chosen(skeleton, overrides or {})
    survey = _hinted(survey, chosen)
    own = {name: bone for bone, name in enumerate(skeleton.names) if name in PARENT_OF}
    plain = {  # of a control and a bone with flesh that share a name, the second
        _plain(PREFIX.sub("", skeleton.names[bone])): int(bone)
        for bone in np.lexsort([-np.arange(len(skeleton.names)), survey.live])
    }
    humanoid = max(
        (_named(plain, table) for table in _conventions()),
        key=lambda named: (sum("Hand" not in name for name in named), len(named)),
    )
    is_person = humanoid.keys() >= HUMANOID and (
        body_plan == "biped" if body_plan else _upright(skeleton, humanoid, survey)
    )
    if (plan := _standard_plan(skeleton, own, body_plan)) and (plan != "biped" or len(own) >= len(humanoid)):
        found = _from_names(skeleton, None, plan, own)
    elif is_person:
        found = _from_names(skeleton, survey, "biped", humanoid | _tail(survey))
    else:
        found = _from_structure(survey, body_plan, listed=chosen.get("Hips") is not None)
    if chosen:
        found = _overridden(found, skeleton, survey, chosen)
    return _checked(_with_root(found, skeleton, survey) if "Root" not in chosen else found)


def _hinted(survey: Survey, chosen: dict[str, int | None]) -> Survey:
    """A chosen bone counts as if it had the standard name, so choosing a head turns a whole rig round."""
    tags = list(survey.tags)
    for name, bone in chosen.items():
        if bone is not None:
            hint = {"hips"} if name == "Hips" else tags_of(name)
            sole = hint & {"head", "neck"} if name in ("Head", "Neck") else set()
            tags = [hint if other == bone else own - sole for other, own in enumerate(tags)]
    return replace(survey, tags=tags)


def _from_structure(survey: Survey, body_plan: str | None, listed: bool) -> RigMap:
    """A rig whose shape makes no sense can still be `listed` bone by bone, as a given body plan."""
    try:
        return map_structure(survey, body_plan)
    except MotionAvatarError:
        if body_plan and listed:
            return RigMap(body_plan, 0, {})
        raise


def _chosen(skeleton: Skeleton, overrides: Mapping[str, str]) -> dict[str, int | None]:
    for standard, name in overrides.items():
        if standard not in PARENT_OF:
            raise MotionAvatarError(f"There is no standard bone called {standard}.")
        if name and name not in skeleton.names:
            raise MotionAvatarError(
                f"The bone list gives {name} for {standard}, but the rig has no such bone."
            )
    return {standard: skeleton.index(name) if name else None for standard, name in overrides.items()}


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _named(plain: dict[str, int], table: dict[str, str]) -> dict[str, int]:
    return {standard: plain[name] for standard, name in table.items() if name in plain}


@cache
def _conventions() -> list[dict[str, str]]:
    conventions = []
    for table in json.loads(
        Path(__file__).with_name("conventions.json").read_text(encoding="utf-8")
    ).values():
        pattern, fingers, joints = table.pop("fingers", ("", "", ""))
        for standard, finger in zip(FINGERS, fingers.split(), strict=False):
            for number, joint in enumerate(joints.split(), 1):
                table[f"Hand{standard}{number}"] = pattern.replace("{finger}", finger).replace(
                    "{joint}", joint
                )
        conventions.append(
            {
                (side if "{" in name else "") + bone: _plain(name.format(Side=side, s=side[0]))
                for bone, name in table.items()
                for side in SIDES
            }
        )
    return conventions


def _standard_plan(skeleton: Skeleton, named: dict[str, int], hint: str | None) -> str | None:
    """The body plan of a rig that has our own names."""
    plans = [
        plan
        for plan in ([hint] if hint else BODY_PLANS)
        if set(standard_skeleton(plan).names) <= named.keys()
        and {name for name in named if "Hand" not in name} <= set(standard_skeleton(plan, True).names)
    ]
    if len(plans) > 1 and "biped" in plans:
        return "biped"
    return plans[0] if plans else None


def _upright(skeleton: Skeleton, named: dict[str, int], survey: Survey) -> bool:
    """3ds Max's Biped and others also name the bones of horses, birds and dinosaurs."""
    hips, shoulders, feet, hands = (
        skeleton.heads[[named[side + name] for side in SIDES]].mean(0)
        for name in ("UpLeg", "Arm", "Foot", "Hand")
    )
    trunk, legs = unit(shoulders - hips), unit(hips - feet)
    on_two_legs = (hands - feet)[2] > 0.4 * (hips - feet)[2]
    tailless = not any("tail" in tags for tags in survey.tags) and not len(survey.vertices)
    return bool(trunk[2] > 0.8 or trunk @ legs > 0.95 or legs[2] < 0.5 or (tailless and on_two_legs))


def _tail(survey: Survey) -> dict[str, int]:
    bones = [int(bone) for bone in np.flatnonzero(survey.live) if "tail" in survey.tags[bone]]
    last = [bone for bone in survey.family(bones[0]) if bone in bones][-1] if bones else None
    return {} if last is None else {"Tail5": last, "Tail1": bones[0]}


def _from_names(skeleton: Skeleton, survey: Survey | None, body_plan: str, named: dict[str, int]) -> RigMap:
    """Without a survey, the bones end at their tails."""
    chains = {name: chain for name in CHAINS if (chain := _chain(skeleton, survey, body_plan, name, named))}
    limbs = [
        (chains[name], chains[opposite(name)])
        for name in chains
        if name in LEFT_LIMBS and opposite(name) in chains
    ]
    if not limbs:
        line = chains["Root"].points[::-1] if "Root" in chains else chains["Spine"].points
        x, y, _ = line[-1] - line[0]
        return RigMap(body_plan, squared(float(np.arctan2(x, -y))), chains)
    across = np.sum([left.points[0] - right.points[0] for left, right in limbs], 0)
    heading = squared(float(np.arctan2(across[1], across[0])))
    # In a rig that was mirrored by a negative scale, what is called left is on the right.
    toes = [unit(chain.points[-1] - chain.points[-2]) for name, chain in chains.items() if name in LEGS]
    spine = chains["Spine"].points if "Spine" in chains else np.zeros((2, 3))
    onward = np.mean(toes, 0) if body_plan == "biped" and toes else unit(spine[-1] - spine[0])
    if onward @ about_z(np.array(heading)) @ FORWARD < -0.6:
        return RigMap(body_plan, heading + np.pi, {opposite(name): chain for name, chain in chains.items()})
    return RigMap(body_plan, heading, chains)


def _chain(
    skeleton: Skeleton, survey: Survey | None, body_plan: str, name: str, named: dict[str, int]
) -> Chain | None:
    """The named bones, and those that lie between them in the hierarchy."""
    roles = {named[bone]: role for role, bone in enumerate(CHAINS[name]) if bone in named}
    if not roles:
        return None
    onward = {"Spine": ("Neck", "Head"), "Neck": ("Head",)}.get(name, ())
    after = next((named[bone] for bone in onward if bone in named), None)
    through = [*roles] + ([after] if after is not None and len(roles) < (4 if name == "Spine" else 3) else [])
    bones = through[:1] + [
        bone for above, below in pairwise(through) for bone in _way(skeleton, above, below)
    ]
    bones = [bone for bone in dict.fromkeys(bones) if bone != after]
    if not bones:
        return None
    tip = (
        (skeleton.tails if survey is None else survey.tips)[bones[-1]]
        if after is None
        else skeleton.heads[after]
    )
    if survey is not None and (name, body_plan) == ("Head", "biped"):
        crown = survey.skull_end(bones, UP)
        tip = tip if crown is None else np.append(skeleton.heads[bones[0], :2], crown[2])
    if survey is not None and name.endswith("Arm") and len(fingers := survey.children[bones[-1]]) > 1:
        tip = skeleton.heads[fingers].mean(0)
    points = np.vstack([skeleton.heads[bones], tip])
    if np.linalg.norm(points[-1] - points[-2]) <= 1e-6 * np.ptp(skeleton.heads):
        points[-1] += (0, -1e-3 * np.ptp(skeleton.heads), 0)
    if name in (*AXIS, "Jaw", "Root") or name.endswith("Wing"):
        return flexible(body_plan, name, bones, points)
    end = len(CHAINS[name]) if name.endswith("Leg") else max(roles.values()) + 1
    return jointed(
        bones, points, {bones.index(bone): role for bone, role in roles.items()} | {len(bones): end}
    )


def _way(skeleton: Skeleton, above: int, below: int) -> list[int]:
    """The bones after `above` down to `below`, or that alone if it hangs from elsewhere."""
    way = [below]
    while way[0] >= 0 and skeleton.parents[way[0]] != above:
        way.insert(0, skeleton.parents[way[0]])
    return way if way[0] >= 0 else [below]


def _overridden(found: RigMap, skeleton: Skeleton, survey: Survey, chosen: dict[str, int | None]) -> RigMap:
    """Chains in which the artist chose a bone, or from which they took one, are read again by name."""
    chosen = {name: bone for name, bone in chosen.items() if found.bones.get(name) != bone}
    named = {
        name: bone for name, bone in found.bones.items() if name not in chosen and bone not in chosen.values()
    }
    named |= {name: bone for name, bone in chosen.items() if bone is not None}
    chains = dict(found.chains)
    standard = standard_skeleton(found.body_plan, optional=True)
    for name, bones in CHAINS.items():
        if not standard.chain(name) and "Hand" not in bones[0]:
            continue
        if chosen.keys() & {*bones} or (name in chains and {*chains[name].bones} & {*chosen.values()}):
            chains.pop(name, None)
            if chain := _chain(skeleton, survey, found.body_plan, name, named):
                chains[name] = chain
    heading = found.heading
    if "Spine" in chains and {"LeftUpLeg", "RightUpLeg"} <= chosen.keys() & named.keys():
        heading = _from_names(skeleton, survey, found.body_plan, named).heading
    return RigMap(found.body_plan, heading, chains)


def _with_root(found: RigMap, skeleton: Skeleton, survey: Survey) -> RigMap:
    """The bone that carries the travel is the top one over the hips, if it has no part in the body."""
    if "Root" in found.chains or "Spine" not in found.chains:
        return found
    above = [found.chains["Spine"].bones[0]]
    while skeleton.parents[above[-1]] >= 0:
        above.append(skeleton.parents[above[-1]])
    used = {bone for chain in found.chains.values() for bone in chain.bones}
    low = (skeleton.heads[above[0], 2] + survey.floor) / 2
    for bone in reversed(above):
        bare = survey.owners is None or (survey.owners == bone).mean() < 0.002
        if bare and bone not in used and ("root" in survey.tags[bone] or skeleton.heads[bone, 2] < low):
            line = np.array([skeleton.heads[bone], skeleton.tails[bone]])
            return RigMap(
                found.body_plan, found.heading, found.chains | {"Root": Chain((bone,), line, np.arange(2.0))}
            )
    return found


def _checked(found: RigMap) -> RigMap:
    standard = standard_skeleton(found.body_plan)
    needed = ["Spine", *(standard.legs if found.body_plan in ("biped", "quadruped", "theropod") else ())]
    for name in needed:
        if name not in found.chains or not arc_lengths(found.chains[name].points)[-1] > 0:
            raise MotionAvatarError(
                f"No bone of this rig reads as a {found.body_plan.replace('_', ' ')}'s {CHAINS[name][0]}: "
                "choose it in the bone list, or remove the armature to have the mesh rigged anew."
            )
    return RigMap(
        found.body_plan, found.heading, {name: found.chains[name] for name in CHAINS if name in found.chains}
    )
