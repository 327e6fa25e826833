"""SmolLM2's network, for reading only. It is written out because importing transformers takes seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import linear, rms_norm, scaled_dot_product_attention, silu


@dataclass(frozen=True)
class Config:
    layers: int = 30
    heads: int = 9
    key_heads: int = 3
    head_width: int = 64
    rotary_base: float = 100_000.0
    epsilon: float = 1e-5


class Block:
    """Projections that share an input are joined, since one product is quicker than several."""

    def __init__(self, weights: Mapping[str, Tensor], layer: int, config: Config) -> None:
        def joined(*names: str) -> Tensor:
            parts = [weights[f"layers.{layer}.{name}.weight"] for name in names]
            return torch.cat(parts) if len(parts) > 1 else parts[0]

        self.config = config
        self.before_attention, self.before_mlp = joined("input_layernorm"), joined("post_attention_layernorm")
        self.project = joined("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
        self.merge = joined("self_attn.o_proj")
        self.up, self.down = joined("mlp.gate_proj", "mlp.up_proj"), joined("mlp.down_proj")

    def __call__(
        self, state: Tensor, past: Tensor, cosine: Tensor, sine: Tensor, visible: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The next `state` [T, width], and `past` [2 * key heads, tokens, head width] with these tokens."""
        config = self.config
        projected = linear(_normed(state, self.before_attention, config), self.project)
        projected = projected.unflatten(-1, (-1, config.head_width)).transpose(0, 1)
        turning = projected[: -config.key_heads]  # the queries and the keys
        turning.copy_(turning * cosine + turning.roll(config.head_width // 2, -1) * sine)
        past = torch.cat([past, projected[config.heads :]], 1)
        query, (key, value) = projected[None, : config.heads], past[None].chunk(2, 1)
        mixed = scaled_dot_product_attention(query, key, value, visible, enable_gqa=True)
        state = state + linear(mixed[0].transpose(0, 1).flatten(1), self.merge)
        gate, value = linear(_normed(state, self.before_mlp, config), self.up).chunk(2, -1)
        return state + linear(silu(gate) * value, self.down), past


class Llama:
    def __init__(self, weights: Mapping[str, Tensor], config: Config) -> None:
        """`weights` have the names that transformers' LlamaModel gives them."""
        self.config, self.embeddings, self.norm = (
            config,
            weights["embed_tokens.weight"],
            weights["norm.weight"],
        )
        self.blocks = [Block(weights, layer, config) for layer in range(config.layers)]

    def rotary(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """Cosines and signed sines [T, head width] for these places in the text."""
        shares = torch.arange(0, self.config.head_width, 2, device=places.device) / self.config.head_width
        phases = places[:, None] * self.config.rotary_base**-shares
        cosine, sine = torch.cat([phases.cos()] * 2, -1), torch.cat([-phases.sin(), phases.sin()], -1)
        return cosine.to(self.norm), sine.to(self.norm)


@dataclass
class LlamaMemory:
    """One text as it is read: each block's keys and values."""

    model: Llama
    pasts: dict[Block, Tensor] = field(default_factory=dict)

    def feed(self, tokens: Sequence[int], kept: int) -> Tensor:
        model, config = self.model, self.model.config
        places = torch.arange(kept + len(tokens), device=model.norm.device)
        cosine, sine = model.rotary(places[kept:])
        visible = places <= places[kept:, None]
        state = model.embeddings[list(tokens)]
        nothing = state.new_empty(2 * config.key_heads, 0, config.head_width)
        for block in model.blocks:
            past = self.pasts.get(block, nothing)[:, :kept]
            state, self.pasts[block] = block(state, past, cosine, sine, visible)
        return _normed(state, model.norm, config)


def _normed(state: Tensor, weight: Tensor, config: Config) -> Tensor:
    return rms_norm(state, weight.shape, weight, config.epsilon)
