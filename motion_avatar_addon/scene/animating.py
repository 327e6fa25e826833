"""The operations that give a rig an action: from a prompt, or from an animation file."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from bpy.types import Object

from ..core.arrays import Floats
from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.mesh import Skin
from ..core.plan import Plan
from ..core.skeleton import Skeleton
from ..retarget.brought import read_source
from ..retarget.chains import RigMap
from ..retarget.mapping import map_rig
from ..retarget.puppet import Puppet, make_puppet
from ..retarget.retargeter import adapted, on_puppet, placed
from ..retarget.root import rooted, speed_of
from ..runtime.progress import SILENT, Progress
from .actions import write_action
from .characters import read_character
from .controls import find_controls
from .describing import better_name, described, is_nameless
from .objects import Handle, frame_rate, require_editable
from .prompting import Prompting
from .targets import read_target
from .work import Outcome, Request, Work, safe_name
from .workbench import Workbench

SPECIES = "motion_avatar_species"  # a custom property of the armature: what the last prompt called it


@dataclass(frozen=True)
class Performance:
    clip: Clip  # of the rig
    facts: dict[str, Any]  # that its action records


class Animating:
    """The three phases of giving a rig its action."""

    def __init__(self, request: Request) -> None:
        self.request, self.fps, self.prompting = request, frame_rate(), Prompting(request)

    def plan(self, progress: Progress, body_plan: str | None = None, species: str | None = None) -> Plan:
        return self.prompting.plan(progress, body_plan, species)

    def clip(
        self,
        plan: Plan,
        skeleton: Skeleton,
        vertices: Floats,
        pose: Clip | None,
        progress: Progress,
        skin: Skin | None = None,
    ) -> Performance:
        """For a rig with our own names. `skin` has a row for each of the vertices."""
        return self.perform(plan, make_puppet(skeleton, vertices, skin), pose, progress)

    def perform(self, plan: Plan, puppet: Puppet, pose: Clip | None, progress: Progress) -> Performance:
        request, loop = self.request, self.request.loop or plan.loop
        bench = Workbench(puppet, self.prompting, plan.species, progress)
        clip = bench.performed(plan.steps, request.seconds, self.fps, loop)
        facts: dict[str, Any] = {**self.prompting.facts(request.seed), "loop": loop}
        if request.in_place:
            facts["speed"] = speed_of(rooted(clip, puppet))
        return Performance(placed(clip, puppet, pose, request.in_place), facts)

    def write(
        self, armature: Object, matrix: Floats, plan: Plan, made: Performance, mapped: RigMap | None = None
    ) -> Outcome:
        clip, mapped = made.clip, mapped or map_rig(made.clip.skeleton)
        name, controls = (
            safe_name(", ".join(step.text for step in plan.steps)),
            find_controls(armature, clip.skeleton, mapped),
        )
        action = write_action(armature, matrix, clip, controls, name, self.request.start, made.facts)
        if plan.subject and plan.body_plan == mapped.body_plan:
            armature.data[SPECIES] = plan.species
        return Outcome(armature, plan, action)


def animate_rig(armature: Object, request: Request | None) -> Work:
    require_editable(armature)
    if request is None:
        handle = Handle.of(armature)
        return lambda progress: lambda: Outcome(handle.get())
    animating, target = Animating(request), read_target(armature, request.start)
    target.controls()  # a rig that would hide the motion is refused before the work
    species = armature.data.get(SPECIES)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        plan = animating.plan(progress.part(0, 0.4), target.mapped.body_plan, species)
        clip = animating.perform(plan, target.puppet(), target.pose, progress.part(0.4, 1))
        return lambda: animating.write(target.armature(), target.rig.matrix, plan, clip, target.mapped)

    return compute


def retarget_file(
    armature: Object, path: Path, name: str | None = None, start: int = 1, in_place: bool = False
) -> Work:
    """The clip of this name in a BVH, FBX or glTF file, or else all its clips, with the first one playing."""
    require_editable(armature)
    target, fps = read_target(armature, start), frame_rate()
    controls, character = target.controls(), read_character(path)
    prompting, species = Prompting(Request("")), armature.data.get(SPECIES)
    clips = chosen_clips(character.clips, name, path)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        puppet, moved = target.puppet(), []
        bench = Workbench(puppet, prompting, species, SILENT)
        for done, (title, clip) in enumerate(clips.items()):
            progress(done / len(clips), f"Retargeting {title}")
            source = read_source(clip, character.mesh.vertices, character.skin)
            motion, keyed_in_place = on_puppet(*source)
            motion = adapted(motion.resample(fps), source[1], puppet)
            name = better_name(title, described(bench, motion)) if is_nameless(title) else title
            facts = {"speed": speed_of(rooted(motion, puppet))} if in_place or keyed_in_place else {}
            moved.append((safe_name(name), placed(motion, puppet, target.pose, bool(facts)), facts))

        def write() -> Outcome:
            found = target.armature()
            for title, clip, facts in reversed(moved):
                action = write_action(found, target.rig.matrix, clip, controls, title, start, facts)
            return Outcome(found, None, action)

        return write

    return compute


def chosen_clips(clips: dict[str, Clip], name: str | None, path: Path) -> dict[str, Clip]:
    """An exporter puts the armature's name before a clip's, and may leave a still rest pose among them."""
    titled = {title.rpartition("|")[2]: clip for title, clip in clips.items()}
    titled = titled if len(titled) == len(clips) else clips
    if not clips:
        raise MotionAvatarError(f"{path.name} holds no animation.")
    if not name:
        return {
            title: clip for title, clip in titled.items() if np.ptp(clip.rotations, axis=0).max() > 1e-3
        } or titled
    for title, clip in (*titled.items(), *clips.items()):
        if title.casefold() == name.casefold():
            return {title: clip}
    listed = ", ".join(list(titled)[:12]) + ", and more" * (len(titled) > 12)
    raise MotionAvatarError(f"{path.name} has no clip called {name}: it has {listed}.")
