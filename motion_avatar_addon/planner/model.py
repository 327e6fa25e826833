"""The language model, and greedy writing with as few forward passes as the grammar allows."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import DynamicCache, LlamaModel

from ..core.errors import ModelMissingError
from ..runtime.device import device, fast_dtype
from ..runtime.pretrained import load_pretrained

ADAPTER_FILE = "adapter.safetensors"
GUESS_TOKENS = 8


def load_base() -> LlamaModel:
    """The model without its head, which is the embedding table again."""
    return load_pretrained(LlamaModel, "planner", dtype=fast_dtype(), use_safetensors=True)


def load_model(adapter: Path | None) -> LlamaModel:
    """The model on its device, with the adapter in the folder `adapter` merged into its weights."""
    trunk = load_base().requires_grad_(False)
    try:
        factors = load_file(adapter / ADAPTER_FILE) if adapter else {}
    except (OSError, SafetensorError) as error:
        raise ModelMissingError(
            "The planner's adapter is missing or damaged: install the add-on again."
        ) from error
    for name in {key.rpartition(".")[0] for key in factors}:
        weight = trunk.get_parameter(f"{name}.weight")
        weight.copy_(
            weight.float().addmm(factors[f"{name}.lora_B"].float(), factors[f"{name}.lora_A"].float())
        )
    return trunk.to(device()).eval()


class Writer:
    """Picks the likeliest of the allowed tokens.

    A pass costs little more for ten tokens than for one. So a token with no rival waits for the next pass,
    and each pass also feeds a guess at what follows: while the guess holds, its scores are already there.
    """

    def __init__(self, trunk: LlamaModel, question: Sequence[int], before_pass: Callable[[], None]) -> None:
        self._trunk = trunk
        self._before_pass = before_pass
        self._written = list(question)
        self._cache = DynamicCache(config=trunk.config)
        self._fed: list[int] = []
        self._states: list[torch.Tensor] = []  # the last hidden state after each token fed

    @torch.inference_mode()
    def __call__(self, options: Collection[int], guess: Sequence[int]) -> int:
        ranked = sorted(options)
        best = 0
        if len(ranked) > 1:
            if self._fed[: len(self._written)] != self._written:
                self._feed([*self._written, *guess[:GUESS_TOKENS]])
            state = self._states[len(self._written) - 1]
            best = int((self._trunk.embed_tokens.weight[ranked].float() @ state.float()).argmax())
        self._written.append(ranked[best])
        return ranked[best]

    def _feed(self, tokens: list[int]) -> None:
        self._before_pass()
        while self._fed != tokens[: len(self._fed)]:
            self._fed.pop()
        kept = len(self._fed)
        if kept < len(self._states):
            self._cache.crop(kept - len(self._states))
        fresh = torch.tensor([tokens[kept:]], device=self._trunk.device)
        # The cache goes by position: its keyword differs between versions of transformers.
        self._states[kept:] = self._trunk(fresh, None, None, self._cache).last_hidden_state[0]
        self._fed = tokens
