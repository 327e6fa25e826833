"""Residual vector quantisation: each level codes what the levels before it left over."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

FRAMES_PER_TOKEN = 4


class ResidualQuantiser(nn.Module):
    codebooks: Tensor  # [levels, codes, width]

    def __init__(self, levels: int, codes: int, width: int) -> None:
        super().__init__()
        self.register_buffer("codebooks", torch.zeros(levels, codes, width))

    def encode(self, latents: Tensor) -> Tensor:
        """[..., width] to codes [..., levels]."""
        remainder, codes = latents.float(), []
        with torch.autocast(latents.device.type, enabled=False):
            for book in self.codebooks:
                codes.append((book.square().sum(-1) - 2 * remainder @ book.T).argmin(-1))
                remainder = remainder - book[codes[-1]]
        return torch.stack(codes, -1)

    def vectors(self, codes: Tensor) -> Tensor:
        """The first levels' codes [..., n] to their rows [..., n, width]. Code -1 is the zero vector."""
        levels = torch.arange(codes.shape[-1], device=codes.device)
        return pad(self.codebooks, (0, 0, 0, 1))[levels, codes]

    def decode(self, codes: Tensor) -> Tensor:
        return self.vectors(codes).sum(-2)

    def blend(self, shares: Tensor) -> Tensor:
        """Decode [..., levels, classes] shares of each code. A class beyond the codebook adds nothing."""
        return shares[..., : self.codebooks.shape[1]].flatten(-2) @ self.codebooks.flatten(0, 1)
