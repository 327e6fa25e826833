"""Drawing motion from the model: the best of several takes of a step, more of the same, and joins.

Everything comes and goes as features, so a take can be mirrored or cut and still be joined by the model.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core.arrays import Floats, Ints, ramp
from ..core.plan import TRAVELS, Step
from .drawing import DRAWINGS
from .editing import MARGIN, looped, mixed, rewound, roughness, seam, size, softened, spliced, varied
from .momask.length import MOST_TOKENS
from .momask.quantiser import FRAMES_PER_TOKEN
from .performer import Performer
from .rules import side_of
from .staging import says
from .steering import STEP, TURN

TAKES, FINISHED = 8, 3  # MoMask finishes only the best of its drafts
LONG_TAKE = 25  # tokens, beyond which fewer are drawn and finished
OF_LONG_TAKES = (0, 3, 6, 7)  # the wordings that are kept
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


@dataclass(frozen=True)
class Take:
    features: Floats
    words: str  # that it was drawn with
    cost: float


class Sampler:
    def __init__(self, performer: Performer, seed: int, alive: Callable[[], None]) -> None:
        """`alive` is called before each draw."""
        self.performer, self.book = performer, performer.rulebook
        self.layout, self.alive = self.book.layout, alive
        self.drawing = DRAWINGS[performer.method](performer, seed, alive)
        self.random = np.random.default_rng(seed % 2**63)

    def natural_frames(self, step: Step) -> int:
        """From the middle of the length estimator's odds: their tails are not what anyone asks for."""
        tokens = self.drawing.tokens(step.text, self.random.uniform(0.5, 0.8))
        return FRAMES_PER_TOKEN * min(max(tokens, SHORTEST_TAKE), LONGEST_TAKE)

    def take(self, step: Step, frames: int, before: Floats) -> Take:
        """A step by itself: led in by what comes `before`, the model would tend to go on with that."""

        def judge(features: Floats) -> tuple[Floats, Floats]:
            ways, costs = [features, self.layout.mirrored(features)], [*self.book.misses(step, features)]
            if step.action in TRAVELS and step.direction == "backward":
                ways.append(rewound(self.layout, features))
                costs.append(self.book.misses(step, ways[-1])[0] + REWINDING_COST)
            return np.stack(ways)[np.argmin(costs, 0), np.arange(len(features))], np.min(costs, 0)

        tokens = min(_tokens(frames), MOST_TOKENS)
        finished = (FINISHED - (tokens > LONG_TAKE)) * (2 if step.action in SUBTLE else 1)
        takes: list[Take] = []
        for plain in (PLAIN_TAKES, TAKES - PLAIN_TAKES)[:ROUNDS]:
            wordings = self._wordings(step, plain)
            fewer = [wordings[row] for row in OF_LONG_TAKES] if tokens > LONG_TAKE else wordings
            takes += self._draw(before[:0], tokens, fewer, finished, judge)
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
        known = FRAMES_PER_TOKEN * min(CONTEXT, len(kept) // FRAMES_PER_TOKEN)
        tokens = min(max(_tokens(frames) + 1, CONTEXT), LONGEST_TAKE)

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
        takes = self._draw(kept[-known:], tokens, [(words, 0.0)] * FURTHER_TAKES * many, many, judge)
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
        gaps = [gap + (apart > FAR) for gap in GAPS]
        cost = partial(self._awkwardness, before=before, after=after)
        bridge = self.drawing.bridge(first[-before:], second[:after], gaps, cost)
        whole = _faded(second[::-1], _faded(first, bridge, before)[::-1], after)[::-1]
        gap = slice(len(first), len(whole) - len(second))
        whole = softened(whole, gap.start, gap.stop)
        stray = whole[:, TURN].sum() - first[:, TURN].sum() - second[:, TURN].sum()
        shares = np.hanning(gap.stop - gap.start + 2 * MARGIN)
        whole[gap.start - MARGIN : gap.stop + MARGIN, TURN] -= stray * shares / shares.sum()
        return whole

    def _draw(
        self,
        lead: Floats,
        tokens: int,
        wordings: list[tuple[str, float]],
        finished: int,
        judge: Callable[[Floats], tuple[Floats, Floats]],
    ) -> list[Take]:
        """`lead` and `tokens` more, once for each wording, of which at least the most promising are finished.

        `judge` gives takes as they would be used, and their misses.
        """
        self.alive()
        words, extra = np.array([own for own, _ in wordings]), np.array([cost for _, cost in wordings])

        def shortlist(drafts: Floats, own: Ints) -> Ints:
            self.alive()
            return np.argsort(judge(drafts)[1] + extra[own], kind="stable")[:finished]

        drawn, kept = self.drawing.takes(words.tolist(), lead, tokens, shortlist)
        features, costs = judge(drawn)
        rough = roughness(self.layout, features)
        costs += extra[kept] + ROUGHNESS_COST * (rough / np.median(rough) - 1.2).clip(0, 2)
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
        rough = roughness(self.layout, bridge[None, before - MARGIN : len(bridge) - after + MARGIN])[0]
        detour = size(self.layout, gap - direct).max()
        return float(rough + 0.4 * detour + abs(gap[:, TURN].sum()) + 10 * max(hop, 0) + 0.004 * len(gap))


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
