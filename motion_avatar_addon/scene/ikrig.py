"""The foot and hand controls as bones, constraints and drivers. They do nothing until a switch is keyed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Constraint, Object, PoseBone

from ..core.arrays import FORWARD, UP, Floats, unit
from ..core.rotations import about_z
from ..core.skeleton import LEGS
from ..retarget.chains import SPRAWLING
from . import rigify
from .controls import HARMLESS, OWN_CONSTRAINT
from .iklimbs import BENT, POLE_DISTANCE, Limb
from .layers import COLLECTION, CONTROL, SETTLED, SWITCH
from .meshes import transformed
from .objects import changed
from .targets import Target, read_target
from .widgets import give_colour, give_shape

HIDDEN = "IK Mechanism"
ARMS = ("LeftArm", "RightArm")
FOLLOWERS = ("Thigh", "Shin", "Foot", "Toe")


@dataclass(frozen=True)
class _Part:
    """A bone to add, in the world."""

    name: str
    parent: str  # the role of another part, or else a bone of the rig
    head: Floats
    tail: Floats
    z_axis: Floats
    shape: str = ""
    box: Floats | None = None  # [2, 3]: the shape's middle and half its sides, along the bone's axes


def read_limbs(armature: Object) -> dict[str, Limb]:
    """By chain, the limbs whose controls are whole. They are found by their marks, so any may be renamed."""
    bones = armature.data.bones
    followed = {constraint.subtarget: bone.name for bone in armature.pose.bones for constraint in _own(bone)}
    roles: dict[str, dict[str, str]] = {}
    for bone in bones:
        if CONTROL in bone:
            chain, role, _ = bone[CONTROL].split()
            roles.setdefault(chain, {})[role] = bone.name
    limbs = {}
    for chain, names in roles.items():
        followers = tuple(names[role] for role in FOLLOWERS if role in names)
        whole = all(bones[name][CONTROL].endswith(f" {len(names)}") for name in names.values())
        if whole and followed.keys() >= set(followers):
            parents = {name: getattr(bones[name].parent, "name", "") for name in names.values()}
            control, heel, pole, socket, upper, lower = (
                names.get(role, "") for role in ("Control", "Heel", "Pole", "Socket", "Upper", "Lower")
            )
            own = tuple(followed[name] for name in followers)
            limbs[chain] = Limb(own, followers, control, heel, pole, socket, upper, lower, parents)
    return limbs


def add_controls(armature: Object, target: Target) -> dict[str, Limb]:
    """For each leg and arm that has a joint to bend, and has neither our controls nor any of the artist's."""
    limbs = read_limbs(armature)
    taken = {bone for limb in limbs.values() for bone in limb.bones}
    wanted = {
        chain: bones
        for chain in (*LEGS, *ARMS)
        if chain not in limbs and (bones := _bones(armature, target, chain)) and taken.isdisjoint(bones)
    }
    parts = {chain: _parts(armature, target, chain, bones) for chain, bones in wanted.items()}
    if parts:
        _clear_remains(armature, taken)
        names = _add_bones(armature, target.rig.matrix, parts)
        for chain, bones in wanted.items():
            added = {role: armature.pose.bones[name] for role, name in names[chain].items()}
            _dress(armature, added, parts[chain], chain[0])
            _constrain(armature, added, [armature.pose.bones[name] for name in bones])
    return read_limbs(armature)


def restore_controls(armature: Object) -> None:
    """After the object was given new bones."""
    if SETTLED in armature:
        add_controls(armature, read_target(armature))


def _own(bone: PoseBone) -> list[Constraint]:
    return [constraint for constraint in bone.constraints if constraint.name.startswith(OWN_CONSTRAINT)]


def _bones(armature: Object, target: Target, name: str) -> list[str]:
    """Those that begin at the chain's joints. Twist bones between them keep their own keys."""
    chain = target.mapped.chains.get(name)
    if not chain or rigify.is_generated(armature):
        return []
    places = [p for p, at in enumerate(chain.stations[:-1]) if at.is_integer() and (at or name in LEGS)]
    bones = [armature.pose.bones[target.skeleton.names[chain.bones[place]]] for place in places]
    if len(bones) < 2 or bones[0] not in bones[1].parent_recursive:
        return []
    reaching = [c for child in bones[1].children for c in child.constraints if c.type == "IK"]
    others = [c for bone in bones for c in bone.constraints if c not in _own(bone)]
    spans = np.linalg.norm(np.diff(chain.points[[*places, -1][:3]], axis=0), axis=1)
    free = not any(c.enabled and not c.type.startswith(HARMLESS) for c in (*reaching, *others))
    return [bone.name for bone in bones] if free and spans.min() > 0.05 * spans.max() else []


def _parts(armature: Object, target: Target, chain: str, bones: list[str]) -> dict[str, _Part]:
    """By role, parents first."""
    mapped, arm = target.mapped, chain in ARMS
    points = [*(target.skeleton.head(bone) for bone in bones), mapped.chains[chain].points[-1]]
    (hip, knee, ankle), pivot, tip = points[:3], points[max(len(bones) - 1, 2)], points[-1]
    facing, line = about_z(np.array(mapped.heading)), unit(ankle - hip)
    length = float(np.linalg.norm(knee - hip) + np.linalg.norm(ankle - knee))
    foot_of_knee = hip + (knee - hip) @ line * line
    offset = float(np.linalg.norm(knee - foot_of_knee))
    backward = arm or ("Front" in chain) == (1 in mapped.chains[chain].stations)
    usual = UP if mapped.body_plan in SPRAWLING and not arm else facing @ FORWARD * (-1 if backward else 1)
    straight = offset < length * BENT * (0.5 if mapped.body_plan == "biped" else 0.25)
    outward = unit(np.cross(np.cross(line, usual + 1e-3 * UP if straight else knee - hip), line))
    knee, hinge = foot_of_knee + offset * outward, np.cross(line, outward)
    pole, stub = (hip + ankle) / 2 + POLE_DISTANCE * length * outward, 0.1 * length * facing[:, 1]

    above = [bone.name for bone in armature.data.bones[bones[0]].parent_recursive]
    trunk = {target.skeleton.names[bone] for bone in mapped.chains["Spine"].bones}
    parent = next(iter(above), "")
    holder = next((bone for bone in above if bone in trunk), parent)
    pair = chain.removeprefix("Left").removeprefix("Right")
    which, side = f"{pair[:-3]} ".lstrip(), chain[0]
    end, joint = ("Hand", "Elbow") if arm else ("Foot", "Knee")

    if arm:
        reach = unit(tip - ankle + 1e-3 * length * line)
        box = length * np.array([[0, 0.12, 0], [0.1, 0.14, 0.07]])
        up = UP + 0.1 * facing @ FORWARD
        control = _Part(f"IK Hand.{side}", holder, pivot, pivot + 0.2 * length * reach, up, "Box", box)
    else:  # it hangs from nothing, so that a planted foot's curves are flat
        sole = (np.array(points[2:]) - pivot) @ facing
        low, high = sole.min(0), sole.max(0)
        box = np.array([(low + high) / 2, (high - low) / 2 + 0.09 * length])
        box[0, 2] = low[2]
        control = _Part(f"IK {which}Foot.{side}", "", pivot, pivot + stub, UP, "Sole", box)
    ball = length * np.array([[0, 0, 0], [0.06] * 3])
    parts = {
        "Control": control,
        "Pole": _Part(f"IK {which}{joint}.{side}", holder, pole, np.add(pole, stub), UP, "Diamond", ball),
    }
    if len(bones) == 4:
        rise = ankle - pivot + 1e-3 * length * UP
        ring = np.array([[0, np.linalg.norm(rise), 0], [0.1 * length] * 3])
        z_axis = np.cross(hinge, rise)
        parts["Heel"] = _Part(f"IK {which}Heel.{side}", "Control", pivot, pivot + rise, z_axis, "Ring", ring)
    hidden = f"MCH {which}{end} {{}}.{side}".format
    halfway = np.linalg.norm(knee - pole) / 2 * np.array([[0, 1, 0], [1, 1, 1]])
    parts["Line"] = _Part(f"VIS {which}{joint}.{side}", "Pole", pole, knee, hinge, "Line", halfway)
    for role, leader in (("Socket", parent), ("Upper", "Socket")):
        parts[role] = _Part(hidden(role), leader, hip, knee, np.cross(hinge, knee - hip))
    parts["Lower"] = _Part(hidden("Lower"), "Upper", knee, ankle, np.cross(hinge, ankle - knee))
    leaders = ("Upper", "Lower", "Heel" if "Heel" in parts else "Control", "Control")
    for number, (bone, leader) in enumerate(zip(bones, leaders, strict=False)):
        _, y_axis, z_axis, head = (target.rig.matrix @ np.array(armature.data.bones[bone].matrix_local))[:3].T
        tail = head + 0.1 * length * unit(y_axis)
        parts[FOLLOWERS[number]] = _Part(hidden(f"Follower {number + 1}"), leader, head, tail, z_axis)
    return parts


def _clear_remains(armature: Object, kept: set[str]) -> None:
    """The constraints of limbs that have lost their controls."""
    for bone in armature.pose.bones:
        for constraint in _own(bone) if bone.name not in kept else ():
            constraint.driver_remove("influence")
            bone.constraints.remove(constraint)


def _add_bones(
    armature: Object, matrix: Floats, parts: dict[str, dict[str, _Part]]
) -> dict[str, dict[str, str]]:
    """Returns their names, by chain and role."""
    to_rig = np.linalg.inv(matrix)
    names: dict[str, dict[str, str]] = {}
    remains = [bone.name for bone in armature.data.bones if bone.get(CONTROL, "").split(" ")[0] in parts]
    with _edit_bones(armature) as bones:
        for name in remains:
            bones.remove(bones[name])
        for chain, limb in parts.items():
            added = names[chain] = {}
            for role, part in limb.items():
                bone = bones.new(part.name)
                bone.head, bone.tail = transformed(np.array([part.head, part.tail]), to_rig)
                bone.align_roll(to_rig[:3, :3] @ unit(part.z_axis))
                bone.parent = bones.get(added.get(part.parent, part.parent))
                bone.use_deform, bone.use_connect, bone.inherit_scale = False, role == "Lower", "AVERAGE"
                bone[CONTROL], added[role] = f"{chain} {role} {len(limb)}", bone.name
    return names


@contextmanager
def _edit_bones(armature: Object) -> Iterator[bpy.types.ArmatureEditBones]:
    """Through another object, so that the artist's may be hidden, and keeps its mode and selection."""
    scene, editor = bpy.data.scenes.new("Editing"), bpy.data.objects.new("Editing", armature.data)
    try:
        scene.collection.objects.link(editor)
        layer = scene.view_layers[0]
        layer.update()
        layer.objects.active = editor
        with (
            changed(armature.data, use_mirror_x=False),
            bpy.context.temp_override(scene=scene, view_layer=layer, active_object=editor, object=editor),
        ):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                yield armature.data.edit_bones
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        bpy.data.batch_remove([editor, scene])


def _dress(armature: Object, added: dict[str, PoseBone], parts: dict[str, _Part], side: str) -> None:
    data = armature.data
    shown, hidden = (
        data.collections_all.get(name) or data.collections.new(name) for name in (COLLECTION, HIDDEN)
    )
    hidden.is_visible = False
    for role, bone in added.items():
        part = parts[role]
        for collection in list(bone.bone.collections):
            collection.unassign(bone)
        (shown if part.shape else hidden).assign(bone)
        if part.box is not None:
            give_shape(bone, part.shape, *part.box * bone.bone.length / np.linalg.norm(part.tail - part.head))
            give_colour(bone, side)
            bone.bone.hide_select = role == "Line"
            bone.lock_scale, bone.lock_location = [True] * 3, [role == "Heel"] * 3
            bone.lock_rotation, bone.lock_rotation_w = [role == "Pole"] * 3, role == "Pole"


def _constrain(armature: Object, added: dict[str, PoseBone], bones: list[PoseBone]) -> None:
    control, lower = added["Control"], added["Lower"]
    control[SWITCH] = 0.0
    control.id_properties_ui(SWITCH).update(
        min=0, max=1, default=0, description="How far the limb follows this control, and not its own keys"
    )
    for role in ("Socket", "Upper", "Lower"):
        added[role].lock_ik_x, added[role].lock_ik_y, added[role].lock_ik_z = role == "Socket", True, True
    lower.rotation_mode = "XYZ"
    solver = lower.constraints.new("IK")
    solver.target, solver.subtarget = armature, added.get("Foot", control).name
    solver.pole_target, solver.pole_subtarget, solver.pole_angle = armature, added["Pole"].name, np.pi / 2
    solver.chain_count, solver.use_stretch = 3, False
    line = added["Line"].constraints.new("STRETCH_TO")
    line.target, line.subtarget, line.rest_length = armature, lower.name, added["Line"].bone.length
    for bone, role in zip(bones, FOLLOWERS, strict=False):
        for kind in ("COPY_ROTATION", "COPY_LOCATION")[: 1 + is_loose(bone, bones)]:
            constraint = bone.constraints.new(kind)
            constraint.name, constraint.influence = OWN_CONSTRAINT, 0
            constraint.target, constraint.subtarget = armature, added[role].name
            constraint.target_space = constraint.owner_space = "POSE"
            driver = constraint.driver_add("influence").driver
            driver.type = "AVERAGE"  # which needs no Python, and so no trust in the file
            source = driver.variables.new().targets[0]
            source.id, source.data_path = armature, f'{control.path_from_id()}["{SWITCH}"]'


def is_loose(bone: PoseBone, limb: list[PoseBone]) -> bool:
    """Whether it does not hang from the bone before it, as a foot that was once an IK control."""
    place = limb.index(bone)
    return place > 0 and limb[place - 1] not in bone.parent_recursive
