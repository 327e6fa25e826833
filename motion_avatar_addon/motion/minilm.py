"""MiniLM, the frozen text encoder. It is written out because importing transformers takes seconds."""

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, linear, scaled_dot_product_attention

from ..runtime.device import device
from ..runtime.store import damaged, hub_model

LAYERS, HEADS, WIDTH = 6, 12, 384
LONGEST = 40  # tokens


class MiniLM:
    def __init__(self) -> None:
        folder = hub_model("text-encoder")
        try:
            weights = load_file(folder / "model.safetensors")
        except (OSError, SafetensorError) as error:
            raise damaged("text-encoder") from error
        self._weights = {name: weight.to(device()) for name, weight in weights.items()}
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(LONGEST)
        self._tokenizer.enable_padding()

    def __call__(self, sentences: list[str]) -> tuple[Tensor, Tensor]:
        """The state [B, L, WIDTH] of each token, and which tokens [B, L] are not padding."""
        encodings = self._tokenizer.encode_batch(sentences)
        tokens = torch.tensor([encoding.ids for encoding in encodings], device=device())
        present = torch.tensor([encoding.attention_mask for encoding in encodings], device=device()).bool()
        words, places, kinds = (
            self._weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        state = self._norm("embeddings", words[tokens] + kinds[0] + places[: tokens.shape[1]])
        for layer in range(LAYERS):
            state = self._block(f"encoder.layer.{layer}", state, present)
        return state, present

    def _block(self, name: str, state: Tensor, present: Tensor) -> Tensor:
        query, key, value = (
            self._linear(f"{name}.attention.self.{part}", state).unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        mixed = scaled_dot_product_attention(query, key, value, present[:, None, None])
        mixed = self._linear(f"{name}.attention.output.dense", mixed.transpose(1, 2).flatten(2))
        state = self._norm(f"{name}.attention.output", state + mixed)
        wide = gelu(self._linear(f"{name}.intermediate.dense", state))
        return self._norm(f"{name}.output", state + self._linear(f"{name}.output.dense", wide))

    def _linear(self, name: str, state: Tensor) -> Tensor:
        return linear(state, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _norm(self, name: str, state: Tensor) -> Tensor:
        weight, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return layer_norm(state, [WIDTH], weight, bias, eps=1e-12)
