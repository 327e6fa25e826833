"""Drawing parts of a clip again. Clips are on the performer's skeleton, with contacts, at any rate."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Bools, Floats, ramp, spans
from ..core.clip import Clip, turn_between
from ..core.plan import Step
from .editing import mixed, rate_columns, resampled, roughness, size
from .flow.sampler import Flowing
from .inpainting import Canvas, drawn_freely, met, painted, rerouted
from .layers import overlaid
from .layout import FPS
from .performer import Performer
from .staging import IDLE, chains_of
from .steering import STEP, TURN

TAKES, LONG = 4, 400  # of which the best is kept. Beyond so many frames there is only one
FILLING = Flowing(guidance=2, temperature=0.4)
JOIN = 9  # frames between a guide and what it is set in
FITTING = 1.5  # a guide is played this much faster or slower to fit
DETOUR = 0.25  # legs a second that may be added to a guide's travel without its legs being drawn again
ADAPTING = Flowing(guidance=3, strength=0.85)
WAYPOINTS = 16  # frames between them
CONTEXT, CHUNK = 32, 120  # frames that lead into a continuation, and that are drawn at a time
UNDER_WAY = 0.35  # legs a second
MILDEST, WILDEST = 0.3, 0.93  # the noise levels of a variation


class Redrawing:
    def __init__(self, performer: Performer, seed: int, alive: Callable[[], None]) -> None:
        """`alive` is called before each draw."""
        self.performer, self.layout, self.alive = performer, performer.rulebook.layout, alive
        self.random = np.random.default_rng(seed % 2**63)

    def filled(self, clip: Clip, known: Bools, step: Step | None = None) -> Clip:
        """The likeliest motion for the frames that are not known.

        A heading is smoothed over time, so that of a known frame is right only once its neighbours are drawn.
        """
        first = self._clip(self._best(self._canvas(clip, known), None, FILLING, 1), clip, known)
        return self._clip(self._best(self._canvas(first, known), step, FILLING), clip, known)

    def retaken(self, clip: Clip, known: Bools, step: Step | None, chains: Sequence[str] | None) -> Clip:
        """Another motion for the frames that are not known, or for only these chains in them."""
        canvas = self._canvas(clip, known)
        if chains is not None:
            others = [own for name, own in self.layout.chains.items() if name not in chains]
            tracked = canvas.waypoints | ("Hips" not in chains)
            canvas = replace(canvas, columns=np.any(others, 0) if others else None, waypoints=tracked)
        return self._clip(self._best(canvas, step, Flowing()), clip, known)

    def guided(
        self,
        clip: Clip,
        known: Bools,
        guide: Clip,
        step: Step | None = None,
        chains: Sequence[str] | None = None,
    ) -> Clip:
        """With the guide's motion in the one gap, as far as that allows it to arrive where it has to."""
        if chains is not None and "Hips" not in chains:
            return self._layered(clip, known, guide, chains)
        canvas = self._canvas(clip, known)
        [gap], features = spans(~canvas.frames), canvas.features.copy()
        join = min(JOIN, (gap.stop - gap.start) // 4)
        start, stop = gap.start + join * (gap.start > 0), gap.stop - join * (gap.stop < len(features))
        own = self._features(guide)
        own = resampled(self.layout, own, _fitting(len(own), stop - start))
        frames = canvas.frames.copy()
        frames[start : start + len(own)], features[start : start + len(own)] = True, own
        for blank in spans(~frames):
            ends = features[[max(blank.start - 1, 0), min(blank.stop, len(frames) - 1)]]
            ends[1] = ends[int(blank.stop < len(frames))]
            features[blank] = mixed(ends[:1], ends[1:], np.linspace(0, 1, blank.stop - blank.start))
        routed = rerouted(self.layout, features, canvas.features, canvas.waypoints)
        if np.linalg.norm((routed - features)[gap, STEP], axis=1).mean() * FPS < DETOUR:
            return self._clip(self._best(Canvas(routed, frames, frames), None, FILLING), clip, known)
        if step and (own_chains := chains_of(step, self.performer.rulebook.body_plan)):
            return self._layered(clip, known, guide, own_chains)
        features[:, : STEP.stop] = canvas.features[:, : STEP.stop]
        canvas = Canvas(features, canvas.frames, canvas.frames | _spaced(len(frames)))
        return self._clip(self._best(canvas, step, ADAPTING), clip, known)

    def continued(self, clip: Clip, known: Bools) -> Clip:
        """On from the known frames at its start. What is under way keeps its pace and its course."""
        canvas = self._canvas(clip, known)
        features, done = canvas.features.copy(), int(canvas.frames.sum())
        recent = features[max(done - FPS, 0) : max(done - 1, 1)]
        pace, speed = recent.mean(0), np.linalg.norm(recent[:, STEP], axis=1)
        under_way = speed[-len(speed) // 3 :].mean() > 0.7 * speed.mean() and speed.mean() * FPS > UNDER_WAY
        features[done - 1 :, : STEP.stop] = pace[: STEP.stop]
        features[done - 1 :, TURN] *= abs(pace[TURN]) * FPS > 0.25  # less than that is sway
        while done < len(features):
            own = features[max(done - CONTEXT, 0) : done + CHUNK]
            frames = np.arange(len(own)) < min(done, CONTEXT)
            own[:] = self._best(Canvas(own, frames, frames | (under_way & _spaced(len(own)))), None, FILLING)
            done += CHUNK
        return self._clip(features, clip, known)

    def varied(self, clip: Clip, known: Bools, strength: float) -> Clip:
        """The model's change is added to the clip, so a mild one keeps what the model cannot draw."""
        canvas = self._canvas(clip, known)
        canvas = replace(canvas, waypoints=canvas.frames | _spaced(len(canvas.frames)))
        self.alive()
        hows = Flowing(strength=MILDEST + (WILDEST - MILDEST) * strength**0.5), Flowing(strength=0)
        drawn, copy = (painted(self.performer, canvas, [""], self.random, how)[0] for how in hows)
        own = (canvas.features - copy) * (1 - strength) + drawn
        own = mixed(canvas.features, own, np.full(len(own), ramp(np.array(strength), -0.1, 0.2)))
        return self._clip(met(self.layout, own, canvas), clip, known)

    def paces(self, steps: Sequence[Step]) -> Floats:
        """How fast each goes, in the skeleton's units a second."""
        takes = self._free([step.text for step in steps], 2 * FPS)
        ends = [self.performer.decode(take).path("Hips")[[0, -1], :2] for take in takes]
        return np.linalg.norm(np.diff(ends, axis=1)[:, 0], axis=1) * self.performer.fps / (2 * FPS - 1)

    def idle(self) -> Clip:
        """A second of the pose that it stands in, which is the same whatever the seed."""
        pose = self._free([IDLE.text], 2 * FPS)[0].mean(0) * ~rate_columns(self.layout)
        return self.performer.pose(np.tile((pose + self.layout.mirrored(pose)) / 2, (FPS, 1)))

    def _free(self, words: list[str], frames: int) -> Floats:
        """The most likely motion for each of the words."""
        return drawn_freely(self.performer, words, frames, self.random, Flowing(temperature=0))

    def _layered(self, clip: Clip, known: Bools, guide: Clip, chains: Sequence[str]) -> Clip:
        [gap] = spans(~known)
        layer = guide.resample(clip.fps)
        layer = layer.at(_fitting(len(layer), gap.stop - gap.start))
        frames, fade = np.arange(len(layer)), min(JOIN * clip.fps / FPS, len(layer) / 3)
        rising = ramp(frames / fade + (gap.start == 0))
        return overlaid(
            clip,
            layer,
            gap.start,
            chains,
            rising * ramp(frames[::-1] / fade + (gap.start + len(layer) == len(clip))),
        )

    def _best(self, canvas: Canvas, step: Step | None, how: Flowing, takes: int = TAKES) -> Floats:
        """The take that needs least mending, is smooth, and does the step or else is the least odd."""
        self.alive()
        words = [step.text if step else ""] * (takes if len(canvas.features) < LONG else 1)
        drawn = painted(self.performer, canvas, words, self.random, how)
        mended, open_ = np.stack([met(self.layout, take, canvas) for take in drawn]), ~canvas.frames
        if len(words) == 1 or not open_.any() or len(open_) < 6:
            return mended[0]
        costs = size(self.layout, mended - drawn)[:, open_].mean(1) + 0.3 * roughness(self.layout, mended)
        if step and open_.sum() > 8:
            costs += self.performer.rulebook.misses(step, mended[:, open_])[0]
        else:
            costs += size(self.layout, mended - mended.mean(0))[:, open_].mean(1)
        return mended[costs.argmin()]

    def _features(self, clip: Clip) -> Floats:
        return self.performer.encode(clip.resample(self.performer.fps))

    def _canvas(self, clip: Clip, known: Bools) -> Canvas:
        features = self._features(clip)
        ratio = (len(features) - 1) / (len(clip) - 1)
        frames = known[np.rint(np.arange(len(features)) / ratio).astype(int)]
        frames[np.rint(np.flatnonzero(known) * ratio).astype(int)] = True
        return Canvas(features, frames, frames)

    def _clip(self, features: Floats, like: Clip, known: Bools) -> Clip:
        """With the frames of `like`, and in its place in the first of them that is known."""
        clip = replace(self.performer.decode(features).stretched(len(like)), fps=like.fps)
        frame = int(known.argmax())
        clip = clip.moved(np.zeros(3), turn_between(clip.turn("Hips")[frame], like.turn("Hips")[frame]))
        return clip.moved((like.path("Hips") - clip.path("Hips"))[frame] * (1, 1, 0))


def _spaced(frames: int) -> Bools:
    return np.isin(np.arange(frames), np.linspace(0, frames - 1, frames // WAYPOINTS + 2).round())


def _fitting(frames: int, room: int) -> Floats:
    """The times at which to play a guide: it fills the room if it nearly does, and is cut if it overflows."""
    rate = (frames - 1) / max(room - 1, 1)
    return (
        np.linspace(0, frames - 1, room)
        if 1 / FITTING < rate < FITTING
        else np.arange(min(frames, room) * 1.0)
    )
