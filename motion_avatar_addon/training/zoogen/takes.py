"""One action on one body, from an artist's clip or from the synthesiser."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats, ramp
from ...core.clip import Clip
from ...core.plan import TRAVELS
from ...core.skeleton import Skeleton
from ...motion.animal.features import ANIMAL
from ...motion.layout import FPS
from .captions import is_plain
from .labels import Deed
from .multiply import COLUMNS, SCALES, entered, played, steered, streamlined, swelled
from .patches import recombine
from .sources import Source
from .synth.synthesiser import synthesise, variants_of

FEWEST_FRAMES, MOST_FRAMES = 40, 160
TEMPOS = {"slow": (0.62, 0.74), "": (0.92, 1.08), "fast": (1.25, 1.38)}
TURN_RATES = (0.4, 1.0)  # radians a second along a curve
BANK = {"fly": 0.55, "glide": 0.6, "swim": 0.15, "run": 0.15, "trot": 0.07}  # seconds
RECOMBINED, RECOMBINED_GAITS = 0.6, 0.2  # of the takes from a clip that repeats or is long
SYNTHESISER = "synthesiser"


@dataclass(frozen=True)
class Order:
    action: str
    pace: str
    curve: int  # 1 to the left, -1 to the right
    frames: int  # if the action has no length of its own
    plain: bool  # it is one of two, and its bare name must describe it
    after: str = ""  # the action before it


@dataclass(frozen=True, eq=False)
class Take:
    features: Floats
    deed: Deed
    source: str
    methods: tuple[str, ...] = ()
    steady: bool = False
    clip: Clip | None = None  # where its feet are planted already


def synthesised(order: Order, species: str, skeleton: Skeleton, random: np.random.Generator) -> Take:
    moves = variants_of(species, order.action)
    manners = [move.name.partition(":")[2].strip() for move in moves]
    odds = np.array([move.share for move in moves], float)
    if order.plain:
        odds[1:] *= [is_plain(Deed(order.action, manner)) for manner in manners[1:]]
    choice = random.choice(len(moves), p=odds / odds.sum())
    move, seconds = moves[choice], order.frames / FPS
    if not is_plain(Deed(order.action, manners[choice])):
        order = replace(order, pace="", curve=0)
    turn = order.curve * random.uniform(*TURN_RATES) * seconds * move.steers
    if order.action == "turn":
        turn = random.choice([-1, 1]) * np.pi * random.choice([0.5, 0.5, 1]) * random.uniform(0.88, 1.08)
    tempo = random.uniform(*TEMPOS[order.pace])
    clip = synthesise(
        skeleton, species, order.action, random, tempo, turn, seconds if move.cyclic else None, move.name
    )
    deed = Deed(order.action, manners[choice], pace=order.pace, words=move.words)
    features = ANIMAL.encode(clip)
    if FEWEST_FRAMES <= len(clip) <= MOST_FRAMES:
        return Take(features, deed, SYNTHESISER, steady=move.cyclic, clip=clip)
    frames = min(max(len(clip), FEWEST_FRAMES), MOST_FRAMES)
    return Take(played(features, False, frames, max(len(clip) / frames, 1)), deed, SYNTHESISER)


def multiplied(
    order: Order, source: Source, skeleton: Skeleton, samples: list[Floats], random: np.random.Generator
) -> Take:
    """`samples` are SinMDM's of this clip. Without any, the patch method varies it."""
    if not is_plain(source.deed) and source.deed.manner != "stay":
        order = replace(order, pace="", curve=0)
    deed, features, cyclic = replace(source.deed, pace=order.pace), source.features, source.cyclic
    tempo, methods = random.uniform(*TEMPOS[order.pace]), ["speed"]
    varied = can_vary(source) and random.random() < (
        RECOMBINED_GAITS if deed.action in TRAVELS else RECOMBINED
    )
    if varied and samples:
        features, cyclic = samples[random.integers(len(samples))], False
        methods.append("SinMDM")
    if deed.action in TRAVELS:  # a faster animal also takes longer strides
        size = tempo**0.3 * random.uniform(0.94, 1.06)
        features, tempo = swelled(features, size), tempo**0.7

    length = (len(features) - 1) / tempo
    if deed.steady and (cyclic or length >= FEWEST_FRAMES):
        frames = order.frames if cyclic else min(order.frames, int(length))
        start = random.uniform(0, length if cyclic else length - frames) * tempo
        features = played(features, cyclic, frames, tempo, start)
    else:
        tempo *= max(length / (MOST_FRAMES - 12), 1)
        lead = 0 if deed.manner == "running" else random.integers(1, 5)
        frames = round((len(features) - 1) / tempo) + lead + random.integers(2, 8)
        frames = max(frames, FEWEST_FRAMES * 2 // 3 if order.plain else FEWEST_FRAMES)
        features = played(features, cyclic and deed.manner == "running", frames, tempo, -lead * tempo)
    if varied and not samples:
        frames = min(round(len(features) * random.uniform(0.9, 1.15)), MOST_FRAMES)
        features = recombine(features / SCALES, max(frames, FEWEST_FRAMES), random) * SCALES
        methods.append("patches")

    if deed.manner == "stay" and (order.pace or random.random() < 0.6):
        features = entered(features, round(random.uniform(16, 22) / tempo))[:MOST_FRAMES]
        deed = replace(deed, manner="")
    elif deed.action == "roar" and features[0, COLUMNS["height"]] < -0.2:  # a howl from a sit
        features = entered(features, round(14 / tempo))[:MOST_FRAMES]
    if deed.action in ("fly", "glide", "swim") and is_plain(deed) and skeleton.legs:
        features = streamlined(features, source.skeleton, skeleton)
    if order.curve:
        onset = ramp(np.arange(len(features)) / 12 + random.uniform(-0.5, 2))
        rates = order.curve * random.uniform(*TURN_RATES) * onset
        features = steered(features, rates, BANK.get(deed.action, 0.03))
        methods.append("turning")
    features[:, COLUMNS["contacts"]] = features[:, COLUMNS["contacts"]].clip(0, 1)
    return Take(features, deed, source.name, tuple(methods), deed.steady)


def can_vary(source: Source) -> bool:
    """Single-clip synthesis reorders what repeats. A short gesture has nothing to reorder."""
    return source.cyclic and (source.deed.steady or len(source.features) > 2 * FPS)
