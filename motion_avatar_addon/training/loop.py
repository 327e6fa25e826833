"""The training loop that every trainer shares. A killed run resumes with the same result."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from ..core.files import replacing
from ..runtime.device import fast_dtype

Losses = Callable[[nn.Module, np.random.Generator], dict[str, Tensor]]

CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float = 1e-3
    weight_decay: float = 0.01
    warm_up: int = 100
    muon: str | None = None  # matrices with this in their name are trained by Muon, the rest by AdamW
    seed: int = 0

    def rate_at(self, step: int) -> float:
        """Up, flat, then down to zero over the last 60%."""
        return self.rate * min((step + 1) / self.warm_up, 1.0, (self.steps - step) / (0.6 * self.steps))


def fit(model: nn.Module, losses: Losses, schedule: Schedule, checkpoint: Path) -> None:
    """Train `model` in place, from `checkpoint` if it exists.

    `losses(model, random)` draws a batch with `random` and returns named terms, whose sum is minimised.
    """
    accelerator = Accelerator(mixed_precision="bf16" if fast_dtype() == torch.bfloat16 else "no")
    optimisers = _optimisers(model.to(accelerator.device), schedule)
    frozen = {name for name, p in model.named_parameters(remove_duplicate=False) if not p.requires_grad}
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=accelerator.device, weights_only=True)
        model.load_state_dict(saved["model"], strict=not frozen)
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        first = saved["step"]
    wrapped = accelerator.prepare(model.train())
    recent: dict[str, list[float]] = defaultdict(list)
    saved_at = time.monotonic()
    for step in range(first, schedule.steps):
        random = np.random.default_rng([schedule.seed, accelerator.process_index, step])
        torch.manual_seed(int(random.integers(2**62)))
        terms = losses(wrapped, random)
        accelerator.backward(sum(terms.values()))
        accelerator.clip_grad_norm_(model.parameters(), 1.0)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate_at(step)
            optimiser.step()
            optimiser.zero_grad()
        for name, term in terms.items():
            recent[name].append(term.item())
        due = step + 1 == schedule.steps or time.monotonic() - saved_at > CHECKPOINT_SECONDS
        if due and accelerator.is_main_process:
            weights = {name: value for name, value in model.state_dict().items() if name not in frozen}
            states = [optimiser.state_dict() for optimiser in optimisers]
            with replacing(checkpoint, make_folder=True) as scratch:
                torch.save({"model": weights, "optimisers": states, "step": step + 1}, scratch)
            means = "  ".join(f"{name} {np.mean(values):.4f}" for name, values in recent.items())
            print(f"{checkpoint.stem} {step + 1}/{schedule.steps}  {means}", flush=True)
            recent.clear()
            saved_at = time.monotonic()
    accelerator.unwrap_model(wrapped, keep_fp32_wrapper=False).eval()


def _optimisers(model: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            by_muon = schedule.muon is not None and schedule.muon in name and parameter.ndim == 2
            (matrices if by_muon else others).append(parameter)
    decay = schedule.weight_decay
    optimisers: list[torch.optim.Optimizer] = []
    if others:
        optimisers.append(torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=decay, fused=True))
    if matrices:
        optimisers.append(torch.optim.Muon(matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw"))
    return optimisers
