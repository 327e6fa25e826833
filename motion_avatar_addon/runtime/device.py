"""Where models run, and at what precision."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch

from . import hardware
from .blas import keep_own_blas
from .hardware import DeviceReport

_SET_UP_AGAIN = "then remove the libraries in the add-on's preferences and press Set Up"

with suppress(OSError):  # in a sandbox that forbids it, torch is only slower
    keep_own_blas(Path(torch.__file__).parent / "lib" / "libtorch_cpu.so")


@cache
def device() -> torch.device:
    """The first of CUDA, MPS and the CPU on which a small operation really runs."""
    failure = ""
    for kind, present in (("cuda", torch.cuda.is_available), ("mps", torch.backends.mps.is_available)):
        try:
            if present():
                _multiply_on(kind)
                name = torch.cuda.get_device_name() if kind == "cuda" else "Apple GPU"
                hardware.in_use = DeviceReport(name)
                return torch.device(kind)
        except RuntimeError as error:  # a driver too old, or a card too new, for this build of torch
            failure = f"The GPU failed a small test: {str(error).partition(chr(10))[0].rstrip('.')}."
    hardware.in_use = DeviceReport("CPU", failure or _why_no_gpu())
    return torch.device("cpu")


def _multiply_on(kind: str) -> None:
    ones = torch.ones(2, 2, device=kind)
    if (ones @ ones).sum().item() != 8:
        raise RuntimeError("it gave a wrong answer")


def _why_no_gpu() -> str:
    if sys.platform == "darwin":
        return "This Mac's GPU is not available to torch."
    card = hardware.nvidia_card()
    if card is None:
        return "No NVIDIA card with a driver was found, and other makes are not supported."
    if card.capability < (5 if sys.platform == "win32" else 7.5):
        return f"The {card.name} is too old for this version of torch."
    if card.cuda < (13 if card.capability >= 7.5 else 12):
        return f"The driver of the {card.name} is too old: update it to 580 or later, {_SET_UP_AGAIN}."
    return f"The installed torch cannot use the {card.name}: turn on Use the GPU, {_SET_UP_AGAIN}."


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
