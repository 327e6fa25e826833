"""Loading the official HumanML3D checkpoints, and reading their text and features."""

import html
import io
import pickle
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...core.arrays import Floats
from ...core.errors import MotionAvatarError
from ...runtime.device import device
from ..text import Text
from .length import LengthEstimator
from .published import LEVELS, TEXT_WIDTH, Autoencoder, MaskedTransformer, ResidualTransformer

RVQ = "rvq_nq6_dc512_nc512_noshare_qdp0.2"
FILES = {  # the path, and the keys under which the weights may lie
    "autoencoder": (f"{RVQ}/model/net_best_fid.tar", ("net", "vq_model")),
    "masked": (
        "t2m_nlayer8_nhead6_ld384_ff1024_cdp0.1_rvq6ns/model/latest.tar",
        ("t2m_transformer", "trans"),
    ),
    "residual": ("tres_nlayer8_ld384_ff1024_rvq6ns_cdp0.2_sw/model/net_best_fid.tar", ("res_transformer",)),
    "length": ("length_estimator/model/finest.tar", ("estimator",)),
}
STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


@dataclass(frozen=True)
class OfficialMoMask:
    autoencoder: Autoencoder
    masked: MaskedTransformer
    residual: ResidualTransformer
    length: LengthEstimator
    mean: Floats  # features = the decoder's output * std + mean
    std: Floats

    @staticmethod
    def load(source: Path) -> "OfficialMoMask":
        """`source` is humanml3d_models.zip, or the folder that it unpacks to."""
        networks: dict[str, Any] = {
            "autoencoder": Autoencoder(),
            "masked": MaskedTransformer(),
            "residual": ResidualTransformer(),
            "length": LengthEstimator(TEXT_WIDTH),
        }
        name = source.name
        try:
            root = source if source.is_dir() else zipfile.Path(source)
            for part, (name, keys) in FILES.items():
                saved = torch.load(
                    io.BytesIO((root / name).read_bytes()), map_location="cpu", weights_only=True
                )
                weights = next(saved[key] for key in keys if key in saved)
                if part == "autoencoder":
                    books = [weights.pop(f"quantizer.layers.{level}.codebook") for level in range(LEVELS)]
                    weights["quantiser.codebooks"] = torch.stack(books)
                networks[part].load_state_dict(weights)
                networks[part].to(device()).eval()
            name = f"{RVQ}/meta"
            mean, std = (
                np.load(io.BytesIO((root / name / file).read_bytes())) for file in ("mean.npy", "std.npy")
            )
        except (
            OSError,
            EOFError,
            KeyError,
            ValueError,
            RuntimeError,
            StopIteration,
            pickle.UnpicklingError,
            zipfile.BadZipFile,
        ) as error:
            raise MotionAvatarError(
                f"{source} is not MoMask's humanml3d_models: {name} is missing or damaged."
            ) from error
        return OfficialMoMask(**networks, mean=mean, std=std)


class ClipText:
    """The text half of openai/clip-vit-base-patch32, from a folder."""

    def __init__(self, folder: Path) -> None:
        from transformers import AutoTokenizer, CLIPTextModelWithProjection

        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        self.model: Any = CLIPTextModelWithProjection.from_pretrained(folder)
        self.model.to(device()).eval()

    def __call__(self, sentences: Sequence[str]) -> Text:
        repaired = [html.unescape(sentence).translate(STRAIGHT_QUOTES) for sentence in sentences]
        tokens = self.tokenizer(repaired, padding=True, truncation=True, max_length=77, return_tensors="pt")
        return self.embed(tokens["input_ids"])

    @torch.no_grad()
    def embed(self, ids: Tensor) -> Text:
        vectors = self.model(ids.to(device())).text_embeds[:, None]
        return Text(vectors, torch.ones_like(vectors[..., 0], dtype=torch.bool))


def joint_positions(features: Floats) -> Floats:
    """HumanML3D features [T, 263] to its 22 joints [T, 22, 3], Y up."""
    heading = np.exp(2j * (np.cumsum(features[:, 0]) - features[:, 0]))  # the ground plane as x + iz
    steps = np.append(0, features[:-1, 1] + 1j * features[:-1, 2])
    local = np.concatenate([features[:, None, 3:4] * (0, 1, 0), features[:, 4:67].reshape(-1, 21, 3)], axis=1)
    ground = np.cumsum(heading * steps)[:, None] + heading[:, None] * (local[..., 0] + 1j * local[..., 2])
    return np.stack([ground.real, local[..., 1], ground.imag], axis=-1)
