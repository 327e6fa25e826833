"""TripoSR (Tochilkin et al. 2024): a ViT reads the picture, and a transformer turns it into three planes.

Nothing here has a batch axis: tokens are [count, channels].
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .pictures import Pixels, normalised

PICTURE, PATCH, TRAINED_PATCHES = 512, 16, 14
PLANE, FEATURES = 32, 40
ENCODER_WIDTH, WIDTH, HEAD = 768, 1024, 64
_ROWS = 512  # tokens that the CPU works on at once


class Attention(nn.Module):
    def __init__(self, width: int, source_width: int, bias: bool) -> None:
        super().__init__()
        self.query = nn.Linear(width, width, bias)
        self.key = nn.Linear(source_width, width, bias)
        self.value = nn.Linear(source_width, width, bias)
        self.out = nn.Linear(width, width)

    def forward(self, tokens: Tensor, source: Tensor | None = None) -> Tensor:
        source = tokens if source is None else source
        projected = (self.query(tokens), self.key(source), self.value(source))
        query, key, value = (each.unflatten(1, (-1, HEAD)).transpose(0, 1) for each in projected)
        return self.out(attend(query, key, value).transpose(0, 1).flatten(1))


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Each is [heads, tokens, 64]."""
    if query.is_cpu and query.dtype == torch.bfloat16:
        # The fused CPU kernel gains nothing from bfloat16. Plain products that fit the cache halve its time.
        heads = zip(query * HEAD**-0.5, key.mT.contiguous(), value.contiguous(), strict=True)
        return torch.stack(
            [torch.cat([(rows @ k).softmax(1) @ v for rows in q.split(_ROWS)]) for q, k, v in heads]
        )
    return functional.scaled_dot_product_attention(query[None], key[None], value[None])[0]


class EncoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(ENCODER_WIDTH, eps=1e-12) for _ in range(2))
        self.attention = Attention(ENCODER_WIDTH, ENCODER_WIDTH, bias=True)
        self.up = nn.Linear(ENCODER_WIDTH, 4 * ENCODER_WIDTH)
        self.down = nn.Linear(4 * ENCODER_WIDTH, ENCODER_WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attention(self.norm1(tokens))
        return tokens + self.down(functional.gelu(self.up(self.norm2(tokens))))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.summary = nn.Parameter(torch.empty(1, 1, ENCODER_WIDTH))
        self.places = nn.Parameter(torch.empty(1, 1 + TRAINED_PATCHES**2, ENCODER_WIDTH))
        self.patches = nn.Conv2d(3, ENCODER_WIDTH, PATCH, PATCH)
        self.layers = nn.Sequential(*(EncoderLayer() for _ in range(12)))
        self.norm = nn.LayerNorm(ENCODER_WIDTH, eps=1e-12)

    def positions(self) -> Tensor:
        grid = self.places[0, 1:].T.unflatten(1, (TRAINED_PATCHES, TRAINED_PATCHES))[None]
        # The weights were trained with this extra tenth of a patch, which shifts every sample.
        grid = functional.interpolate(
            grid, scale_factor=(PICTURE / PATCH + 0.1) / TRAINED_PATCHES, mode="bicubic"
        )
        return torch.cat([self.places[0, :1], grid[0].flatten(1).T])

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = torch.cat([self.summary[0], self.patches(pixels[None])[0].flatten(1).T.float()])
        return self.norm(self.layers(tokens + self.positions()))


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(WIDTH) for _ in range(3))
        self.attention = Attention(WIDTH, WIDTH, bias=False)
        self.looking = Attention(WIDTH, ENCODER_WIDTH, bias=False)
        self.up, self.down = nn.Linear(WIDTH, 8 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, tokens: Tensor, picture: Tensor) -> Tensor:
        tokens = tokens + self.attention(self.norm1(tokens))
        tokens = tokens + self.looking(self.norm2(tokens), picture)
        batches = self.norm3(tokens).split(_ROWS if tokens.is_cpu else len(tokens))
        halves = (self.up(batch).chunk(2, dim=1) for batch in batches)
        return tokens + torch.cat([self.down(values * functional.gelu(gates)) for values, gates in halves])


def decoder() -> nn.Sequential:
    """A point's features from the three planes, to its raw density and colour."""
    hidden = [layer for width in (3 * FEATURES, *[64] * 8) for layer in (nn.Linear(width, 64), nn.SiLU(True))]
    return nn.Sequential(*hidden, nn.Linear(64, 4))


class TripoSR(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.planes = nn.Parameter(torch.empty(3, WIDTH, PLANE, PLANE))
        self.norm = nn.GroupNorm(32, WIDTH, eps=1e-6)
        self.proj_in, self.proj_out = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(16))
        self.upsample = nn.ConvTranspose2d(WIDTH, FEATURES, 2, 2)
        self.decoder = decoder()

    def forward(self, framed: Pixels) -> Tensor:
        """The scene code [3, 40, 64, 64]. Products run in the weights' precision, and sums in float32."""
        device, dtype = self.planes.device, self.proj_in.weight.dtype
        pixels = resized(torch.from_numpy(normalised(framed / 255)).to(device))
        start = self.planes.transpose(0, 1).flatten(1)
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            picture = self.encoder(pixels)
            tokens = self.proj_in(self.norm(start[None])[0].T.contiguous()).float()
            for block in self.blocks:
                tokens = block(tokens, picture)
            tokens = self.proj_out(tokens) + start.T
        return self.upsample(tokens.T.unflatten(1, (3, PLANE, PLANE)).transpose(0, 1))


def resized(picture: Tensor) -> Tensor:
    """[H, W, 3] to [3, 512, 512]."""
    return functional.interpolate(picture.permute(2, 0, 1)[None], PICTURE, mode="bilinear", antialias=True)[0]
