"""Drawing motion from the model: the best of several takes of a step, more of the same, and joins.

Everything comes and goes as features, so a take can be mirrored or cut and still be joined by the model.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..core.arrays import Floats, ramp
from ..core.plan import Step
from ..runtime.device import device
from .editing import MARGIN, looped, mixed, rewound, seam, size, softened, spliced, varied
from .momask.length import MOST_TOKENS
from .momask.quantiser import FRAMES_PER_TOKEN
from .momask.sampler import seeded_noise
from .momask.small import BASE, DETAIL, DRAWN_LEVELS
from .performer import Performer
from .rules import side_of
from .staging import TRAVELS, says
from .steering import STEP, TURN

TAKES, FINISHED = 8, 3  # all get the base level, and the best get the residual levels
LONG_TAKE = 25  # tokens, beyond which one fewer is finished
FURTHER_TAKES = 3  # for a continuation, of which one is finished
SUBTLE = ("wave", "punch", "clap")  # the base level barely shows them, so twice as many are finished
SAMEY, SWINGS, HASTES = (
    ("wave",),
    (0.9, 1.6),
    (0.8, 1.2),
)  # learnt from so few captures that seeds barely differ
PLAIN_TAKES = 2  # use the rule's own wording, in case the model does not know the prompt's
ROUNDS, GOOD_ENOUGH = 2, 0.8  # more takes are drawn while the best misses by more
PLAIN_COST, REWINDING_COST = 0.4, 0.7  # in the units of a rule's miss
JOIN_COST = 0.15  # for each unit of difference between the poses that a join has to bridge
PACE_COST, PACE_SLACK = 2.0, 0.1  # for the logarithm of a change in speed
ROUGHNESS_COST = 0.3
HOLDING_COST = 3.0  # for each unit by which a held pose changes
CONTEXT = 4  # known tokens that lead into a continuation, and lie on each side of a join
GAIT_CHUNK = 1.6  # a gait is continued by more than a take's length at a time
SLACK = 14  # frames by which an action may miss its length, for the playing rate to make up
SHORTEST_TAKE, LONGEST_TAKE = 8, MOST_TOKENS - CONTEXT
NEAR, FAR = 0.3, 1.2  # poses that are nearer are spliced, and those further apart get a longer join
GAPS = (2, 2, 3, 3, 3, 4)  # tokens
FINISHING = (replace(BASE, iterations=0), DETAIL, DETAIL)
JOINING = (replace(BASE, guidance=1, iterations=6), *[replace(DETAIL, guidance=1, iterations=3)] * 2)


@dataclass(frozen=True)
class Take:
    features: Floats
    words: str  # that it was drawn with
    cost: float


class Sampler:
    def __init__(self, performer: Performer, seed: int, alive: Callable[[], None]) -> None:
        """`alive` is called before each draw."""
        self.performer, self.model, self.book = performer, performer.model, performer.rulebook
        self.layout, self.alive = self.book.layout, alive
        self.noise = seeded_noise(seed)
        self.random = np.random.default_rng(seed % 2**63)

    @torch.no_grad()
    def natural_frames(self, step: Step) -> int:
        """From the middle of the length estimator's odds: their tails are not what anyone asks for."""
        odds = self.model.length(self.performer.text(step.text).sentence)[0].softmax(-1).cumsum(-1)
        tokens = int((odds < self.random.uniform(0.5, 0.8)).sum())
        return FRAMES_PER_TOKEN * min(max(tokens, SHORTEST_TAKE), LONGEST_TAKE)

    def take(self, step: Step, frames: int, before: Floats) -> Take:
        """A step by itself: led in by what comes `before`, the model would tend to go on with that."""

        def judge(features: Floats) -> tuple[Floats, Floats]:
            ways, costs = [features, self.layout.mirrored(features)], [*self.book.misses(step, features)]
            if step.action in TRAVELS and step.direction == "backward":
                ways.append(rewound(self.layout, features))
                costs.append(self.book.misses(step, ways[-1])[0] + REWINDING_COST)
            return np.stack(ways)[np.argmin(costs, 0), np.arange(len(features))], np.min(costs, 0)

        ids = self.model.blank(min(_tokens(frames), MOST_TOKENS))
        finished = (FINISHED - (len(ids) > LONG_TAKE)) * (2 if step.action in SUBTLE else 1)
        takes: list[Take] = []
        for plain in (PLAIN_TAKES, TAKES - PLAIN_TAKES)[:ROUNDS]:
            takes += self._draw(ids, self._wordings(step, plain), finished, judge)
            if min(take.cost for take in takes) < GOOD_ENOUGH:
                break
        costs = np.array([take.cost for take in takes])
        if len(before):
            costs += JOIN_COST * size(
                self.layout, np.stack([take.features[0] for take in takes]) - before[-1]
            )
        best = takes[costs.argmin()]
        features = best.features
        if step.action in SAMEY:
            features = varied(self.layout, features, *self.random.uniform(*np.transpose([SWINGS, HASTES])))
        return replace(best, features=features[:frames])

    def prolonged(self, step: Step, take: Take, frames: int, chunk: int, exactly: bool = False) -> Floats:
        """The take gone on with to this length, `chunk` frames at a time, or held if it ends in a pose."""
        following = self.book.continuation(step)
        words, features = take.words if following is step else following.text, take.features
        pace = _pace(features) if step.action in TRAVELS else None
        acting = following is step and not (pace or exactly)
        slack = acting * min(frames // 7, SLACK)  # an exact cut could fall in mid-kick
        chunk = round(chunk * (GAIT_CHUNK if pace else 1))
        while (left := frames - len(features)) > slack:
            wanted = left if left <= 1.3 * chunk else chunk
            further = self.following(replace(following, count=None), words, features, wanted, pace)
            if pace and further.cost > take.cost + PACE_COST * PACE_SLACK:  # it flags, or strays
                return looped(self.layout, features, frames)
            features = further.features
        return features[: frames + slack]

    def following(
        self, step: Step, words: str, before: Floats, frames: int, pace: float | None = None
    ) -> Take:
        """`before` and at least this many frames more. Its end is drawn again: clips often end slowing."""
        kept = before[:-FRAMES_PER_TOKEN] if len(before) >= 3 * FRAMES_PER_TOKEN else before
        lead = self._codes(kept[-FRAMES_PER_TOKEN * min(CONTEXT, len(kept) // FRAMES_PER_TOKEN) :])
        known = FRAMES_PER_TOKEN * len(lead)
        new = self.model.blank(min(max(_tokens(frames) + 1, CONTEXT), LONGEST_TAKE))

        holding = says(step, "^stays ") or any(rule.held == step.text for rule in self.book.rules)
        holding &= step.action not in TRAVELS

        def judge(features: Floats) -> tuple[Floats, Floats]:
            costs = self.book.misses(step, features)[0]
            if holding:
                costs += HOLDING_COST * size(self.layout, features - kept[-1]).max(1)
            if pace:
                for part in np.array_split(features[:, known:], 2, axis=1):
                    costs += PACE_COST / 2 * np.abs(np.log([_pace(take) / pace for take in part]))
            return features, costs

        many = 2 if step.action in (*SUBTLE, "stand up") else 1
        takes = self._draw(torch.cat([lead, new]), [(words, 0.0)] * FURTHER_TAKES * many, many, judge)
        best = min(takes, key=lambda take: take.cost)
        return replace(best, features=_faded(kept, best.features, known))

    def joined(self, first: Floats, second: Floats) -> Floats:
        """One after the other. Unless they all but meet, the model fills a gap between them, without text."""
        if not len(first):
            return second
        apart = float(size(self.layout, seam(first, second)))
        if apart < NEAR:
            return spliced(first, second)
        self.alive()
        before, after = (
            FRAMES_PER_TOKEN * min(CONTEXT, len(own) // FRAMES_PER_TOKEN) for own in (first, second)
        )
        ends = self._codes(first[-before:]), self._codes(second[:after])
        rows = [torch.cat([ends[0], self.model.blank(gap + (apart > FAR)), ends[1]]) for gap in GAPS]
        silence = self.performer.text("")[[0] * len(rows)]
        silence = silence.blanked(torch.ones(len(rows), dtype=torch.bool, device=device()))
        rows = self.model.fill(rows, silence, self.noise, JOINING)
        costs = [self._awkwardness(self._sketch(row[None])[0], before, after) for row in rows]
        [bridge] = self._finished([rows[int(np.argmin(costs))]], [""])
        whole = _faded(second[::-1], _faded(first, bridge, before)[::-1], after)[::-1]
        gap = slice(len(first), len(whole) - len(second))
        whole = softened(whole, gap.start, gap.stop)
        stray = whole[:, TURN].sum() - first[:, TURN].sum() - second[:, TURN].sum()
        shares = np.hanning(gap.stop - gap.start + 2 * MARGIN)
        whole[gap.start - MARGIN : gap.stop + MARGIN, TURN] -= stray * shares / shares.sum()
        return whole

    def _draw(
        self,
        ids: Tensor,
        wordings: list[tuple[str, float]],
        finished: int,
        judge: Callable[[Floats], tuple[Floats, Floats]],
    ) -> list[Take]:
        """Fillings of `ids`, one for each wording, of which the most promising are finished.

        `judge` gives takes as they would be used, and their misses.
        """
        self.alive()
        words, extra = np.array([own for own, _ in wordings]), np.array([cost for _, cost in wordings])
        rows = self.model.fill([ids] * len(words), self.performer.text(*words), self.noise, [BASE])
        kept = np.argsort(judge(self._sketch(torch.stack(rows)))[1] + extra, kind="stable")[:finished]
        self.alive()
        rows = self.model.fill(
            [rows[row] for row in kept], self.performer.text(*words[kept]), self.noise, FINISHING
        )
        features, costs = judge(self._finished(rows, words[kept].tolist()))
        roughness = self._roughness(features)
        costs += extra[kept] + ROUGHNESS_COST * (roughness / np.median(roughness) - 1.2).clip(0, 2)
        return [Take(*row) for row in zip(features, words[kept].tolist(), costs.tolist(), strict=True)]

    def _wordings(self, step: Step, plain: int) -> list[tuple[str, float]]:
        """A wording for each take, and what it costs to prefer it to the step's own."""
        rule = self.book.rule_for(step)
        known = rule.wordings or rule.fallbacks if rule else []
        if not known:
            return [(step.text, 0)] * TAKES
        cost = PLAIN_COST
        if step.text.lower() in (step.action, *known):  # then the rule's others lose nothing
            plain, cost = TAKES - PLAIN_TAKES, 0
        elif says(step, "^stays "):  # the words of the step before, which would do it again
            plain, cost = TAKES, 0
        side = side_of(step) or str(self.random.choice(["left", "right"]))
        others = [str(words).replace("left", side) for words in self.random.choice(known, plain)]
        styled = [f"{words} {step.manner}".strip() for words in others[::2]]
        return [(words, cost) for words in (*styled, *others[1::2])] + [(step.text, 0)] * (TAKES - plain)

    def _awkwardness(self, bridge: Floats, before: int, after: int) -> float:
        """A good join is smooth, direct and short, and neither turns nor hops."""
        gap = bridge[before - 1 : len(bridge) - after + 1]
        direct = mixed(gap[:1], gap[-1:], np.linspace(0, 1, len(gap)))
        air = self.book.signal("air", bridge)
        hop = air[before : len(air) - after].max() - max(air[:before].max(), air[-after:].max())
        roughness = self._roughness(bridge[None, before - MARGIN : len(bridge) - after + MARGIN])[0]
        detour = size(self.layout, gap - direct).max()
        return float(roughness + 0.4 * detour + abs(gap[:, TURN].sum()) + 10 * max(hop, 0) + 0.004 * len(gap))

    @torch.no_grad()
    def _codes(self, features: Floats) -> Tensor:
        batch = torch.tensor(features[None].copy(), dtype=torch.float32, device=device())
        latents = self.model.autoencoder.encode(batch, self.performer.body)
        return self.model.autoencoder.quantiser.encode(latents)[0, :, :DRAWN_LEVELS]

    def _sketch(self, ids: Tensor) -> Floats:
        """Features from the drawn levels alone."""
        return self.model.features(self.model.autoencoder.quantiser.decode(ids), self.performer.body)

    def _finished(self, rows: list[Tensor], words: list[str]) -> Floats:
        latents = self.model.refine(rows, self.performer.text(*words), self.noise)
        return self.model.features(torch.stack(latents), self.performer.body).astype(float)

    def _roughness(self, features: Floats) -> Floats:
        """The worst change of pace in each take."""
        return size(self.layout, np.diff(features[:, ::2], 2, axis=1)).max(1)


def _tokens(frames: int) -> int:
    return max(-(-frames // FRAMES_PER_TOKEN), 3)


def _pace(features: Floats) -> float:
    return float(np.linalg.norm(features[:, STEP], axis=1).mean()) + 5e-3


def _faded(first: Floats, second: Floats, shared: int) -> Floats:
    """`second` begins with the model's own copy of the last `shared` frames of `first`."""
    weights = ramp(1 + np.arange(1.0 - shared, 1) / min(shared, 2 * MARGIN))
    return np.concatenate(
        [first[:-shared], mixed(first[-shared:], second[:shared], weights), second[shared:]]
    )
