"""Converts a torch network into an OpenVINO graph that takes pictures of any size.

The network's `forward` is run once on a `Symbol`, which adds a node to the graph for each operation
that is applied to it. That takes a fraction of a second, where exporting through ONNX takes many,
and it knows where int8 quantization belongs.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from detector.inference.openvino_library import openvino, ops
from detector.inference.torch_runtime import for_inference
from detector.models.network import Network

Int8Ranges = Mapping[str, float]
"""The largest value that is kept at each quantization point, by the point's name."""

_POOLED_TOGETHER = 32  # channels; a remainder after these makes AVX2 pool int8 five times slower
_WEIGHT_STEPS = 63  # seven bits, or sums of two products overflow on processors without VNNI


class Graph:
    """The OpenVINO nodes that compute what a network does, from 1 x height x width x 3 bytes."""

    def __init__(self, network: Network, int8_ranges: Int8Ranges) -> None:
        """Traces the network. If `int8_ranges` is empty, the graph computes in fp32."""
        network = for_inference(network)
        self.int8_ranges = int8_ranges
        self.weight_names = {id(weight): name for name, weight in network.named_parameters()}
        self.quantization_points: dict[str, openvino.Output] = {}
        """The activations that are quantized, under the names that `int8_ranges` uses."""
        self.last_layer = ""
        self.kept_apart: list[openvino.Output] = []
        """Convolutions that must not be fused with the addition of a shortcut."""
        self._input = ops.parameter([1, -1, -1, 3], np.uint8)
        pixels = Symbol(self, ops.convert(self._input, np.float32)).permute(0, 3, 1, 2) * (1 / 255)
        pixels.is_quantized = True
        self.maps = [cast(Symbol, each).node for each in network(pixels)]
        """Each head's raw output: 1 x rows x columns x slots x values."""

    def model(self, outputs: Sequence[Any]) -> openvino.Model:
        """Returns an OpenVINO model whose first outputs are these nodes of the graph."""
        # Only when the size is open does OpenVINO fuse a shortcut's addition into its convolution.
        # That is no faster, and rounds int8 differently, so that stored results would no longer be
        # repeated. A second reader of the convolution, here of its shape, prevents it.
        shapes = [ops.shape_of(each).output(0) for each in self.kept_apart]
        return openvino.Model([*outputs, *shapes], [self._input])


class Symbol:
    """Stands in for a tensor, or for a side of one that depends on the picture's size.

    torch passes each function that is called on a symbol to the method of the same name.
    """

    def __init__(self, graph: Graph, node: Any, *, is_quantized: bool = False) -> None:
        self.graph, self.node, self.is_quantized = graph, node.output(0), is_quantized
        self.is_convolution = False

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], _: object, args: Any, kwargs: Any = None
    ) -> Any:
        return getattr(cls, function.__name__.lstrip("_"))(*args, **kwargs or {})

    @property
    def shape(self) -> tuple[Any, ...]:
        """Returns a number for each side that is fixed, and a symbol for each of the others."""
        sides = Symbol(self.graph, ops.shape_of(self.node))
        return tuple(
            side.get_length() if side.is_static else sides._apply(ops.gather, [axis], 0)
            for axis, side in enumerate(self.node.partial_shape)
        )

    def _apply(self, operation: Callable[..., Any], *args: Any, **kwargs: Any) -> Symbol:
        return Symbol(self.graph, operation(self.node, *map(_operand, args), **kwargs))

    def _select(self, operation: Callable[..., Any], *args: Any, **kwargs: Any) -> Symbol:
        """Applies an operation that only picks among the values, so that they stay quantized."""
        selected = self._apply(operation, *args, **kwargs)
        selected.is_quantized = self.is_quantized
        return selected

    def _quantize(self, point: str, *, signed: bool = False) -> Symbol:
        self.graph.quantization_points[point] = self.node
        if not self.graph.int8_ranges:
            return Symbol(self.graph, self.node.node, is_quantized=True)
        high = self.graph.int8_ranges[point]
        low = -high * 128 / 127 if signed else 0.0
        quantized = self._apply(ops.fake_quantize, low, high, low, high, levels=256)
        quantized.is_quantized = True
        return quantized

    def conv2d(
        self, weight: Tensor, bias: Tensor, stride: Any, padding: Any, dilation: Any, groups: int
    ) -> Symbol:
        graph, kernel = self.graph, _operand(weight)
        name = graph.weight_names[id(weight)].removesuffix(".weight")
        is_first_layer = not graph.last_layer
        x = self if self.is_quantized else self._quantize(f"before {name}", signed=is_first_layer)
        graph.last_layer = name
        if graph.int8_ranges:
            step = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True).clip(1e-12) / _WEIGHT_STEPS
            whole_steps = ops.constant(_round_keeping_sums(kernel / step))
            kernel = ops.multiply(ops.convert(whole_steps, np.float32), step)
        pads = list(padding)
        y = ops.convolution(x.node, kernel, list(stride), pads, pads, list(dilation))
        biased = Symbol(graph, y) + bias[None, :, None, None]
        biased.is_convolution = True
        return biased

    def relu(self, inplace: bool) -> Symbol:
        return self._apply(ops.relu)._quantize(f"after {self.graph.last_layer}")

    def conv1d(self, weight: Tensor, _: None, stride: Any, padding: Any, *rest: Any) -> Symbol:
        pads = list(padding)
        return Symbol(
            self.graph, ops.convolution(self.node, _operand(weight), [1], pads, pads, [1])
        )

    def leaky_relu(self, negative_slope: float, inplace: bool) -> Symbol:
        return self._apply(ops.prelu, np.full(1, negative_slope, np.float32))

    def mish(self, inplace: bool) -> Symbol:
        return self._apply(ops.mish)

    def hardswish(self, inplace: bool) -> Symbol:
        return self._apply(ops.hswish)

    def sigmoid(self) -> Symbol:
        return self._apply(ops.sigmoid)

    def softmax(self, dim: int) -> Symbol:
        return self._apply(ops.softmax, axis=dim)

    def max_pool2d(self, kernel: int, stride: int, padding: int, **_: Any) -> Symbol:
        pads, sides, channels = [padding] * 2, [kernel] * 2, self.shape[1]
        if channels > _POOLED_TOGETHER and (rest := channels % _POOLED_TOGETHER):
            parts = self.split(channels - rest, dim=1)
            return Symbol.cat([part.max_pool2d(kernel, stride, padding) for part in parts], 1)
        return self._select(
            ops.max_pool, [stride] * 2, [1, 1], pads, pads, sides, index_element_type="i32"
        )

    def average_into(self, rows: Symbol, columns: Symbol) -> Symbol:
        return self._apply(ops.adaptive_avg_pool, _shape_node([rows, columns]))

    def maximum_into(self, rows: Symbol, columns: Symbol) -> Symbol:
        return self._apply(ops.adaptive_max_pool, _shape_node([rows, columns]), "i32")

    def spread(self, like: Symbol) -> Symbol:
        pooled, size = self, _shape_node(like.shape[2:])
        if self.graph.int8_ranges and not self.is_quantized:
            # A 1x1 pooling changes no value, but makes OpenVINO put the channels last while the map
            # is still small. Reordering the enlarged map would take 3% of the network's time.
            pooled = self._apply(ops.max_pool, [1, 1], [1, 1], [0, 0], [0, 0], [1, 1])
        return pooled._apply(ops.interpolate, size, "linear_onnx", "sizes", axes=[2, 3])

    def interpolate(self, scale_factor: float, **_: Any) -> Symbol:
        scales = np.full(2, scale_factor, np.float32)
        return self._select(ops.interpolate, scales, "nearest", "scales", axes=[2, 3])

    @staticmethod
    def cat(parts: Sequence[Symbol], dim: int) -> Symbol:
        joined = ops.concat([part.node for part in parts], dim)
        return Symbol(parts[0].graph, joined, is_quantized=all(part.is_quantized for part in parts))

    @staticmethod
    def stack(parts: Sequence[Symbol], dim: int) -> Symbol:
        return Symbol.cat([part._apply(ops.unsqueeze, dim) for part in parts], dim)

    def split(self, size: int, dim: int) -> list[Symbol]:
        starts = range(0, self.shape[dim], size)
        return [self._select(ops.slice, [i], [i + size], [1], [dim]) for i in starts]

    def permute(self, *order: int) -> Symbol:
        return self._apply(ops.transpose, list(order))

    def reshape(self, *shape: Symbol | int) -> Symbol:
        return self._apply(ops.reshape, _shape_node(shape), special_zero=False)

    def flatten(self, first: int, last: int) -> Symbol:
        return self.reshape(*self.shape[:first], -1, *self.shape[last + 1 :])

    def unflatten(self, dim: int, sizes: Sequence[int]) -> Symbol:
        return self.reshape(*self.shape[:dim], *sizes, *self.shape[dim + 1 :])

    def expand(self, *_: Symbol | int) -> Symbol:
        """Changes nothing, because `spread` has already given the full size."""
        return self

    def new_full(self, shape: Sequence[int], value: float) -> Tensor:
        return torch.full(shape, value)

    def addcmul(self, a: Symbol, b: Symbol) -> Symbol:
        return self + a * b

    def sym_max(self, other: int) -> Symbol:
        return self._apply(ops.maximum, other)

    def __add__(self, other: Symbol | Tensor | int) -> Symbol:
        if self.graph.int8_ranges and isinstance(other, Symbol):
            self.graph.kept_apart += [each.node for each in (self, other) if each.is_convolution]
        return self._apply(ops.add, other)

    def __sub__(self, other: Tensor) -> Symbol:
        return self._apply(ops.subtract, other)

    def __mul__(self, other: Symbol | float) -> Symbol:
        return self._apply(ops.multiply, other)

    def __truediv__(self, other: Tensor | int) -> Symbol:
        return self._apply(ops.divide, other)

    __floordiv__ = __truediv__  # OpenVINO rounds a division of integers down


def _round_keeping_sums(kernel: np.ndarray) -> np.ndarray:
    """Rounds weights to whole numbers so that each patch of them keeps its sum.

    Neighbouring inputs are alike, so the errors of plain rounding would add up.
    """
    is_pointwise = kernel.shape[2] == 1
    patches = kernel.reshape(-1, kernel[0].size if is_pointwise else kernel[0, 0].size)
    whole, remainders = np.divmod(patches, 1)
    ranks = np.argsort(np.argsort(-remainders, kind="stable"), kind="stable")
    whole += ranks < remainders.sum(axis=1, keepdims=True).round()
    return whole.clip(-_WEIGHT_STEPS, _WEIGHT_STEPS).astype(np.int8).reshape(kernel.shape)


def _shape_node(sides: Sequence[Symbol | int]) -> Any:
    nodes = [each.node if isinstance(each, Symbol) else np.array([each]) for each in sides]
    return ops.concat(nodes, 0)


def _operand(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.detach().contiguous().numpy()
    if isinstance(value, Symbol):
        return value.node
    return np.float32(value) if isinstance(value, float) else value
