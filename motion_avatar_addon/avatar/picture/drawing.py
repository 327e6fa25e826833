"""SDXL through diffusers: its own text encoders, Lightning's four-step UNet, and a float16-safe VAE."""

from functools import partial
from typing import Any

import numpy as np
import torch
from accelerate import init_empty_weights
from diffusers import AutoencoderKL, EulerDiscreteScheduler, StableDiffusionXLPipeline, UNet2DConditionModel
from safetensors.torch import load_file
from transformers import CLIPTextModel, CLIPTextModelWithProjection, CLIPTokenizer

from ...runtime.device import device, fast_dtype, free_gigabytes
from ...runtime.memory import reporting, run_large
from ...runtime.pretrained import loading
from ...runtime.progress import Progress
from .pictures import Pixels

STEPS = 4  # the UNet was distilled for exactly so many, without guidance
_ROOMY = 7.0  # free gigabytes for the whole UNet, which is 5.1, and its work
_TILE = 512  # pixels that the VAE decodes at once on a small card


def draw(prompt: str, size: list[int], seed: int, progress: Progress) -> Pixels:
    """RGB, of that width and height."""

    def work(pipeline: Any) -> Pixels:
        def blocks(model: Any) -> list[Any]:
            return [
                part
                for part in model.modules()
                if type(part).__name__.endswith(("TransformerBlock", "Block2D"))
            ]

        with (
            reporting(blocks(pipeline.unet), progress.part(0.1, 0.85), "Drawing", STEPS),
            reporting(blocks(pipeline.vae.decoder), progress.part(0.85, 1), "Drawing"),
        ):
            [picture] = pipeline(
                prompt,
                width=size[0],
                height=size[1],
                num_inference_steps=STEPS,
                guidance_scale=0,
                generator=torch.Generator().manual_seed(seed),  # on the CPU, for the same noise everywhere
                output_type="np",
            ).images
        return np.round(255 * np.nan_to_num(picture)).astype(np.uint8)

    progress(0, "Loading SDXL")
    remedy = "close other programs, or use the built-in body or a picture of your own"
    return run_large("SDXL", _loaders(), work, remedy)


def _load(by_layer: bool) -> Any:
    dtype = fast_dtype() if device().type == "cpu" else torch.float16
    with loading("sdxl") as base:
        half: dict[str, Any] = {"variant": "fp16", "dtype": dtype}
        parts = {
            "text_encoder": CLIPTextModel.from_pretrained(base / "text_encoder", **half),
            "text_encoder_2": CLIPTextModelWithProjection.from_pretrained(base / "text_encoder_2", **half),
            "tokenizer": CLIPTokenizer.from_pretrained(base / "tokenizer"),
            "tokenizer_2": CLIPTokenizer.from_pretrained(base / "tokenizer_2"),
            "scheduler": EulerDiscreteScheduler.from_pretrained(
                base / "scheduler", timestep_spacing="trailing"
            ),
        }
        with init_empty_weights():
            unet = UNet2DConditionModel.from_config(UNet2DConditionModel.load_config(base / "unet"))
    with loading("sdxl-lightning") as folder:
        tensors = load_file(folder / f"sdxl_lightning_{STEPS}step_unet.safetensors")
        unet.load_state_dict({name: tensors.pop(name).to(dtype) for name in list(tensors)}, assign=True)
    with loading("sdxl-vae") as folder:
        vae = AutoencoderKL.from_pretrained(folder, torch_dtype=dtype, use_safetensors=True)
    pipeline: Any = StableDiffusionXLPipeline(**parts, unet=unet.eval(), vae=vae, add_watermarker=False)
    pipeline.set_progress_bar_config(disable=True)
    if by_layer:
        vae.enable_tiling()
        vae.tile_sample_min_size, vae.tile_latent_min_size = _TILE, _TILE // pipeline.vae_scale_factor
    if np.isfinite(free_gigabytes()):  # there is a card
        offload = pipeline.enable_sequential_cpu_offload if by_layer else pipeline.enable_model_cpu_offload
        offload(device=device())
    return pipeline


_BY_MODEL, _BY_LAYER = partial(_load, False), partial(_load, True)


def _loaders() -> list[Any]:
    """The weights wait in main memory and visit the card: a model at a time, or on a small card a layer."""
    return [_BY_MODEL, _BY_LAYER] if free_gigabytes() >= _ROOMY else [_BY_LAYER]
