"""Where models run, and at what precision."""

from functools import cache

import torch


@cache
def device() -> torch.device:
    """The first of CUDA, MPS and the CPU on which a small operation really runs."""
    for name, present in (("cuda", torch.cuda.is_available), ("mps", torch.backends.mps.is_available)):
        try:
            if (
                present()
                and (torch.ones(2, 2, device=name) @ torch.ones(2, 2, device=name)).sum().item() == 8
            ):
                return torch.device(name)
        except RuntimeError:  # a driver too old, or a card too new, for this build of torch
            continue
    return torch.device("cpu")


@cache
def fast_dtype() -> torch.dtype:
    """bfloat16 where the device multiplies it natively; emulated, it is slower than float32."""
    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device().type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def fast_products() -> torch.autocast:
    """A context in which matrix products run in `fast_dtype`."""
    return torch.autocast(device().type, torch.bfloat16, enabled=fast_dtype() == torch.bfloat16)


def free_gigabytes() -> float:
    """What models may use on the card, counting what ours hold now. Without a card there is no such limit."""
    if device().type == "cuda":
        return (torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved()) / 1e9
    return torch.mps.recommended_max_memory() / 1e9 if device().type == "mps" else float("inf")
