"""The operations, each in three phases, so that the slow one can run off the main thread.

Calling a function here reads the scene and returns the work. The work computes without bpy, and returns
the function that writes the scene.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy.types import Action, Object
from scipy.spatial import KDTree

from ..avatar import assets
from ..avatar.human import build_human
from ..core.arrays import Floats, Ints
from ..core.clip import Clip
from ..core.errors import ModelMissingError, MotionAvatarError
from ..core.mesh import Mesh, Skin
from ..core.plan import Plan, Step
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from ..motion.rules import UNSEEN_ACTIONS
from ..planner.reader import read_prompt
from ..retarget.mapping import map_bones
from ..retarget.retargeter import rest_stance, retarget
from ..rigging.autorig import rig
from ..runtime.progress import Progress
from ..runtime.store import catalog, fetch
from .actions import write_action
from .armatures import bind, read_rig, require_free, write_armature
from .meshes import MeshObject, read_object, write_mesh
from .objects import armature_of, frame_rate, require_editable, select_only

SHORTEST, LONGEST = 0.5, 300  # seconds
IDLE = Step("idle", "stands still")


@dataclass(frozen=True)
class Request:
    prompt: str
    seed: int = 0
    seconds: float | None = None
    start: int = 1  # frame
    in_place: bool = False


@dataclass(frozen=True)
class Outcome:
    target: Object  # the armature, or the mesh where there is none
    plan: Plan | None = None
    action: Action | None = None


Work = Callable[[Progress], Callable[[], Outcome]]


def set_up(progress: Progress) -> None:
    """Do all the one-time work now, so that the first click does not have to."""
    for name in catalog():
        fetch(name, _online(), progress)
    if not assets.ready():
        assets.prepare(progress)


def read_plan(prompt: str) -> Callable[[Progress], Plan]:
    online = _online()

    def compute(progress: Progress) -> Plan:
        try:
            return read_prompt(prompt, progress)  # it refuses a bad prompt before it looks for its model
        except ModelMissingError:
            fetch("planner", online, progress)
        return read_prompt(prompt, progress)

    return compute


def generate_avatar(request: Request) -> Work:
    planning, cursor = read_plan(request.prompt), np.array(bpy.context.scene.cursor.location)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        plan = planning(progress.part(0, 0.5))
        mesh = _build(plan, request.seed, progress.part(0.5, 1))
        return lambda: _selected(Outcome(write_mesh(mesh, _name(plan.subject or "Person"), cursor), plan))

    return compute


def create(request: Request) -> Work:
    animating, cursor = Animating(request), np.array(bpy.context.scene.cursor.location)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        plan = animating.plan(progress.part(0, 0.3))
        mesh = _build(plan, request.seed, progress.part(0.3, 0.45))
        skeleton, skin = rig(mesh, progress.part(0.45, 0.6))
        origin = cursor - rest_stance(skeleton, mesh.vertices).position
        skeleton, vertices = Stance(origin, 0).skeleton_to_world(skeleton), mesh.vertices + origin
        clip = animating.clip(plan, skeleton, vertices, None, progress.part(0.6, 1))

        def write() -> Outcome:
            name = _name(plan.subject or "Person")
            armature = _write_rig([write_mesh(mesh, name, origin)], [skin], skeleton, vertices)
            return animating.write(armature, np.array(armature.matrix_world), plan, clip)

        return write

    return compute


def rig_and_animate(objects: Sequence[Object], request: Request | None) -> Work:
    """Rig the meshes unless they have a rig, and animate them if there is a request."""
    shown = bpy.context.view_layer.objects
    family = [
        *objects,
        *(child for obj in objects for child in obj.children_recursive if child.name in shown),
    ]
    objects = [obj for obj in dict.fromkeys(family) if obj.type in ("MESH", "ARMATURE")]
    if not objects:
        raise MotionAvatarError("Select the character's mesh or armature first.")
    armatures = {armature for obj in objects if (armature := armature_of(obj))}
    if len(armatures) > 1:
        raise MotionAvatarError("The selection holds more than one rig: select one character.")
    return _animate(armatures.pop(), request) if armatures else _rig(objects, request)


def _animate(armature: Object, request: Request | None) -> Work:
    require_editable(armature)
    animating = Animating(request) if request else None
    found = read_rig(armature, request.start if request else None)
    if animating is None:
        return lambda progress: lambda: Outcome(found.handle.get())
    require_free(armature, (found.skeleton.names[bone] for bone in map_bones(found.skeleton).values()))

    def compute(progress: Progress) -> Callable[[], Outcome]:
        plan = animating.plan(progress.part(0, 0.4))
        clip = animating.clip(plan, found.skeleton, found.vertices, found.pose, progress.part(0.4, 1))

        def write() -> Outcome:
            target = found.handle.get()
            target.update_from_editmode()
            if set(target.data.bones.keys()) != set(found.skeleton.names):
                raise MotionAvatarError(f"The bones of {target.name} changed during the job: try again.")
            return animating.write(target, found.matrix, plan, clip)

        return write

    return compute


def _rig(meshes: Sequence[Object], request: Request | None) -> Work:
    animating = Animating(request) if request else None
    for obj in meshes:
        require_editable(obj)
    parts = [read_object(obj) for obj in meshes]

    def compute(progress: Progress) -> Callable[[], Outcome]:
        firsts = np.cumsum([0] + [len(part.shown.vertices) for part in parts])
        vertices = np.concatenate([part.shown.vertices for part in parts])
        faces = np.concatenate([part.shown.faces + first for part, first in zip(parts, firsts, strict=False)])
        skeleton, skin = rig(Mesh(vertices, faces), progress.part(0, 0.3 if animating else 1))
        rows = [first + _shown_twins(part) for part, first in zip(parts, firsts, strict=False)]
        skins = [Skin(skin.bones[own], skin.weights[own]) for own in rows]

        def write_rig() -> Object:
            return _write_rig([_unchanged(part) for part in parts], skins, skeleton, vertices)

        if animating is None:
            return lambda: Outcome(write_rig())
        plan = animating.plan(progress.part(0.3, 0.6))
        clip = animating.clip(plan, skeleton, vertices, None, progress.part(0.6, 1))
        return lambda: animating.write(write_rig(), rest_stance(skeleton, vertices).matrix, plan, clip)

    return compute


class Animating:
    """The three phases of giving a rig its action."""

    def __init__(self, request: Request) -> None:
        self.planning = read_plan(request.prompt)
        if request.seconds is not None:
            _check_length(request.seconds)
        self.request, self.fps, self.online = request, frame_rate(), _online()

    def plan(self, progress: Progress) -> Plan:
        plan = self.planning(progress)
        fetch("text-encoder", self.online, progress)
        if self.request.seconds is None and any(step.seconds for step in plan.steps):
            _check_length(sum(step.seconds or SHORTEST for step in plan.steps))
        warnings = [
            f'The motion model has seen nobody {step.action}, so "{step.text}" is its guess.'
            for step in plan.steps
            if step.action in UNSEEN_ACTIONS
        ]
        if plan.body_plan != "biped":
            warnings = [f"The character was read as {plan.species}, but it moves as a person."]
        return replace(plan, steps=plan.steps or (IDLE,), warnings=(*plan.warnings, *warnings))

    def clip(
        self, plan: Plan, skeleton: Skeleton, vertices: Floats, pose: Clip | None, progress: Progress
    ) -> Clip:
        # It loads torch, which the main thread must not wait for.
        from ..motion.generator import generate_motion

        motion = generate_motion(plan.steps, self.request.seconds, self.request.seed, progress.part(0, 0.9))
        progress(0.9, "Planting the feet")
        return retarget(motion, skeleton, vertices, self.fps, pose, self.request.in_place)

    def write(self, armature: Object, matrix: Floats, plan: Plan, clip: Clip) -> Outcome:
        name = _name(", ".join(step.text for step in plan.steps))
        keyed = set(map_bones(clip.skeleton).values())
        action = write_action(armature, matrix, clip, keyed, name, self.request.start)
        action["prompt"], action["seed"] = self.request.prompt, str(self.request.seed)
        return Outcome(armature, plan, action)


def _online() -> bool:
    """Blender's own switch. The bpy module has no preferences to turn it on in."""
    return bpy.app.online_access or not bpy.app.binary_path


def _check_length(seconds: float) -> None:
    if not SHORTEST <= seconds <= LONGEST:
        raise MotionAvatarError(
            f"The length has to be from {SHORTEST} to {LONGEST} seconds, not {seconds:g}."
        )


def _build(plan: Plan, seed: int, progress: Progress) -> Mesh:
    if plan.species != "human":
        raise MotionAvatarError(
            f"The character was read as {plan.species}, and only people can be generated."
        )
    if not assets.ready():
        assets.prepare(progress)
    return build_human(plan, seed % 2**63, progress)


def _shown_twins(part: MeshObject) -> Ints:
    """For each of an object's own vertices, the one that stands for it after its modifiers."""
    if len(part.base) == len(part.shown.vertices):
        return np.arange(len(part.base))
    if not len(part.shown.vertices):
        raise MotionAvatarError(f"The modifiers of {part.handle.name} hide all of it: deselect it.")
    return KDTree(part.shown.vertices).query(part.base)[1]


def _unchanged(part: MeshObject) -> Object:
    obj = part.handle.get()
    obj.update_from_editmode()
    if (
        len(obj.data.vertices) != len(part.base)
        or not np.allclose(obj.matrix_world, part.matrix)
        or armature_of(obj)
    ):
        raise MotionAvatarError(f"{obj.name} changed during the job: try again.")
    return obj


def _write_rig(
    objects: Sequence[Object], skins: Sequence[Skin], skeleton: Skeleton, vertices: Floats
) -> Object:
    armature = write_armature(skeleton, rest_stance(skeleton, vertices), f"{objects[0].name} Rig", "biped")
    bind(objects, skins, armature, skeleton.names)
    return armature


def _selected(outcome: Outcome) -> Outcome:
    select_only([outcome.target], outcome.target)
    return outcome


def _name(words: str) -> str:
    """Words as a name that is safe in Blender, in FBX and as a file's."""
    words = " ".join("".join(c if c.isalnum() or c in ",-" else " " for c in words).split())
    words = words[words.find(" ") + 1 :] if words.lower().startswith(("a ", "an ", "the ")) else words
    return words.encode()[:48].decode(errors="ignore").strip(" ,").capitalize() or "Character"
