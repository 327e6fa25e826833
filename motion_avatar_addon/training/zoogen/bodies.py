"""The skeletons that clips are played on: built-in ones and artists', in varied proportions."""

import zlib
from collections.abc import Sequence

import numpy as np

from ...avatar.animal.builder import animal_skeleton
from ...core.skeleton import Skeleton, assemble_skeleton
from ...core.vocabulary import BODY_PLAN_OF
from ...retarget.mapping import map_rig
from ...retarget.neutral import neutral_skeleton
from ...retarget.puppet import make_puppet
from .labels import kin_of
from .sources import Source

BUILT_IN, MOST_BORROWED = 8, 4  # bodies of a species
STRETCH = 0.12  # the spread of the logarithm of a proportion


def bodies_of(species: str, sources: Sequence[Source], seed: int, built_in: bool) -> list[Skeleton]:
    """Half of the built-in bodies are as the add-on makes them. Artists' bodies of its kin are stretched."""
    random = np.random.default_rng([seed, zlib.crc32(species.encode())])
    rigs = {source.skeleton.heads.tobytes(): source for source in sources}.values()
    own = [source.skeleton for source in rigs if source.species == species]
    if not built_in:
        return own + [stretched(skeleton, random) for skeleton in own]
    made = [_built_in(species, int(random.integers(2**32))) for _ in range(BUILT_IN)]
    kin = own or [source.skeleton for source in rigs if kin_of(source.species) == kin_of(species)][-1:]
    varied = made[BUILT_IN // 2 :] + kin[:MOST_BORROWED]
    return made[: BUILT_IN // 2] + own[:MOST_BORROWED] + [stretched(skeleton, random) for skeleton in varied]


def _built_in(species: str, seed: int) -> Skeleton:
    """As the model meets it at run time: neutral, and with stand-ins for the chains that it lacks."""
    rig = animal_skeleton(species, seed)
    return neutral_skeleton(make_puppet(rig, mapped=map_rig(rig, body_plan=BODY_PLAN_OF[species])))


def stretched(skeleton: Skeleton, random: np.random.Generator) -> Skeleton:
    """Wider or narrower, longer or shorter, and with another length of tail and of wing."""
    width, length, tail, wing = np.exp(random.normal(0, STRETCH, 4).clip(-2 * STRETCH, 2 * STRETCH))
    chains = {name: line * (width, length, 1) for name, line in skeleton.chain_points().items()}
    for name, scale in (("Tail", (1, tail, 1)), ("LeftWing", wing), ("RightWing", wing)):
        if name in chains:
            chains[name] = chains[name][0] + (chains[name] - chains[name][0]) * scale
    return assemble_skeleton(chains)
