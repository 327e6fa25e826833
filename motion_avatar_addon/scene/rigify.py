"""A rig that Rigify generated. Its ORG bones are the metarig's, and everything else drives or follows them."""

import re

import numpy as np
from bpy.types import Object

from ..core.skeleton import Skeleton
from ..retarget.chains import RigMap

ORIGINAL, DEFORM, ROOT = "ORG-", "DEF-", "root"
ROLE = re.compile(
    r"^tweak_(base_)?|_(fk|ik|ik_target|heel_ik)(?=\.|$)"
)  # what a control adds to a bone's name


def is_generated(armature: Object) -> bool:
    """One that went through an exporter has lost its constraints, and is a rig like any other."""
    return ROOT in armature.data.bones and any(
        bone.constraints for bone in armature.pose.bones if bone.name.startswith(ORIGINAL)
    )


def original_skeleton(rig: Skeleton) -> Skeleton:
    """The root and the ORG bones. Rigify hangs many of those from controls, so they are joined up again."""
    bones = [rig.index(ROOT), *(bone for bone, name in enumerate(rig.names) if name.startswith(ORIGINAL))]
    heads, tails = rig.heads[bones], rig.tails[bones]
    touching = np.linalg.norm(heads[:, None] - tails, axis=2) < 1e-4 * np.ptp(heads)
    parents = [-1] + [0] * (len(bones) - 1)

    def ancestors(place: int) -> list[int]:
        return [] if place < 0 else [place, *ancestors(parents[place])]

    for place, bone in enumerate(bones[1:], 1):
        above = [rig.parents[bone]]
        while above[-1] >= 0 and above[-1] not in bones:
            above.append(rig.parents[above[-1]])
        direct = [bones.index(above[-1])] if above[-1] in bones[1:] else []
        before = np.flatnonzero(touching[place]).tolist()
        options = direct + before if len(above) == 1 else before + direct
        parents[place] = next((other for other in options if place not in ancestors(other)), 0)
    order = sorted(range(len(bones)), key=lambda place: len(ancestors(place)))
    names = tuple(rig.names[bones[place]] for place in order)
    return Skeleton(
        names, (-1, *(order.index(parents[place]) for place in order[1:])), heads[order], tails[order]
    )


def deformers(rig: Skeleton, original: Skeleton) -> dict[str, int]:
    """The ORG bone that each DEF bone lies along. A limb's bones have two each."""
    bone_of = {name: bone for bone, name in enumerate(original.names)}
    for name in rig.names:
        stems = [name.replace(DEFORM, ORIGINAL), re.sub(r"\.\d{3}$", "", name).replace(DEFORM, ORIGINAL)]
        if name.startswith(DEFORM) and (found := [stem for stem in stems if stem in original.names]):
            bone_of[name] = original.index(found[0])
    return bone_of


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
        for control, name in (("neck", "Neck"), ("head", "Head"), ("jaw_master", "Jaw"))
    }
    return found | {name: bone for name, bone in named.items() if name in bones and bone >= 0}
