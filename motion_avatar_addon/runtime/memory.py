"""Large models. One is held at a time, and it can be let go so that Cycles has the card again."""

import gc
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeVar

from ..core.errors import MotionAvatarError
from .progress import Progress

Result = TypeVar("Result")

_OUT_OF_MEMORY = ("out of memory", "not enough memory", "allocate memory", "alloc_failed", "paging file")

_lock = threading.Lock()
_held: dict[Callable[[], Any], Any] = {}  # at most one model, by the function that loads it


def run_large(
    name: str, loaders: Sequence[Callable[[], Any]], work: Callable[[Any], Result], remedy: str
) -> Result:
    """Call `work` with a model from the first of `loaders`, or the next, lighter one if memory runs out."""
    with _lock:
        start = next((index for index, load in enumerate(loaders) if load in _held), 0)
        for load in loaders[start:]:
            try:
                if load not in _held:
                    _free()
                    _held[load] = load()
                return work(_held[load])
            except BaseException as error:
                _held.clear()  # stopped halfway, it may have left any part of itself on the card
                if not is_out_of_memory(error):
                    raise
        _free()
    raise MotionAvatarError(f"{name} ran out of memory: {remedy}.")


def free_models() -> bool:
    """Let go of the large model. False if it is at work."""
    if not _lock.acquire(blocking=False):
        return False
    try:
        _free()
    finally:
        _lock.release()
    return True


def _free() -> None:
    _held.clear()
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
        if torch.backends.mps.is_available():
            torch.mps.empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has a class for it; the CPU's and Apple's allocators raise RuntimeError."""
    said = str(error).lower() if isinstance(error, RuntimeError | OSError) else ""
    return isinstance(error, MemoryError) or any(words in said for words in _OUT_OF_MEMORY)


@contextmanager
def reporting(modules: Iterable[Any], progress: Progress, label: str, passes: int = 1) -> Iterator[None]:
    """Report progress before each of these torch modules runs, so that Cancel lands inside a long model."""
    modules, calls = list(modules), count()

    def report(*_: Any) -> None:
        progress(min(next(calls) / (passes * len(modules)), 1), label)

    hooks = [module.register_forward_pre_hook(report) for module in modules]
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()
