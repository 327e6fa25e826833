"""A random SDXL of a few thousand weights, saved with the published models' folders and file names."""

import json

import torch
from diffusers import AutoencoderKL, EulerDiscreteScheduler, UNet2DConditionModel
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTextModelWithProjection

from motion_avatar_addon.runtime.store import catalog


def save_tiny_sdxl():
    torch.manual_seed(0)
    base, lightning, vae = (catalog()[name] for name in ("sdxl", "sdxl-lightning", "sdxl-vae"))
    letters = sorted(ByteLevel.alphabet())
    words = [*letters, *(letter + "</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    sizes = {"hidden_size": 16, "projection_dim": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = CLIPTextConfig(
        vocab_size=len(words), num_hidden_layers=2, bos_token_id=512, eos_token_id=513, **sizes
    )
    for suffix, encoder in (("", CLIPTextModel), ("_2", CLIPTextModelWithProjection)):
        encoder(config).half().save_pretrained(base.folder / f"text_encoder{suffix}", variant="fp16")
        (folder := base.folder / f"tokenizer{suffix}").mkdir()
        (folder / "vocab.json").write_text(json.dumps({word: index for index, word in enumerate(words)}))
        (folder / "merges.txt").write_text("#version: 0.2\n")
        (folder / "special_tokens_map.json").write_text("{}")
        (folder / "tokenizer_config.json").write_text('{"model_max_length": 77}')
    EulerDiscreteScheduler(beta_schedule="scaled_linear", timestep_spacing="leading").save_pretrained(
        base.folder / "scheduler"
    )
    unet = UNet2DConditionModel(
        sample_size=16,
        block_out_channels=(8, 16),
        layers_per_block=1,
        norm_num_groups=4,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        attention_head_dim=2,
        cross_attention_dim=32,
        use_linear_projection=True,
        addition_embed_type="text_time",
        addition_time_embed_dim=8,
        projection_class_embeddings_input_dim=6 * 8 + 16,
    )
    unet.save_config(base.folder / "unet")
    lightning.folder.mkdir()
    save_file(
        {name: value.half() for name, value in unet.state_dict().items()},
        lightning.folder / lightning.files[0],
    )
    AutoencoderKL(
        block_out_channels=(4,) * 4,
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        norm_num_groups=2,
        force_upcast=False,
    ).save_pretrained(vae.folder)
