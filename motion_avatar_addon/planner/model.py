"""The language model, and greedy writing with as few forward passes as the grammar allows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import DynamicCache, LlamaModel, PreTrainedModel

from ..core.errors import ModelMissingError
from ..runtime.device import device, fast_dtype
from ..runtime.pretrained import load_pretrained
from .answer import Context
from .form import Speller
from .wording import Wording

ADAPTER_FILE = "adapter.safetensors"
GUESS_TOKENS = 8


def load_base() -> LlamaModel:
    """The model without its head, which is the embedding table again."""
    return load_pretrained(LlamaModel, "planner", dtype=fast_dtype(), use_safetensors=True)


def load_tuned(adapter: Path) -> "Planner":
    """The model on its device, with the adapter in the folder `adapter` merged into its weights."""
    trunk = load_base().requires_grad_(False)
    try:
        factors = load_file(adapter / ADAPTER_FILE)
    except (OSError, SafetensorError) as error:
        raise ModelMissingError(
            "The planner's adapter is missing or damaged: install the add-on again."
        ) from error
    for name in {key.rpartition(".")[0] for key in factors}:
        weight = trunk.get_parameter(f"{name}.weight")
        weight.copy_(
            weight.float().addmm(factors[f"{name}.lora_B"].float(), factors[f"{name}.lora_A"].float())
        )
    trunk = trunk.to(device()).eval()
    return Planner(trunk, trunk.embed_tokens.weight, Speller.ours())


@dataclass
class Memory:
    """What a model has been fed."""

    cache: DynamicCache
    tokens: list[int] = field(default_factory=list)
    states: dict[int, torch.Tensor] = field(default_factory=dict)  # after each token of the last pass


class Writer:
    """Picks the likeliest of the allowed tokens.

    A pass costs little more for ten tokens than for one. So a token with no rival waits for the next pass,
    and each pass also feeds a guess at what follows: while the guess holds, its scores are already there.
    """

    def __init__(
        self,
        trunk: PreTrainedModel,
        head: torch.Tensor,
        question: Sequence[int],
        before_pass: Callable[[], None],
        guesses: int = GUESS_TOKENS,
    ) -> None:
        self._trunk, self._head, self._before_pass, self._guesses = trunk, head, before_pass, guesses
        self._written = list(question)
        self.memory = Memory(DynamicCache(config=trunk.config))

    @torch.inference_mode()
    def __call__(self, options: Collection[int], guess: Sequence[int]) -> int:
        ranked = sorted(options)
        best = 0
        if len(ranked) > 1:
            if self.memory.tokens[: len(self._written)] != self._written:
                self._feed([*self._written, *guess[: self._guesses]])
            state = self.memory.states[len(self._written) - 1]
            best = int((self._head[ranked].float() @ state.float()).argmax())
        self._written.append(ranked[best])
        return ranked[best]

    @torch.inference_mode()
    def prime(self) -> None:
        """Feed the question, so that writers whose questions begin with it can start from this memory."""
        self._feed(list(self._written))
        self.memory.states.clear()

    def _feed(self, tokens: list[int]) -> None:
        self._before_pass()
        memory, kept = self.memory, len(self.memory.tokens)
        while memory.tokens[:kept] != tokens[:kept]:
            kept -= 1
        if kept < len(memory.tokens):
            memory.cache.crop(kept - len(memory.tokens))
        fresh = torch.tensor([tokens[kept:]], device=self._head.device)
        # The cache's keyword differs between versions of transformers, and its position between models.
        keyword = "cache" if "cache" in signature(self._trunk.forward).parameters else "past_key_values"
        states = self._trunk(fresh, use_cache=True, **{keyword: memory.cache}).last_hidden_state[0]
        memory.tokens, memory.states = tokens, dict(enumerate(states, kept))


class Planner:
    """A language model, and how it is asked."""

    def __init__(self, trunk: PreTrainedModel, head: torch.Tensor, speller: Speller) -> None:
        self.trunk, self.head, self.speller = trunk, head, speller

    def writer(self, wording: Wording, context: Context | None, before_pass: Callable[[], None]) -> Writer:
        return Writer(self.trunk, self.head, self.speller.question(wording, context), before_pass)
