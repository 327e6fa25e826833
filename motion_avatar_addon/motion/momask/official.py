"""The official HumanML3D checkpoints, as a source of takes in our own human features."""

import io
import pickle
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ...core.arrays import Floats
from ...core.errors import MotionAvatarError
from ...runtime.device import device, fast_dtype
from ...runtime.memory import is_out_of_memory
from ..features import HUMAN
from ..text import Text
from .checkpoints import MEAN, NETWORKS, STD, Checkpoints, find_checkpoints
from .kinematics import joint_positions, solve
from .length import MOST_TOKENS, LengthEstimator
from .published import (
    CODES,
    FEATURES,
    LEVELS,
    TEXT_WIDTH,
    Autoencoder,
    MaskedTransformer,
    ResidualTransformer,
    Thrifty,
)
from .quantiser import FRAMES_PER_TOKEN
from .sampler import Noise, Sampling, add_residuals, fill_masked, seeded_noise
from .speed import Replayed

if TYPE_CHECKING:
    from .cliptext import ClipText

LEAST_TOKENS = 10  # it was trained on no shorter clip
MOST_FRAMES = FRAMES_PER_TOKEN * MOST_TOKENS
READING_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, pickle.UnpicklingError)


class Sentences(Text):
    """One vector each. With no words to trim, picking rows need not wait for the device."""

    def __getitem__(self, rows: Any) -> Text:
        return Text(self.states[rows], self.present[rows])


@dataclass(frozen=True, eq=False)
class Networks:
    autoencoder: Autoencoder
    masked: MaskedTransformer
    residual: ResidualTransformer
    length: LengthEstimator
    mean: Floats  # features = the decoder's output * std + mean
    std: Floats
    graphs: dict[Sampling, Replayed] = field(default_factory=dict)

    @staticmethod
    @torch.no_grad()
    def load(checkpoints: Checkpoints, dtype: torch.dtype) -> "Networks":
        """`dtype` is that of the products in the transformers' layers."""
        networks: dict[str, Any] = {
            "autoencoder": Autoencoder(),
            "masked": MaskedTransformer(),
            "residual": ResidualTransformer(),
            "length": LengthEstimator(TEXT_WIDTH),
        }
        for part, (name, keys) in NETWORKS.items():
            with _reading(checkpoints, name) as file:
                saved = torch.load(file, map_location="cpu", weights_only=True)
                networks[part].load_state_dict(_renamed(next(saved[key] for key in keys if key in saved)))
            networks[part].to(device()).eval()
        for part in ("masked", "residual"):
            networks[part].pack(dtype)
        statistics = []
        for name in (MEAN, STD):
            with _reading(checkpoints, name) as file:
                statistics.append(np.load(file).astype(float).reshape(FEATURES))
        return Networks(**networks, mean=statistics[0], std=statistics[1])

    @torch.no_grad()
    def decoded(self, codes: Tensor) -> Floats:
        """HumanML3D's features [N, 4 * tokens, 263]."""
        latents = self.autoencoder.quantiser.decode(codes)  # class 512 is the zero vector, as -1 is
        return self.autoencoder.decode(latents).cpu().numpy() * self.std + self.mean

    @torch.no_grad()
    def codes(self, vectors: Tensor, tokens: int, noise: Noise, sampling: Sampling) -> Tensor:
        """[N, tokens, levels] for CLIP's vectors. On CUDA, padding lets one graph serve every length."""
        if not vectors.is_cuda:
            valid = vectors.new_ones(len(vectors), tokens, dtype=torch.bool)
            return self._sample(Thrifty(self.masked), sampling, vectors, valid, noise)
        replayed = self.graphs.setdefault(sampling, Replayed(partial(self.sample_padded, sampling)))
        inputs = padded_inputs(len(vectors), tokens, noise, sampling)
        return replayed(vectors, *(tensor.to(vectors.device) for tensor in inputs))[:, :tokens]

    def sample_padded(self, sampling: Sampling, vectors: Tensor, valid: Tensor, *noises: Tensor) -> Tensor:
        draws = (draw for stack in noises for draw in stack)
        return self._sample(self.masked, sampling, vectors, valid, lambda _: next(draws))

    def _sample(
        self, masked: Any, sampling: Sampling, vectors: Tensor, valid: Tensor, noise: Noise
    ) -> Tensor:
        text = Sentences(vectors[:, None], torch.ones_like(valid[:, :1]))
        blank = torch.full_like(valid, masked.mask_id, dtype=torch.long)
        base = fill_masked(masked, blank, valid, text, sampling, noise)
        return add_residuals(self.residual, base[..., None], valid, text, sampling, noise).argmax(-1)


def padded_inputs(takes: int, tokens: int, noise: Noise, sampling: Sampling) -> list[Tensor]:
    """Which tokens are real, and each transformer's noise, drawn as the sampler would draw it unpadded."""
    inputs = [(torch.arange(MOST_TOKENS) < tokens).repeat(takes, 1)]
    for passes, classes in ((sampling.iterations, CODES), (LEVELS - 1, CODES + 1)):
        draws = torch.stack([noise(torch.empty(takes, tokens, classes)) for _ in range(passes)])
        inputs.append(pad(draws, (0, 0, 0, MOST_TOKENS - tokens)))
    return inputs


@dataclass(frozen=True, eq=False)
class OfficialMoMask:
    networks: Networks
    text: "ClipText"

    @torch.no_grad()
    def frames(self, sentence: str, random: np.random.Generator) -> int:
        """From the middle of the length estimator's odds: their tails are not what anyone asks for."""
        odds = self.networks.length(self.text.vector(sentence)).softmax(-1).cumsum(-1)
        tokens = int((odds < random.uniform(0.25, 0.75)).sum())
        return FRAMES_PER_TOKEN * min(max(tokens, LEAST_TOKENS), MOST_TOKENS)

    def draw(
        self, sentences: Sequence[str], frames: int, seed: int, alive: Callable[[], None] = lambda: None
    ) -> Floats:
        """A take [frames, HUMAN.width] of each sentence. `alive` is called at each pass, and may cancel."""
        if not 0 < frames <= MOST_FRAMES:
            raise MotionAvatarError(f"The official MoMask draws from 1 to {MOST_FRAMES} frames at a time.")
        seeded = seeded_noise(seed)

        def noise(like: Tensor) -> Tensor:
            alive()
            return seeded(like)

        vectors = torch.stack([self.text.vector(sentence) for sentence in sentences])
        tokens = max(-(-frames // FRAMES_PER_TOKEN), LEAST_TOKENS)
        takes = self.networks.decoded(self.networks.codes(vectors, tokens, noise, Sampling()))
        return np.stack([HUMAN.encode(solve(joint_positions(take)))[:frames] for take in takes])


def load_official(path: str | Path | None) -> OfficialMoMask:
    """The model at a path that `check_official` accepts. It stays loaded until a file of it changes."""
    return _load(find_checkpoints(path))


@lru_cache(1)
def _load(checkpoints: Checkpoints) -> OfficialMoMask:
    from ...runtime.pretrained import loading
    from .cliptext import ClipText  # slow to import, and no other method needs it

    with loading("clip") as folder:
        text = ClipText(folder)
    return OfficialMoMask(Networks.load(checkpoints, product_dtype()), text)


def product_dtype() -> torch.dtype:
    """On a card float16 is as fast as bfloat16, and finer. Post-norm layers stay in its range."""
    return torch.float16 if device().type == "cuda" else fast_dtype()


@contextmanager
def _reading(checkpoints: Checkpoints, name: str) -> Iterator[io.BytesIO]:
    try:
        yield io.BytesIO(checkpoints.read(name))
    except (*READING_ERRORS, StopIteration, LookupError, TypeError, ValueError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        raise checkpoints.damaged(name) from error


def _renamed(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    renamed = {key.replace("in_proj_", "in_proj."): value for key, value in weights.items()}
    if "quantizer.layers.0.codebook" in renamed:
        books = [renamed.pop(f"quantizer.layers.{level}.codebook") for level in range(LEVELS)]
        renamed["quantiser.codebooks"] = torch.stack(books)
    return renamed
