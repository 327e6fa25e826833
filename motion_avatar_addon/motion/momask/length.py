"""The length estimator: from a sentence's vector to odds for each count of tokens."""

from itertools import pairwise

from torch import Tensor, nn

MOST_TOKENS = 49


class LengthEstimator(nn.Module):
    def __init__(self, text_width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for wide, narrow in pairwise((text_width, 512, 256, 128)):
            layers += [nn.Linear(wide, narrow), nn.LayerNorm(narrow), nn.LeakyReLU(0.2), nn.Dropout(0.2)]
        self.output = nn.Sequential(*layers[:-1], nn.Linear(128, MOST_TOKENS + 1))

    def forward(self, sentence: Tensor) -> Tensor:
        return self.output(sentence)
