"""The edits of a rig's playing motion. Each gives a new action, and the old one goes to the NLA."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
from bpy.types import Action, Object

from ..core.arrays import Bools
from ..core.clip import Clip, chained
from ..core.errors import MotionAvatarError
from ..core.limits import check_file_frames
from ..retarget.brought import read_source
from ..retarget.grafting import interpolated
from ..retarget.looping import repeated
from ..retarget.parts import kept_bones, open_chains
from ..retarget.reading import read_clip
from ..retarget.retargeter import adapted, on_puppet
from ..retarget.root import closes, rerooted
from ..runtime.progress import Progress
from .animating import chosen_clips
from .characters import read_character
from .curves import keyed_frames
from .describing import better_name, described, is_nameless
from .editing import Desk, Edited, Editing
from .sampling import playing_actions
from .work import Outcome, Request, Work

Frames = tuple[int, int]  # the first and the last, in the scene
Guide: TypeAlias = Action | tuple[Path, str | None]  # or an animation file, and a clip's name in it

FEWEST_FRAMES = 3
JOIN = 0.45  # seconds that it takes to get into or out of a new step
SHORTEST_GUIDED = 1.2  # seconds. In less, a step is drawn between its neighbours and not by itself
USUAL_EXTENSION = 2.0  # seconds


def loop(armature: Object, request: Request) -> Work:
    def edit(desk: Desk) -> Edited:
        clip, first = desk.bench.looped(desk.clip)
        clip = rerooted(clip, desk.bench.puppet, desk.clip[first:])
        return replace(desk.retimed(clip, first, request.in_place), closing=True)

    return Editing(armature, request).work(edit, "Loop")


def in_place(armature: Object) -> Work:
    def edit(desk: Desk) -> Edited:
        return desk.retimed(rerooted(desk.clip, desk.bench.puppet, desk.clip), in_place=True)

    return Editing(armature).work(edit, "In Place")


def retake(
    armature: Object,
    request: Request,
    frames: Frames | None = None,
    bones: Sequence[str] | None = None,
    guide: Guide | None = None,
    takes: int = 1,
) -> Work:
    """Draw a range or some bones again: as the prompt says, as the guide moves, or as the model sees fit."""
    if guide is not None and request.prompt.strip():
        raise MotionAvatarError("A retake follows a prompt or another clip: leave one of them out.")
    editing = Editing(armature, request)
    fixed, read_guide = ~_within(editing, frames), None if guide is None else _guide(editing, guide)
    target = editing.target
    chains = None if bones is None else open_chains(bones, target.skeleton, target.mapped)
    if not (fixed.any() or bones or read_guide or request.prompt.strip()):
        raise MotionAvatarError("Give a frame range, some bones, a prompt or a guide to retake.")

    def edit(desk: Desk) -> Edited:
        bench, steps = desk.bench, desk.steps
        step = bench.lone_step(steps)
        room = (~fixed).sum() / desk.clip.fps
        joins = JOIN * (fixed[0] + 1.0 * fixed[-1]) * (chains is None or "Hips" in chains)
        if read_guide or len(steps) > 1 or (steps and room >= SHORTEST_GUIDED):
            own = read_guide(desk) if read_guide else bench.generated(steps, max(room - joins, room / 2))
            draw = partial(bench.redrawing.guided, guide=own, step=step, chains=chains)
        else:
            draw = partial(bench.redrawing.retaken, step=step, chains=chains)
        kept = () if bones is None else kept_bones(bones, bench.puppet)
        return desk.changed(bench.redrawn(desk.clip, fixed, draw, kept))

    return editing.work(edit, "Retake", takes)


def fill(armature: Object, request: Request, frames: Frames | None = None, takes: int = 1) -> Work:
    """Between the key poses, or across a range in which every frame is keyed."""
    editing = Editing(armature, request)
    within, keys = _within(editing, frames), [keyed_frames(own) for own in playing_actions(armature)]
    fixed = np.isin(editing.frames, np.concatenate(keys)) | ~within
    fixed |= np.append(True, fixed[:-1]) & np.append(fixed[1:], True)  # one frame is no gap
    if fixed.all() and frames is None:
        raise MotionAvatarError(f"{editing.name} has no frames between its keys: give the range to fill.")
    fixed = ~within if fixed.all() else fixed
    fixed[[0, -1]] = True

    def edit(desk: Desk) -> Edited:
        bench, steps = desk.bench, desk.steps
        if len(steps) > 1:
            raise MotionAvatarError("In-betweens follow one step: fill a range for each.")
        draw = partial(bench.redrawing.filled, step=bench.lone_step(steps))
        return desk.changed(bench.redrawn(interpolated(desk.clip, fixed), fixed, draw))

    return editing.work(edit, "Filled", takes)


def extend(armature: Object, request: Request, takes: int = 1) -> Work:
    """By the request's seconds or the steps' own, with its prompt or else with more of the same."""
    editing = Editing(armature, request)
    count = len(editing.frames)

    def edit(desk: Desk) -> Edited:
        bench, clip, seconds = desk.bench, desk.clip[:count], request.seconds
        guide = desk.plan and bench.generated(
            desk.plan.steps, seconds and max(seconds - JOIN, 0.75 * seconds)
        )
        more = round((seconds or (guide.seconds + JOIN if guide else USUAL_EXTENSION)) * clip.fps)
        check_file_frames(editing.name, count + more)
        if not guide and count > FEWEST_FRAMES and closes(clip):
            longer = repeated(clip, more // (count - 1) + 2)[: count + more]
            return replace(desk.changed(longer), sources=np.arange(count + more) % (count - 1))
        fixed = np.arange(count + more) < count
        draw = partial(bench.redrawing.guided, guide=guide) if guide else bench.redrawing.continued
        return desk.changed(bench.redrawn(chained(clip, clip[[-1] * more]), fixed, draw))

    return editing.work(edit, "Extended", takes)


def vary(armature: Object, request: Request, strength: float = 0.5, takes: int = 1) -> Work:
    """It keeps its first and last poses and its track, so a loop stays one."""
    if not 0 <= strength <= 1:
        raise MotionAvatarError(f"The strength has to be from 0 to 1, not {strength:g}.")
    editing = Editing(armature, replace(request, prompt=""))
    fixed = ~_within(editing, None)
    fixed[[0, -1]] = True

    def edit(desk: Desk) -> Edited:
        clip, bench = desk.clip, desk.bench
        draw = partial(bench.redrawing.varied, strength=strength)
        varied = bench.redrawn(clip, fixed, draw) if strength else clip
        return desk.changed(bench.closed_again(varied) if closes(clip) and strength else varied)

    return editing.work(edit, "Variation", takes)


def describe(armature: Object, rename: bool = False) -> Work:
    """It changes nothing, unless it is to `rename` an action whose name says nothing."""
    editing = Editing(armature)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        desk = editing.desk(progress)
        description = described(desk.bench, desk.clip)

        def write() -> Outcome:
            armature, action = editing.target.rig.handle.get(), editing.original()
            if rename and action and not action.library and is_nameless(action.name):
                action.name = better_name(action.name, description)
            return Outcome(armature, action=action, words=description.sentence)

        return write

    return compute


def _within(editing: Editing, frames: Frames | None) -> Bools:
    own = editing.frames
    first, last = frames or (own[0], own[-1])
    within = (first <= np.array(own)) & (np.array(own) <= last)
    if within.sum() < FEWEST_FRAMES:
        raise MotionAvatarError(
            f"Frames {first} to {last} hold too little of {editing.name}, which runs from {own[0]} to "
            f"{own[-1]}: give a range of {FEWEST_FRAMES} frames or more within it."
        )
    return within


def _guide(editing: Editing, guide: Guide) -> Callable[[Desk], Clip]:
    """Reads it now, and gives the function that puts it on the standard skeleton."""
    if not isinstance(guide, tuple):
        first, last = map(round, guide.frame_range)
        own = editing.sampled(range(first, last + 1), guide)
        if np.abs(own.rotations - np.eye(3)).max() < 1e-4:
            raise MotionAvatarError(f"The action {guide.name} moves none of this rig's bones.")
        return lambda desk: desk.bench.standard.clip(read_clip(own, desk.bench.puppet).clip)
    character = read_character(guide[0])
    clip = next(iter(chosen_clips(character.clips, guide[1], guide[0]).values()))

    def retargeted(desk: Desk) -> Clip:
        own, source = read_source(clip, character.mesh.vertices, character.skin)
        return desk.bench.standard.clip(adapted(on_puppet(own, source)[0], source, desk.bench.puppet))

    return retargeted
