"""The usual text-to-motion scores, for real motion, our model and nearest-caption lookup."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.linalg import qr, svdvals
from scipy.spatial.distance import cdist, pdist

from ...core.arrays import Floats, Ints
from ...motion.drawing import DRAFTING, REFINING
from ...motion.features import HUMAN
from ...motion.flow.sampler import Flowing, flow
from ...motion.model import MotionModel
from ...motion.momask.quantiser import FRAMES_PER_TOKEN
from ...motion.momask.sampler import seeded_noise
from ...motion.momask.small import padded
from ...motion.text import Text, encode_text
from .corpus import Corpus, Segment
from .evaluator import Evaluator
from .examples import MOST_FRAMES

WAYS = ("MoMask", "diffusion", "refined")  # the last is MoMask's draft, refined by diffusion
POOL = 32
POOL_DRAWS = 20
MODALITY_CAPTIONS, MODALITY_SAMPLES = 24, 8

Scores = dict[str, float]


@torch.no_grad()
def score_motion(
    corpus: Corpus, evaluator: Evaluator, model: MotionModel, split: str = "test"
) -> dict[str, Scores]:
    """One sample for each sentence of the split, at the real length, with no ranking of samples."""
    segments, sentences = _pairs(corpus, split)
    known_segments, known_sentences = _pairs(corpus, "train")
    text = encode_text(sentences)
    nearest = (text.sentence.float() @ encode_text(known_sentences).sentence.float().T).argmax(1).tolist()
    real = [_motion(corpus, segment) for segment in segments]
    lengths = np.array([len(motion) // FRAMES_PER_TOKEN for motion in real])

    def generated(way: str, text: Text, lengths: Ints) -> Floats:
        motions = generate(model, way, text, lengths, lambda _, own: HUMAN.encode(HUMAN.decode(own)))
        return embed(evaluator, motions)

    spaces = {
        "real": embed(evaluator, real),
        **{way: generated(way, text, lengths) for way in WAYS},
        "nearest caption": embed(evaluator, [_motion(corpus, known_segments[index]) for index in nearest]),
    }
    wanted = evaluator.embed_text(text[:]).cpu().numpy()
    owners = np.unique([segment.start for segment in segments], return_inverse=True)[1]
    table = {
        name: scores(r_precision(cdist(space, wanted), owners), wanted, space, spaces["real"])
        for name, space in spaces.items()
    }
    repeated = np.random.default_rng(0).choice(len(sentences), MODALITY_CAPTIONS).repeat(MODALITY_SAMPLES)
    for way in WAYS:
        takes = np.split(generated(way, text[repeated], lengths[repeated]), MODALITY_CAPTIONS)
        table[way]["multimodality"] = float(np.mean([pdist(own).mean() for own in takes]))
    return table


def r_precision(distances: Floats, owners: Ints) -> Floats:
    """[N, 3]: how often each motion's own sentence is in the top 1, 2 and 3 beside 31 of other owners."""
    random = np.random.default_rng(0)
    ranks = []
    for row, owner in enumerate(owners):
        others = distances[row, owners != owner]
        pools = random.permuted(np.tile(others, (POOL_DRAWS, 1)), axis=1)[:, : POOL - 1]
        ranks.append((pools <= distances[row, row]).sum(1))
    return (np.array(ranks)[..., None] < (1, 2, 3)).mean(1)


def frechet_distance(ours: Floats, theirs: Floats) -> float:
    """By singular values, which need no more samples than dimensions."""
    a, b = ((points - points.mean(0)) / np.sqrt(len(points) - 1) for points in (ours, theirs))
    a, b = (qr(spread.astype(float), mode="economic")[1] for spread in (a, b))
    spreads = np.square(a).sum() + np.square(b).sum() - 2 * svdvals(a @ b.T).sum()
    return float(np.square(ours.mean(0) - theirs.mean(0)).sum() + spreads)


def scores(hits: Floats, texts: Floats, motions: Floats, real: Floats) -> Scores:
    return {
        **{f"top {k}": float(share) for k, share in enumerate(hits.mean(0), 1)},
        "FID": frechet_distance(motions, real),
        "multimodal distance": float(np.linalg.norm(motions - texts, axis=1).mean()),
        "diversity": float(pdist(motions).mean()),
    }


def _pairs(corpus: Corpus, split: str) -> tuple[list[Segment], list[str]]:
    chosen = [segment for segment in corpus.segments if segment.split == split and not segment.terse]
    return [s for s in chosen for _ in s.captions], [caption for s in chosen for caption in s.captions]


def _motion(corpus: Corpus, segment: Segment) -> Floats:
    return corpus.features[segment.start : min(segment.stop, segment.start + MOST_FRAMES)]


@torch.no_grad()
def embed(evaluator: Evaluator, motions: Sequence[Floats]) -> Floats:
    batches = [evaluator.embed_motion(motions[first : first + 64]) for first in range(0, len(motions), 64)]
    return torch.cat(batches).cpu().numpy()


def generate(
    model: MotionModel, way: str, text: Text, lengths: Ints, reposed: Callable[[int, Floats], Floats]
) -> list[Floats]:
    """`reposed` poses a row's sample and measures it again, so that only real movement is scored."""
    momask, noise, random, motions = model.momask, seeded_noise(0), np.random.default_rng(0), {}
    for rows in np.array_split(np.argsort(lengths, kind="stable"), -(-len(lengths) // 32)):
        codes = [momask.blank(length) for length in lengths[rows]]
        if way == "MoMask":
            latents = momask.refine(momask.fill(codes, text[rows], noise), text[rows], noise)
        else:
            ids, valid = padded(
                momask.fill(codes, text[rows], noise, [DRAFTING]) if way == "refined" else codes
            )
            drafts, how = (
                momask.autoencoder.quantiser.decode(ids),
                REFINING if way == "refined" else Flowing(),
            )
            latents = list(flow(model.flow, drafts, text[rows], random, how, valid=valid))
        for row, own in zip(rows, latents, strict=True):
            motions[row] = reposed(row, momask.features(own[None, : lengths[row]], text[[row]].body)[0])
    return [motions[row] for row in range(len(lengths))]
