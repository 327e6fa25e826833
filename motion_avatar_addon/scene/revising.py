"""The operations that change a character's plan, and run again only the stages that the change affects."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Collection, Object

from ..core.arrays import Floats
from ..core.errors import MotionAvatarError
from ..core.plan import Plan, Step
from ..core.skeleton import Skeleton
from ..planner.assembly import USUAL_SECONDS
from ..planner.details import read_step, unmeasured
from ..rigging.autorig import Rigged, rig
from ..runtime.progress import Progress
from .animating import SPECIES, Animating
from .armatures import BODY_PLAN
from .generating import GENERATOR, Avatar, Generating
from .ikrig import restore_controls
from .objects import frame_rate, require_editable, select_only
from .record import Record, load_record
from .rigging import write_rig_for
from .targets import Target, read_target
from .work import Outcome, Request, Work, ask_planner, may_download

REPLACED = "Replaced Characters"  # a hidden collection
SAME_JOINT = 1e-3  # of the skeleton's size


def revise(armature: Object, prompt: str, body: Request | None = None) -> Work:
    """A follow-up in words. `body` chooses the generator and the budgets of a new mesh."""
    record, online = load_record(armature), may_download()
    action = armature.animation_data and armature.animation_data.action
    lasted = np.ptp(action.frame_range) / frame_rate() / max(len(record.plan.steps), 1) if action else 0
    usual = float(lasted) or USUAL_SECONDS
    if body and record.body:
        record = replace(record, body=replace(body, seed=record.body.seed))
    return _rework(
        armature, record, prompt, lambda told: ask_planner(prompt, online, told, record.plan, usual)
    )


def apply_steps(armature: Object, steps: Sequence[Step]) -> Work:
    """These steps in place of the plan's. The planner reads those whose action is empty."""
    record, online = load_record(armature), may_download()
    if not steps or not all(step.text.strip() for step in steps):
        raise MotionAvatarError(
            "Every step needs words: fill in or remove the empty ones, and keep at least one."
        )

    def planning(progress: Progress) -> Plan:
        whole: list[Step] = []
        warnings: list[str] = []
        for step in steps:
            if step.action:
                whole.append(step)
                warnings += unmeasured(step)
                continue
            who = record.plan.species.replace("human", "person")
            read = ask_planner(f"the {who} {step.text}", online, progress)
            if not read.steps:
                raise MotionAvatarError(
                    f'"{step.text}" was not read as a step: choose its action in the list.'
                )
            share = step.seconds and step.seconds / len(read.steps)
            whole += [replace(own, seconds=own.seconds or share, tempo=step.tempo) for own in read.steps]
            warnings += read.warnings
        return replace(record.plan, steps=tuple(whole), warnings=tuple(warnings))

    return _rework(armature, record, ", then ".join(step.words for step in steps), planning, always=True)


def edited(step: Step | None, words: str, action: str, seconds: float | None) -> Step:
    """A row of the list as a step for `apply_steps`. `step` is what the row was made from."""
    if step and words == step.words and action == step.action:
        return replace(step, seconds=seconds)
    text, during = (step.text, step.during) if step and action and words == step.words else (words, None)
    return replace(read_step(action, text, seconds, during), tempo=step.tempo if step else 1.0)


def _rework(
    armature: Object, record: Record, prompt: str, planning: Callable[[Progress], Plan], always: bool = False
) -> Work:
    require_editable(armature)
    target = read_target(armature, record.motion.start)
    target.controls()  # a rig that would hide the motion is refused before the work
    before, playing = record.plan, bool(armature.animation_data and armature.animation_data.action)
    free = Animating(replace(record.motion, prompt=prompt, seconds=None))
    fixed = Animating(replace(record.motion, prompt=prompt))
    # A picture shows the old looks, so the new ones come from the words alone.
    body = record.body and replace(
        record.body, image=None, generator="auto" if record.body.image else record.body.generator
    )
    generating = body and Generating(body)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        plan = planning(progress.part(0, 0.2))
        lengths = [{step.seconds for step in each.steps} - {None} for each in (plan, before)]
        animating = fixed if lengths[0] <= lengths[1] else free  # a length that is stated now wins
        new_looks = _character(plan) != _character(before)
        if new_looks and generating:
            return _remake(
                target,
                generating,
                animating,
                plan,
                playing and plan.steps == before.steps and plan.species == before.species,
                progress,
            )
        if new_looks:
            sentence = "The mesh is your own, so its looks stay as they are: Generate makes a new character."
            if plan.steps == before.steps and not always:
                raise MotionAvatarError(sentence)
            plan = replace(before, steps=plan.steps, warnings=(*plan.warnings, sentence))
        plan = animating.prompting.prepared(plan, progress, target.mapped.body_plan)
        clip = animating.perform(plan, target.puppet(), target.pose, progress.part(0.2, 1))

        def write() -> Outcome:
            found = target.armature()
            outcome = animating.write(found, target.rig.matrix, plan, clip, target.mapped)
            Record(plan, animating.request, record.body).store(found)
            return outcome

        return write

    return compute


def _character(plan: Plan) -> Plan:
    return replace(plan, steps=(), warnings=())


def _remake(
    target: Target,
    generating: Generating,
    animating: Animating,
    plan: Plan,
    same_motion: bool,
    progress: Progress,
) -> Callable[[], Outcome]:
    """A new mesh and rig. The action stays too, if the steps and the joints are as they were."""
    avatar = generating.avatar(animating.prompting.prepared(plan, progress), progress.part(0.2, 0.55))
    plan = avatar.plan
    rigged = rig(avatar.mesh, progress.part(0.55, 0.7), plan.body_plan, 0.0)
    origin = -rigged.stance.position
    rigged, clip = rigged.moved(origin), None
    if not (same_motion and _same_joints(target, rigged.stance.skeleton_to_local(rigged.skeleton))):
        vertices = avatar.mesh.vertices + origin
        clip = animating.clip(plan, rigged.skeleton, vertices, None, progress.part(0.7, 1), rigged.skin)

    def write() -> Outcome:
        armature = target.armature()
        mesh = _replace_body(armature, avatar, rigged, origin)
        outcome = Outcome(armature, plan, armature.animation_data and armature.animation_data.action)
        if clip is not None:
            for bone in armature.pose.bones:
                bone.matrix_basis.identity()
            outcome = animating.write(armature, rigged.stance.matrix, plan, clip)
        armature.data[SPECIES] = plan.species
        Record(plan, animating.request, generating.request).store(armature)
        return avatar.credited(outcome, mesh)

    return write


def _same_joints(target: Target, local: Skeleton) -> bool:
    old = target.rig.skeleton
    if set(old.names) != set(local.names):
        return False
    matrix, bones = target.rig.matrix, [old.index(name) for name in local.names]
    moves = [
        new @ matrix[:3, :3].T + matrix[:3, 3] - was[bones]
        for new, was in ((local.heads, old.heads), (local.tails, old.tails))
    ]
    return bool(np.abs(moves).max() < SAME_JOINT * np.ptp(old.heads, axis=0).max())


def _replace_body(armature: Object, avatar: Avatar, rigged: Rigged, origin: Floats) -> Object:
    """Give the armature object new bones and a new mesh, so that its place and whatever refers to it stay.

    The old bones and meshes go on as a hidden copy, since the artist may have worked on them.
    """
    mesh = avatar.write(origin)
    fresh = write_rig_for([mesh], rigged)
    bones, same_kind = fresh.data, fresh.data[BODY_PLAN] == armature.data.get(BODY_PLAN)
    old = armature.copy()
    shelf = _shelf()
    shelf.objects.link(old)
    named_for_its_mesh = False
    for child in armature.children:
        skins = [m for m in child.modifiers if m.type == "ARMATURE" and m.object == armature]
        fits = child.parent_bone in bones.bones if child.parent_type == "BONE" else same_kind or not skins
        if GENERATOR in child or not fits:
            named_for_its_mesh |= armature.name.startswith(f"{child.name} Rig")
            _hand_over(child, old, skins)
            for obj in (child, *child.children_recursive):
                _file_under(obj, [shelf])
    armature.data = bones
    _hand_over(mesh, armature, mesh.modifiers)
    _file_under(mesh, armature.users_collection)
    name = fresh.name
    bpy.data.objects.remove(fresh)
    if named_for_its_mesh:
        armature.name, old.name = name, armature.name
    restore_controls(armature)
    select_only([armature], armature)
    return mesh


def _hand_over(child: Object, armature: Object, skins: Sequence[bpy.types.Modifier]) -> None:
    kept = child.parent_type, child.parent_bone, child.matrix_parent_inverse.copy()
    child.parent = armature  # which resets the rest
    child.parent_type, child.parent_bone, child.matrix_parent_inverse = kept
    for modifier in skins:
        modifier.object = armature


def _file_under(obj: Object, collections: Sequence[Collection]) -> None:
    for collection in obj.users_collection:
        collection.objects.unlink(obj)
    for collection in collections:
        collection.objects.link(obj)


def _shelf() -> Collection:
    top = bpy.context.scene.collection
    for collection in top.children:
        if collection.name.startswith(REPLACED):
            return collection
    shelf = bpy.data.collections.new(REPLACED)
    shelf.hide_viewport = shelf.hide_render = True
    top.children.link(shelf)
    return shelf
