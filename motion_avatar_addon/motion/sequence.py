"""A motion that grows step by step, with each step made to follow its count, direction and angle."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Floats, ramp
from ..core.clip import Clip
from ..core.plan import GAITS, TRAVELS, Step
from .editing import MARGIN, mixed, rate_columns, recounted, resampled, size
from .footsteps import Stride, paced
from .layers import overlaid
from .layout import FPS
from .performer import Performer
from .staging import IDLE, STRIKES, TURNS, chains_of, circles, says
from .steering import STEP, TURN, homed, steered, way_home, wrapped
from .takes import Sampler, Take
from .timing import is_rigid, playing_rate, playing_times

JOIN = 12  # the frames that a join usually adds
FEWEST = 11  # frames in a take
STRIDES = 4 * FPS  # frames of a gait in which to find a clean stride
FOOTSTEP, REPETITION, LONGEST_REPETITION = 11, 40, 60  # frames
CIRCLE = 6.0  # seconds
LOW = 0.15  # hips this far below their standing height belong to a crouch or a crawl
HOME = 0.3  # nearer to the start than this, there is nowhere to go back to
SHARPEST_BEND = np.radians(50)  # before a sharper one it stops and turns
FITTING = (0.8, 1.3, 1.7)  # the rates that fit a step to its time: the least, the most, and the most if rigid
LAYER_FADE = 9  # frames


@dataclass(frozen=True)
class Layer:
    start: int
    features: Floats
    chains: list[str]


class Sequence:
    def __init__(self, performer: Performer, seed: int, alive: Callable[[], None]) -> None:
        self.performer, self.book, self.layout = performer, performer.rulebook, performer.rulebook.layout
        self.sampler = Sampler(performer, seed, alive)
        self.fps = performer.fps
        self.features, self.rates = np.zeros((0, self.layout.width)), np.zeros(0)
        self.layers: list[Layer] = []
        self.last = IDLE
        self._natural: dict[str, int] = {}
        self._rest: Floats | None = None

    @property
    def seconds(self) -> float:
        return float((1 / self.rates).sum()) / self.fps

    def natural_seconds(self, step: Step) -> float:
        rule = self.book.rule_for(step)
        least = max(rule.lasts if rule and not says(step, "^stays ") else 0, CIRCLE * circles(step))
        frames = max(self._own_frames(step), least * self.fps)
        if step.count:
            frames = (FOOTSTEP if step.action in GAITS else REPETITION) * step.count + FPS
        layer = self.natural_seconds(step.during) if step.during and not is_rigid(step) else 0
        return max(frames / self.fps / self._rate(step), layer)

    def add(self, step: Step, seconds: float, exactly: bool) -> None:
        """`seconds` is how long it should take, `exactly` or else as a guide."""
        begun, start, rate = self.seconds, len(self.features), self._rate(step)
        frames = max(round(seconds * self.fps * rate) - JOIN * (exactly and start > 0), FEWEST)
        stays = start > 0 and says(step, "^stays ") and step.action == self.last.action
        homing = step.direction == "start" and way_home(self.layout, self.features)[0] > HOME
        if homing and step.action in TRAVELS:
            self._go_home(step, frames)
        elif step.action == "stand up" and start:  # from however it sits or lies
            own = min(self._own_frames(step), frames + JOIN)
            risen = self.sampler.following(step, step.text, self.features, own)
            self.features = self.sampler.prolonged(step, risen, start + frames + JOIN * exactly, own)
        elif stays:
            held = self.book.continuation(self.last)
            self._hold(held, start + frames + JOIN * exactly)
        else:
            self._join(self._performed(self._aimed(step), frames))
        if step.during:
            self._layer(step, step.during, start)
        rigid = is_rigid(step) or homing
        if exactly:
            needed = (len(self.features) - start) / (seconds * self.fps)
            rate = float(np.clip(needed, FITTING[0] * rate, FITTING[2 if rigid else 1] * max(rate, 1)))
        self._play_at(rate)
        self.last = self.last if stays else step
        if step.seconds:
            self.wait_until(begun + seconds)

    def wait_until(self, seconds: float) -> None:
        """Fill the time that a step had no use for."""
        frames = round((seconds - self.seconds) * self.fps)
        if frames > 2 * MARGIN:
            aloft = self.last.action in TRAVELS and self.last.action not in GAITS
            self._hold(replace(self.last, direction=None) if aloft else IDLE, len(self.features) + frames)
            self._play_at(1)

    def clip(self) -> Clip:
        times, frames = playing_times(self.rates)
        clip = self.performer.pose(resampled(self.layout, self.features, times))
        for layer in self.layers:
            own = times - layer.start
            [shown] = np.nonzero((own >= 0) & (own <= len(layer.features) - 1))
            own = own[shown]
            fade = min(LAYER_FADE, len(layer.features) / 3)
            weights = ramp(own / fade) * ramp((len(layer.features) - 1 - own) / fade)
            other = self.performer.pose(resampled(self.layout, layer.features, own))
            clip = overlaid(clip, other, shown[0], layer.chains, weights)
        return replace(clip, fps=(len(clip) - 1) / frames * self.fps)

    def _performed(self, step: Step, frames: int, alone: bool = False) -> Floats:
        """The step's own motion, in about this many frames unless it is rigid."""
        own, before = self._own_frames(step), self.features[: 0 if alone else None]
        if step.count and step.action in GAITS:
            take = self.sampler.take(step, STRIDES, before[:0])
            stride = self.book.stride(take.features)
            if stride:
                return self._steered(step, self._paced(stride, step.count))
            features = self.sampler.prolonged(step, take, FOOTSTEP * step.count, own)
        elif step.count:
            take = self.sampler.take(step, min(own, LONGEST_REPETITION), before)
            features = self._steered(step, take.features)
            pulse = self.book.pulse(step, features)
            return recounted(self.layout, features, pulse, step.count, self.sampler.joined)
        elif is_rigid(step):
            features = self.sampler.take(step, min(own, max(frames, 32), LONGEST_REPETITION), before).features
        else:
            take = self.sampler.take(step, frames if frames <= 1.3 * own else own, before)
            features = self.sampler.prolonged(step, take, frames, own)
        return self._steered(step, features)

    def _aimed(self, step: Step) -> Step:
        """A turn to the start, or to face forward again, depends on what went before."""
        if step.action not in TURNS or step.direction not in ("start", "forward") or not len(self.features):
            return step
        distance, bearing = way_home(self.layout, self.features)
        if step.direction == "forward" or distance < HOME:
            bearing = wrapped(-self.features[:, TURN].sum())
        side = "left" if bearing > 0 else "right"
        return replace(step, text=f"turns {side}", direction=side, angle=max(np.degrees(abs(bearing)), 1))

    def _go_home(self, step: Step, frames: int) -> None:
        distance, bearing = way_home(self.layout, self.features)
        on_foot = step.action in GAITS
        if on_foot and abs(bearing) > SHARPEST_BEND:
            turn = self._aimed(Step("turn", "turns", direction="start"))
            self._join(
                self._performed(replace(turn, text="turns around") if abs(bearing) > 2.4 else turn, 50)
            )
            distance = way_home(self.layout, self.features)[0]
        take = self.sampler.take(replace(step, count=1 if on_foot else None), STRIDES, self.features[:0])
        start, stride = len(self.features), self.book.stride(take.features) if on_foot else None
        if stride:
            self._join(self._paced_over(stride, distance))
        else:
            pace = np.linalg.norm(take.features[:, STEP], axis=1).mean() + 1e-3
            enough = min(round(1.2 * distance / pace) + 4 * FPS, 4 * max(frames, start))
            self._join(self._steered(step, self.sampler.prolonged(step, take, enough, STRIDES)))
        self.features = homed(self.layout, self.features, start)
        if not stride:
            left = np.linalg.norm(
                self.layout.track(self.layout.parts(self.features))[1][start + FEWEST :], axis=1
            )
            self.features = self.features[: start + FEWEST + int(left.argmin()) + 1]

    def _paced(self, stride: Stride, count: int) -> Floats:
        """From the way that it stands, if it has just come to a halt."""
        rest = self._standing(stride)
        halted = self.last.action in GAITS and bool(self.last.count)
        halted = halted and float(size(self.layout, self.features[-1] - self.features[-2])) < 0.02
        stance = self.features[-1] if halted and not stride.sideways else rest
        gap = self.book.signal("straddle" if stride.sideways else "stride", np.stack([stance, stance]))[0]
        return paced(self.layout, stride, count, stance, gap, rest, self.book.free)

    def _paced_over(self, stride: Stride, distance: float) -> Floats:
        """As many footsteps as cover the distance, each a little shorter so that they do not pass it."""
        footstep = float(np.linalg.norm(stride.features[:, STEP].sum(0))) / (1 if stride.sideways else 2)
        fewest = max(int(distance / max(footstep, 0.1)), 1)
        for count in range(fewest, fewest + 3):
            features = self._paced(stride, count)
            covered = float(np.linalg.norm(features[:, STEP].sum(0)))
            if covered > 0.97 * distance:
                break
        contacts, share = self.layout.columns["contacts"], np.clip(distance / covered, 0.5, 1.05)
        shorter = mixed(self._standing(stride)[None], features, np.full(len(features), share))
        shorter[:, contacts] = features[:, contacts]
        return shorter

    def _standing(self, stride: Stride) -> Floats:
        """The pose that footsteps start and end in. What goes along low stays low."""
        if self._rest is None:
            poses = self.sampler.take(IDLE, 2 * FEWEST, self.features[:0]).features
            self._rest = poses.mean(0)
        middle, height = stride.features.mean(0), self.layout.columns["height"].start
        return (middle if middle[height] < self._rest[height] - LOW else self._rest) * ~rate_columns(
            self.layout
        )

    def _layer(self, step: Step, other: Step, start: int) -> None:
        """Two strikes land together. Anything else lasts as long as the step, or is centred in it."""
        base = self.features[start:]
        together = other.action in STRIKES and step.action in (*STRIKES, "jump")
        frames = self._own_frames(other) if together else len(base)
        features = self._performed(other, round(frames * playing_rate(other, False)), alone=True)
        length = min(
            round(len(features) / playing_rate(other, False)), len(features) if together else len(base)
        )
        features = resampled(self.layout, features, np.linspace(0, len(features) - 1, length))
        offset = (len(base) - length) // 2
        if together:
            offset = int(self.book.pulse(step, base).argmax() - self.book.pulse(other, features).argmax())
            offset = min(max(offset, MARGIN - length), len(base) - MARGIN)
        features = features[max(-offset, 0) : len(base) - offset]
        self.layers.append(Layer(start + max(offset, 0), features, chains_of(other, self.book.body_plan)))

    def _hold(self, step: Step, frames: int) -> None:
        start = len(self.features)
        self.features = self.sampler.prolonged(
            step, Take(self.features, step.text, np.inf), frames, STRIDES, True
        )
        self.features[start:] = self._steered(step, self.features[start:])

    def _join(self, features: Floats) -> None:
        self.features = self.sampler.joined(self.features, features)

    def _steered(self, step: Step, features: Floats) -> Floats:
        return steered(step, features, self.book.signal("air", features))

    def _play_at(self, rate: float) -> None:
        self.rates = np.pad(self.rates, (0, len(self.features) - len(self.rates)), constant_values=rate)

    def _rate(self, step: Step) -> float:
        rule = self.book.rule_for(step)
        return playing_rate(step, rule is not None and "speed" in rule.given)

    def _own_frames(self, step: Step) -> int:
        if step.text not in self._natural:
            self._natural[step.text] = self.sampler.natural_frames(step)
        return self._natural[step.text]
