"""Loading the catalog's models with transformers."""

from typing import Any

from safetensors import SafetensorError
from transformers.utils.logging import set_tqdm_hook

from ..core.errors import ModelMissingError
from .store import hub_model


def load_pretrained(model_class: Any, name: str, **options: Any) -> Any:
    """`model_class.from_pretrained` on the local folder, without a progress bar."""
    folder = hub_model(name)
    earlier = set_tqdm_hook(lambda make_bar, args, kwargs: make_bar(*args, **kwargs | {"disable": True}))
    try:
        return model_class.from_pretrained(folder, **options)
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelMissingError(
            f"The model in {folder} is damaged: delete that folder and try again."
        ) from error
    finally:
        set_tqdm_hook(earlier)
