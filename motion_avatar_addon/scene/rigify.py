"""A rig that Rigify generated. Its ORG bones are the metarig's, and the others drive or follow them."""

import re

import numpy as np
from bpy.types import Object

from ..core.skeleton import Skeleton
from ..retarget.chains import RigMap

ORIGINAL, DEFORM, ROOT, JAW = "ORG-", "DEF-", "root", "jaw_master"
ROLE = re.compile(
    r"^tweak_(base_)?|_(fk|ik|ik_target|heel_ik)(?=\.|$)"
)  # what a control adds to a bone's name


def is_generated(armature: Object) -> bool:
    """One that went through an exporter has lost its constraints, and is a rig like any other."""
    return ROOT in armature.data.bones and any(
        bone.constraints for bone in armature.pose.bones if bone.name.startswith(ORIGINAL)
    )


def original_skeleton(rig: Skeleton) -> Skeleton:
    """The root and the ORG bones, joined up where they hang from controls. The jaw stands for the face."""
    bones = [bone for bone, name in enumerate(rig.names) if name.startswith(ORIGINAL)]
    if skull := landmarks(rig).get("Head") if JAW in rig.names else None:
        face = {
            bone for top in ("head", skull, ORIGINAL + "face") if top in rig.names for bone in rig.below(top)
        }
        bones = [bone for bone in bones if bone not in face or rig.names[bone] == skull] + [rig.index(JAW)]
    bones.insert(0, rig.index(ROOT))
    heads, tails = rig.heads[bones], rig.tails[bones]
    gaps = np.linalg.norm(heads[:, None] - tails, axis=2)
    parents = [-1] + [0] * (len(bones) - 1)

    def ancestors(place: int) -> list[int]:
        return [] if place < 0 else [place, *ancestors(parents[place])]

    for place, bone in sorted(enumerate(bones), key=lambda entry: rig.parents[entry[1]] not in bones):
        above = rig.parents[bone]
        while above >= 0 and above not in bones:
            above = rig.parents[above]
        options = [bones.index(above)] if above in bones[1:] else []
        if rig.parents[bone] not in bones[1:]:
            reach = min([np.linalg.norm(tails[place] - heads[place]) * bool(options), *gaps[place, options]])
            options = [
                int(o) for o in gaps[place].argsort() if o and gaps[place, o] < reach + 1e-4 * np.ptp(heads)
            ] + options
        if rig.names[bone] == JAW and skull:
            options = [bones.index(rig.index(skull))]
        if place:
            parents[place] = next((other for other in options if place not in ancestors(other)), 0)
    order = sorted(range(len(bones)), key=lambda place: len(ancestors(place)))
    names = tuple(rig.names[bones[place]] for place in order)
    return Skeleton(
        names, (-1, *(order.index(parents[place]) for place in order[1:])), heads[order], tails[order]
    )


def landmarks(rig: Skeleton) -> dict[str, str]:
    """The ORG bones of the hips, the neck and the head, as the controls give them away."""
    originals = [
        bone for bone, name in enumerate(rig.names) if name.startswith(ORIGINAL) and name != ORIGINAL + "face"
    ]
    found = {}
    for standard, control in (("Neck", "neck"), ("Head", "head")):
        if control in rig.names:
            gaps = np.linalg.norm(rig.heads[originals] - rig.head(control), axis=1)
            gaps += 0.01 * np.linalg.norm(rig.tails[originals] - rig.tails[rig.index(control)], axis=1)
            found[standard] = rig.names[originals[gaps.argmin()]]
    spine = [
        name
        for control in rig.names
        if control.startswith("spine_fk") and (name := ORIGINAL + ROLE.sub("", control)) in rig.names
    ]
    if spine and "Head" in found:
        found["Hips"] = max(
            spine, key=lambda name: float(np.linalg.norm(rig.head(name) - rig.head(found["Head"])))
        )
    return found


def deformers(rig: Skeleton, original: Skeleton) -> dict[str, int]:
    """The ORG bone that each bone's flesh goes with. A limb's have two DEF bones each."""
    bone_of = {name: bone for bone, name in enumerate(original.names)}
    for name, parent in zip(rig.names, rig.parents, strict=True):
        stems = [stem.replace(DEFORM, ORIGINAL) for stem in (name, re.sub(r"\.\d{3}$", "", name))]
        stems += [JAW] * name.startswith((DEFORM + "jaw", DEFORM + "chin"))
        known = (original.index(stem) for stem in stems if stem in original.names)
        bone_of[name] = next(known, bone_of.get(rig.names[parent], 0))
    return bone_of


def turns_knee(armature: Object, control: str) -> bool:
    return "_ik_target" in control or (
        "_ik" in control and control.replace("_ik", "_ik_target") in armature.data.bones
    )


def controls(armature: Object, original: Skeleton, mapped: RigMap) -> dict[str, int]:
    """Each control that the motion needs, FK and IK alike, and the ORG bone that it moves with."""
    moved = {bone for chain in mapped.chains.values() for bone in chain.bones}
    for bone in reversed(range(len(original.names))):  # such as a shoulder
        moved |= {original.parents[bone]} - {-1} if bone in moved else set()
    spine, bones = mapped.chains["Spine"].bones, armature.data.bones
    found = {}
    for control in bones:
        stem = ORIGINAL + ROLE.sub("", control.name)
        if stem in original.names and (bone := original.index(stem)) in moved:
            heel = bones.get(re.sub(r"(_heel)?_ik(?=\.|$)", "_heel_ik", control.name))
            paw = (
                "_ik" in control.name
                and heel is not None
                and (heel.head_local - bones[stem].head_local).length > 0.1 * heel.length
            )
            if control == heel and "_ik" in control.name and not paw:
                continue  # a person's heel control rolls the foot on the ground
            toes = [child for child in moved if original.parents[child] == bone]
            found[control.name] = toes[0] if paw and control != heel and toes else bone
    named = {ROOT: 0, "torso": spine[0], "hips": spine[0], "chest": spine[-1]}
    named |= {
        control: mapped.bones.get(name, -1)
        for control, name in (("neck", "Neck"), ("head", "Head"), (JAW, "Jaw"))
    }
    return found | {name: bone for name, bone in named.items() if name in bones and bone >= 0}
