"""Loading the catalog's models with transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers.utils.logging import set_tqdm_hook

from .memory import is_out_of_memory
from .store import damaged, hub_model


@contextmanager
def loading(name: str) -> Iterator[Path]:
    """The model's local folder. Inside, there are no progress bars and a damaged file is a refusal."""
    folder = hub_model(name)
    earlier = set_tqdm_hook(lambda make_bar, args, kwargs: make_bar(*args, **kwargs | {"disable": True}))
    try:
        yield folder
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        if is_out_of_memory(error):
            raise
        raise damaged(name) from error
    finally:
        set_tqdm_hook(earlier)


def load_pretrained(model_class: Any, name: str, **options: Any) -> Any:
    with loading(name) as folder:
        return model_class.from_pretrained(folder, **options)
