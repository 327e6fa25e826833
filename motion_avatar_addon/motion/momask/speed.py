"""What makes the published size fast: weights laid out for the processor, and CUDA graphs."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

TYPICAL_ROWS = 100  # both guidance passes of one long take
WARM_UPS = 2


class Packed(nn.Module):
    """A linear layer for inference, which stays on its device.

    Left to itself, torch hands a CPU's products to MKL, which on AMD's runs at under half of oneDNN's speed.
    """

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight.detach().to(dtype), layer.bias.detach().to(dtype)
        if self.weight.is_cpu and torch.backends.mkldnn.is_available():
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, TYPICAL_ROWS)

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise(x.to(self.bias), self.weight, self.bias, "none", [], "")
        return linear(x.to(self.bias), self.weight, self.bias)


def pack(network: nn.Module, dtype: torch.dtype = torch.float32) -> None:
    """Replace each of its linear layers with a packed one."""
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Linear):
            network.set_submodule(name, Packed(module, dtype))


class Replayed:
    """A function of CUDA tensors, recorded once for each set of shapes and then replayed in one launch.

    The function must neither read a tensor's value on the host nor copy one from there.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self.function = function
        self.graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self.graphs:
            self.graphs[shapes] = self._record([tensor.clone() for tensor in inputs])
        graph, places, output = self.graphs[shapes]
        for place, tensor in zip(places, inputs, strict=True):
            place.copy_(tensor)
        graph.replay()
        return output.clone()

    def _record(self, places: list[Tensor]) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]:
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(WARM_UPS):  # libraries allocate their workspaces on first use
                self.function(*places)
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):  # Cycles may be busy
            output = self.function(*places)
        return graph, places, output
