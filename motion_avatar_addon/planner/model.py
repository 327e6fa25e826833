"""The language model, and greedy writing with as few forward passes as the grammar allows."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Protocol

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from ..core.errors import ModelMissingError
from ..runtime.device import device, fast_dtype
from ..runtime.store import damaged, hub_model
from .answer import Context
from .form import Picker, Speller
from .llama import Config, Llama, LlamaMemory
from .wording import Wording

ADAPTER_FILE = "adapter.safetensors"
GUESS_TOKENS = 8


class Planner(Protocol):
    """A language model, and how it is asked."""

    speller: Speller

    def writer(
        self, wording: Wording, context: Context | None, before_pass: Callable[[], None]
    ) -> Picker: ...


class Memory(Protocol):
    """What a model has been fed."""

    def feed(self, tokens: Sequence[int], kept: int) -> Tensor:
        """Forget all but the first `kept` tokens, and give the model's state after each of these."""


class Writer:
    """Picks the likeliest of the allowed tokens.

    A pass costs little more for ten tokens than for one. So a token with no rival waits for the next pass,
    and each pass also feeds a guess at what follows: while the guess holds, its scores are already there.
    """

    def __init__(
        self,
        memory: Memory,
        head: Tensor,
        question: Sequence[int],
        before_pass: Callable[[], None],
        fed: Sequence[int] = (),
        guesses: int = GUESS_TOKENS,
    ) -> None:
        """`fed` is what the memory holds already."""
        self._memory, self._head, self._before_pass, self._guesses = memory, head, before_pass, guesses
        self._written, self._fed = list(question), list(fed)
        self._states: dict[int, Tensor] = {}  # after each token of the last pass

    @torch.inference_mode()
    def __call__(self, options: Collection[int], guess: Sequence[int]) -> int:
        ranked = sorted(options)
        best = 0
        if len(ranked) > 1:
            if self._fed[: len(self._written)] != self._written:
                self._feed([*self._written, *guess[: self._guesses]])
            state = self._states[len(self._written) - 1]
            best = int((self._head[ranked].float() @ state.float()).argmax())
        self._written.append(ranked[best])
        return ranked[best]

    def _feed(self, tokens: list[int]) -> None:
        self._before_pass()
        kept = len(self._fed)
        while self._fed[:kept] != tokens[:kept]:
            kept -= 1
        self._fed, self._states = tokens, dict(enumerate(self._memory.feed(tokens[kept:], kept), kept))


class Tuned:
    """Our own model, which needs no instructions."""

    def __init__(self, adapter: Path) -> None:
        """The adapter in this folder is merged into the base model's weights."""
        try:
            factors = load_file(adapter / ADAPTER_FILE)
        except (OSError, SafetensorError) as error:
            raise ModelMissingError(
                "The planner's adapter is missing or damaged: install the add-on again."
            ) from error
        try:
            self._model = Llama(
                _merged(load_file(hub_model("planner") / "model.safetensors"), factors), Config()
            )
        except (OSError, SafetensorError, KeyError) as error:
            raise damaged("planner") from error
        self.speller = Speller.ours()

    def writer(self, wording: Wording, context: Context | None, before_pass: Callable[[], None]) -> Picker:
        question = self.speller.question(wording, context)
        return Writer(LlamaMemory(self._model), self._model.embeddings, question, before_pass)


def _merged(base: dict[str, Tensor], factors: dict[str, Tensor]) -> dict[str, Tensor]:
    weights = {
        name.removeprefix("model."): weight.to(device(), fast_dtype()) for name, weight in base.items()
    }
    for name in {key.rpartition(".")[0] for key in factors}:
        weight = weights[f"{name}.weight"]
        up, down = (factors[f"{name}.lora_{side}"].to(weight) for side in "BA")
        weights[f"{name}.weight"] = weight.addmm(up, down)
    return weights
