"""LoRA tuning of the planner. The loss is taken where the grammar leaves a choice, over that choice alone."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import LlamaModel

from ...core.files import replacing
from ...planner.form import Speller
from ...planner.model import ADAPTER_FILE
from ...runtime.device import fast_dtype
from ...runtime.pretrained import load_pretrained
from ..loop import Schedule, fit
from .generator import make_example
from .lessons import Lesson, make_lesson

STEPS = 2400
ROWS, ROW_TOKENS = 4, 128  # a batch: about 14 examples, packed end to end
RANK = 16
SCALE = 2
FIRST_TUNED_LAYER = 4  # the backward pass stops here


def train_planner(run: Path, out: Path, steps: int = STEPS, start: Path | None = None) -> None:
    """Tune, from the checkpoint in the folder `run` if any, and write the adapter into the folder `out`.

    `start` is the folder of an adapter to go on from.
    """
    torch.manual_seed(0)
    trunk = load_pretrained(LlamaModel, "planner", dtype=fast_dtype(), use_safetensors=True)
    trunk.set_attn_implementation("eager")  # on such short texts its backward pass is the quicker
    layers = "|".join(map(str, range(FIRST_TUNED_LAYER, trunk.config.num_hidden_layers)))
    config = LoraConfig(r=RANK, lora_alpha=SCALE * RANK, target_modules=rf"layers\.({layers})\..*_proj")
    inject_adapter_in_model(config, trunk)
    for module in trunk.modules():
        if isinstance(module, LoraLayer):
            module.lora_A.float()
            module.lora_B.float()
            module.cast_input_dtype_enabled = False  # autocast would only cast it back
    if start:
        saved = load_file(start / ADAPTER_FILE)
        for name, weight, scale in _factors(trunk):
            weight.copy_(saved[name].float() / scale)
    losses = partial(_losses, speller=Speller.ours(), embeddings=trunk.embed_tokens.weight)
    fit(trunk, losses, Schedule(steps, rate=7e-4, warm_up=30), run / "planner.pt")
    adapter = {name: (weight * scale).half().cpu() for name, weight, scale in _factors(trunk)}
    with replacing(out / ADAPTER_FILE, make_folder=True) as scratch:
        save_file(adapter, scratch)


def _factors(trunk: nn.Module) -> list[tuple[str, Tensor, int]]:
    """Each LoRA factor, with its name in an adapter file and the scale that is folded into it there."""
    return [
        (name.removesuffix(".default.weight"), weight, SCALE if "lora_B" in name else 1)
        for name, weight in trunk.state_dict().items()
        if "lora_" in name
    ]


def _draw_batch(random: np.random.Generator, speller: Speller) -> list[list[Lesson]]:
    """Rows of fresh examples, each put in the first row that has room for it."""
    rows: list[list[Lesson]] = [[] for _ in range(ROWS)]
    room = [ROW_TOKENS] * ROWS
    for seed in random.integers(2**62, size=ROWS * 6):
        if lesson := make_lesson(make_example(int(seed)), speller):
            fed = max(lesson.choices)
            if (row := next((row for row in range(ROWS) if room[row] >= fed), None)) is not None:
                rows[row].append(lesson)
                room[row] -= fed
    return rows


def _losses(
    trunk: nn.Module, random: np.random.Generator, speller: Speller, embeddings: Tensor
) -> dict[str, Tensor]:
    tokens = torch.zeros(ROWS, ROW_TOKENS, dtype=torch.long)
    starts = torch.zeros_like(tokens)  # of the example that each token belongs to
    places, answers = [], []
    options: list[list[int]] = []
    for row, lessons in enumerate(_draw_batch(random, speller)):
        start = 0
        for lesson in lessons:
            fed = max(lesson.choices)
            tokens[row, start : start + fed] = torch.tensor(lesson.tokens[:fed])
            starts[row, start:] = start
            places += [(row, start + position - 1) for position in lesson.choices]
            options += lesson.choices.values()
            answers += [lesson.tokens[position] for position in lesson.choices]
            start += fed
    at = torch.arange(ROW_TOKENS)
    unseen = (at > at[:, None]) | (at < starts[:, None, :, None])
    mask = torch.zeros(unseen.shape, dtype=embeddings.dtype).masked_fill(unseen, -torch.inf)
    hidden = trunk(
        tokens.to(embeddings.device), attention_mask=mask.to(embeddings.device), use_cache=False
    ).last_hidden_state
    column_of = {token: column for column, token in enumerate(sorted(set().union(*options)))}
    forbidden = torch.ones(len(places), len(column_of), dtype=torch.bool)
    for index, allowed in enumerate(options):
        forbidden[index, [column_of[token] for token in allowed]] = False
    before = hidden[[row for row, _ in places], [position for _, position in places]]
    logits = before.float() @ embeddings[list(column_of)].float().T
    targets = torch.tensor([column_of[token] for token in answers])
    logits = logits.masked_fill(forbidden.to(logits.device), -torch.inf)
    return {"choice": nn.functional.cross_entropy(logits, targets.to(logits.device))}
