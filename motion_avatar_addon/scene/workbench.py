"""A rig's puppet together with the model that moves it: where the motion and the retarget stages meet."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Bools
from ..core.clip import Clip, chained
from ..core.plan import TRAVELS, Step
from ..core.skeleton import Skeleton, standard_skeleton
from ..motion.animal.rules import bridged
from ..motion.staging import says
from ..retarget.grafting import grafted, interpolated, pasted
from ..retarget.looping import (
    STEP_AWAY,
    best_cut,
    closed,
    completed,
    from_idle,
    in_step,
    led_round,
    trimmed,
    unlike,
)
from ..retarget.neutral import neutral_skeleton
from ..retarget.puppet import HIPS, ROOT, Puppet
from ..retarget.reading import Standard, travels
from ..retarget.retargeter import adapted
from ..retarget.root import rerooted, with_root
from ..runtime.progress import Progress
from .prompting import Prompting, mover, suited_steps

if TYPE_CHECKING:
    from ..motion.performer import Performer
    from ..motion.redrawing import Redrawing

CONTEXT = 1.6  # seconds on either side of a change that the model is shown
MEETING = 0.5  # seconds over which new motion gives way to a pose that has to stay
UNBRIDGED = 0.14  # the largest mismatch that a loop closes without new frames
BRIDGES = (0.5, 2.0)  # seconds, the shortest and the longest
FROM_IDLE = ("attack", "get hit", "punch", "kick", "bite", "die", "idle")
GAME_MOVES = r"^(casts?|blocks?|parr|dodg|rolls?$)"
GOING = r"charg|lung|leap|pounc|run"  # such an attack ends elsewhere
NEAR_IDLE, STANDING = 0.22, 0.35  # the mismatch of another idle, and the legs by which hips may be lower
LEAVING = 0.3  # seconds
RECOVERY = 0.95  # seconds, at most, in which a move returns to its stance
CYCLE, SPARE = 1.2, 1.2  # seconds: the usual length of a gait's loop, and what is drawn beyond it to cut from


class Workbench:
    """Clips are the puppet's, with contacts. The model loads when it is first needed."""

    def __init__(self, puppet: Puppet, prompting: Prompting, species: str | None, progress: Progress) -> None:
        self.puppet, self.prompting, self.progress = puppet, prompting, progress
        self.species = mover(species, puppet.body_plan)
        self.seed = prompting.request.seed

    @cached_property
    def skeleton(self) -> Skeleton:
        return standard_skeleton() if self.puppet.body_plan == "biped" else neutral_skeleton(self.puppet)

    @cached_property
    def standard(self) -> Standard:
        return Standard.of(self.puppet, self.skeleton)

    @cached_property
    def performer(self) -> "Performer":
        return self.prompting.performer(self.species, self.skeleton, self.progress)

    @property
    def redrawing(self) -> "Redrawing":
        from ..motion.redrawing import Redrawing  # it loads torch, which the main thread must not wait for

        return Redrawing(self.performer, self.seed, lambda: self.progress(0.5, "Generating motion"))

    @property
    def drew(self) -> bool:
        return "performer" in vars(self)

    def lone_step(self, steps: tuple[Step, ...]) -> Step | None:
        """As this body can do it."""
        return suited_steps(steps, self.species)[0][0] if len(steps) == 1 else None

    def generated(self, steps: tuple[Step, ...], seconds: float | None) -> Clip:
        """On the standard skeleton."""
        from ..motion.generator import generate_motion

        if self.puppet.body_plan != "biped":
            steps = bridged(suited_steps(steps, self.species)[0], self.species)
        return generate_motion(steps, seconds, self.seed, self.progress.part(0, 0.9), self.performer)

    def adapted(self, motion: Clip, fps: float, anchored: bool = False) -> Clip:
        self.progress(0.9, "Planting the feet")
        source = self.standard.whole
        return adapted(source.read(motion).resample(fps), source, self.puppet, anchored)

    def performed(self, steps: tuple[Step, ...], seconds: float | None, fps: float, loop: bool) -> Clip:
        """A game's clips fit together: gaits start on one foot, and a fight's moves in the idle pose."""
        lone = steps[0].action if len(steps) == 1 else ""
        seconds = seconds or (steps[0].seconds if lone else None)
        frames = round(seconds * fps) + 1 if seconds else None
        gait = loop and lone in TRAVELS and not steps[0].count
        drawn = max(seconds + SPARE, 3) if gait and seconds else seconds
        clip = self.adapted(self.generated(steps, drawn), fps)
        if (lone in FROM_IDLE or (lone and says(steps[0], GAME_MOVES))) and not steps[0].during:
            clip = self._from_idle(clip, steps[0], brisk=not seconds)
        if loop:
            clip = self.looped(clip, frames or (round(CYCLE * fps) if gait else None))[0]
        clip = clip.stretched(frames or len(clip))
        return in_step(clip, self.puppet) if gait else clip

    def looped(self, clip: Clip, frames: int | None = None) -> tuple[Clip, int]:
        """A closed clip, if possible of about so many frames, and which old frame it starts on."""
        clip = completed(clip, self.puppet)
        cut = best_cut(clip, self.puppet, frames)
        clip = clip[cut.first : cut.last + 1]
        if cut.mismatch > UNBRIDGED:
            gap, count = round(np.clip(3.5 * cut.mismatch, *BRIDGES) * clip.fps), len(clip)
            around = led_round(clip, self.puppet, gap, round(CONTEXT * clip.fps))
            fixed = ~np.isin(np.arange(len(around)), count + np.arange(gap))
            clip = self.redrawn(interpolated(around, fixed), fixed, self.redrawing.filled)[: count + gap + 1]
        return closed(clip, self.puppet), cut.first

    def closed_again(self, clip: Clip) -> Clip:
        """A clip whose ends agree, with its seam smoothed."""
        return with_root(closed(clip, self.puppet), clip.rotations[:, ROOT], clip.positions[:, ROOT])

    def redrawn(
        self, clip: Clip, fixed: Bools, draw: Callable[[Clip, Bools], Clip], kept: Collection[int] = ()
    ) -> Clip:
        """As `draw` makes it on the standard skeleton, but for the fixed frames and the kept bones."""
        margin, [open_] = round(CONTEXT * clip.fps), np.nonzero(~fixed)
        window = slice(max(open_[0] - margin, 0), open_[-1] + margin + 1)
        old, fixed = clip[window], fixed[window]
        new = self.adapted(draw(self.standard.clip(old), fixed), clip.fps, anchored=True)
        unknown = [
            own
            for name, chain in self.puppet.chains.items()
            if not self.skeleton.chain(name)
            for own in chain.bones
        ]
        new = grafted(new, old, fixed, self.puppet, MEETING, {*kept, *unknown})
        if HIPS not in kept and not (fixed[0] and fixed[-1]):  # it no longer goes where the old root went
            frame = int(np.flatnonzero(fixed)[-1] if fixed[0] else fixed.argmax())
            free = slice(frame, None) if fixed[0] else slice(frame or None)
            new = pasted(new, free, rerooted(new, self.puppet, old[frame:], frame)[free])
        return pasted(clip, window, new)

    def _from_idle(self, clip: Clip, step: Step, brisk: bool) -> Clip:
        action = step.action
        lunge = brisk and action == "attack" and not (step.count or step.direction or says(step, GOING))
        idle = self.adapted(self.redrawing.idle(), clip.fps)
        lower = abs(idle.positions[0, HIPS, 2] - clip.positions[0, HIPS, 2]) / self.puppet.leg_length
        if lower > STANDING or (action == "idle" and unlike(clip, idle, self.puppet) > NEAR_IDLE):
            return clip
        if action == "idle":
            return from_idle(clip, idle, self.puppet, True, np.inf)
        clip = trimmed(clip, self.puppet) if brisk and action != "die" else clip
        hold = round(0.4 * LEAVING * clip.fps)
        held = clip[np.arange(-hold, len(clip) + 2 * hold).clip(0, len(clip) - 1)]
        clip = from_idle(held, idle, self.puppet, action != "die", LEAVING)
        if not (lunge and travels(clip, self.puppet, STEP_AWAY)):
            return clip
        # A lunge steps back where it would have stepped up.
        recovery = min(RECOVERY, 0.45 * clip.seconds)
        start, gap = len(clip) - round(recovery * clip.fps), round((recovery + LEAVING) * clip.fps)
        back = chained(clip[:start], clip[[0] * (gap + 3 * hold)])
        fixed = ~np.isin(np.arange(len(back)), start + np.arange(gap))
        return self.redrawn(interpolated(back, fixed), fixed, self.redrawing.filled)[: start + gap + 1]
