"""What every edit of a rig's motion shares: reading what plays, and writing a new action for each take."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ..core.arrays import Floats, Ints
from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.limits import MOST_TAKES, check_file_frames
from ..core.plan import Plan, Step
from ..retarget.puppet import ROOT
from ..retarget.reading import Reading, read_clip
from ..retarget.root import closes, speed_of
from ..runtime.progress import Progress
from .actions import world_moves, write_action
from .animating import SPECIES
from .curves import carry_curves
from .objects import require_editable
from .prompting import Prompting
from .sampling import as_clip, playing_actions, playing_frames, sample_poses
from .takes import offer
from .targets import read_target
from .work import Outcome, Request, Work
from .workbench import Workbench

FACTS = ("prompt", "model", "seed")  # that an action passes on to an edit that draws nothing
LONGEST_NAME = 58  # bytes, which leaves Blender room for a number


@dataclass(frozen=True)
class Edited:
    clip: Clip  # of the puppet, travelling
    sources: Ints  # for each frame, the one of the original that gives it what the puppet lacks
    added: Floats  # [T, 3], to be taken off again: the travel of a clip in place
    anew: bool = False  # its travel is its own, whatever the object did before
    closing: bool = False  # what the puppet lacks has to end as it began, too


@dataclass(frozen=True)
class Desk:
    """What an edit works with, off the main thread."""

    bench: Workbench
    reading: Reading
    plan: Plan | None = None  # of the request's prompt

    @property
    def clip(self) -> Clip:
        return self.reading.clip

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.plan.steps if self.plan else ()

    def retimed(self, clip: Clip, first: int = 0, in_place: bool = False) -> Edited:
        """A clip of any length that begins with this frame of the original, moved to where that began."""
        sources = (first + np.arange(len(clip))).clip(max=len(self.clip) - 1)
        root = (
            clip.positions[:, ROOT]
            if in_place or self.reading.in_place
            else clip.positions[[0] * len(clip), ROOT]
        )
        added = self.reading.added[0] + (root - self.clip.positions[0, ROOT]) * (1, 1, 0)
        return Edited(clip, sources, added, in_place)

    def changed(self, clip: Clip) -> Edited:
        """A clip with the original's frames, and perhaps more after them."""
        sources = np.arange(len(clip)).clip(max=len(self.clip) - 1)
        beyond = (clip.positions[:, ROOT] - self.clip.positions[sources, ROOT]) * (1, 1, 0)
        return Edited(clip, sources, self.reading.added[sources] + beyond * self.reading.in_place)


@dataclass
class Editing:
    """Making one reads the scene. A rig that plays nothing is refused, unless it is allowed to be `still`."""

    armature: Object
    request: Request = field(default_factory=lambda: Request(""))
    still: bool = False

    def __post_init__(self) -> None:
        require_editable(self.armature)
        if not (self.request.prompt.strip() or self.still):  # with no words to follow, only diffusion draws
            own = None if self.request.method == "official" else self.request.model
            self.request = replace(self.request, method="diffusion", model=own)
        self.prompting, self.action = Prompting(self.request), None
        self.frames = range(self.request.start, self.request.start + 1)
        try:
            self.action, self.frames = playing_actions(self.armature)[0], playing_frames(self.armature)
        except MotionAvatarError:
            if not self.still:
                raise
        self.name = self.action.name.removesuffix(" Editable") if self.action else ""
        check_file_frames(self.name, len(self.frames))
        self.target = read_target(self.armature, self.frames[0])
        self.controls, self.species = self.target.controls(), self.armature.data.get(SPECIES)
        self.clip = self.sampled(self.frames, None)
        self.facts = {name: self.action[name] for name in FACTS if self.action and name in self.action}
        data = self.armature.animation_data
        self.layered = not data or data.action != self.action or data.action_influence < 1
        self.uid = self.action and self.action.session_uid

    def sampled(self, frames: range, action: Action | None) -> Clip:
        poses = sample_poses(self.armature, frames, action, scaled=not self.action)
        clip = as_clip(self.armature, self.target.rig.matrix, self.target.skeleton, poses)
        return clip if len(clip) > 1 else clip[[0, 0]]

    def original(self) -> Action | None:
        """The action that was read, if it is still there."""
        return next((own for own in bpy.data.actions if own.session_uid == self.uid), None)

    def desk(self, progress: Progress) -> Desk:
        puppet, plan = self.target.puppet(), None
        if self.request.prompt.strip():
            plan = self.prompting.plan(progress.part(0, 0.3), puppet.body_plan, self.species)
        bench = Workbench(
            puppet, self.prompting, plan.species if plan else self.species, progress.part(0.3, 1)
        )
        return Desk(bench, read_clip(self.clip, puppet), plan)

    def work(self, edit: Callable[[Desk], Edited], suffix: str, takes: int = 1) -> Work:
        if not 1 <= takes <= MOST_TAKES:
            raise MotionAvatarError(f"The number of takes has to be from 1 to {MOST_TAKES}, not {takes}.")

        def compute(progress: Progress) -> Callable[[], Outcome]:
            desk, made = self.desk(progress), []
            for take in range(takes):
                desk.bench.seed = self.request.seed + take
                desk.bench.progress = progress.part(0.3 + 0.7 * take / takes, 0.3 + 0.7 * (take + 1) / takes)
                made.append(self._finished(desk, edit(desk)))
            return lambda: self._write(made, suffix, desk.plan)

        return compute

    def _finished(self, desk: Desk, edited: Edited) -> tuple[Clip, Edited, dict[str, Any]]:
        loop = closes(edited.clip)
        facts: dict[str, Any] = self.facts | {"loop": loop}
        if desk.bench.drew:
            facts |= self.prompting.facts(desk.bench.seed) | (
                {} if desk.plan else {"prompt": facts.get("prompt", "")}
            )
        if np.ptp(edited.added[:, :2], axis=0).any():
            facts["speed"] = speed_of(edited.clip)
        clip = desk.reading.on_rig(edited.clip.moved(-edited.added), edited.sources, loop and edited.closing)
        return replace(clip, contacts=None), edited, facts

    def _same(self, clip: Clip) -> set[str]:
        """The bones whose keys still hold: they move from their parents as they did, and are all that did."""
        if len(clip) != len(self.clip) or not self.controls.direct or self.layered:
            return set()

        def from_parents(own: Clip) -> Floats:
            moves = world_moves(own)
            return np.linalg.inv(moves[:, list(own.skeleton.parents)]) @ moves[:, :-1]

        same = np.isclose(from_parents(clip), from_parents(self.clip), atol=1e-6).all((0, 2, 3))
        return {name for name, unchanged in zip(clip.skeleton.names, same, strict=True) if unchanged}

    def _write(
        self, made: list[tuple[Clip, Edited, dict[str, Any]]], suffix: str, plan: Plan | None
    ) -> Outcome:
        armature, start = self.target.armature(), self.frames[0]
        actions: list[Action] = []
        old = self.original()
        aligned = old and tuple(map(round, old.frame_range)) == (start, self.frames[-1])
        for number, (clip, edited, facts) in reversed(list(enumerate(made, 1))):
            if actions:  # a take is not a step in the NLA
                armature.animation_data.action = None
            ending = f" {suffix}" + f" {number}" * (len(made) > 1)
            name = self.name.encode()[: LONGEST_NAME - len(ending)].decode(errors="ignore") + ending
            action = write_action(
                armature, self.target.rig.matrix, clip, self.controls, name.strip(), start, facts
            )
            if old and aligned:
                carry_curves(armature, old, action, start + edited.sources, self._same(clip), not edited.anew)
            actions.insert(0, action)
        if len(actions) > 1:
            offer(actions)
        bpy.context.scene.frame_set(bpy.context.scene.frame_current)
        return Outcome(armature, plan, actions[0])
