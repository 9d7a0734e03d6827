"""Writes a network down as an OpenVINO graph for one picture size, by running it on a symbol.

Exporting through ONNX takes many seconds for each model. This takes milliseconds, so nothing has
to wait for it, and it knows where eight bits belong.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # it reports its import over the network by default

import numpy as np
import openvino  # type: ignore[import-untyped]
import openvino.opset13 as ops  # type: ignore[import-untyped]
import torch
from torch import Tensor

from detector.models.network import Network

Ranges = Mapping[str, float]
"""For each place where values are rounded to bytes, the largest that is kept."""

_POOLED_TOGETHER = 32  # channels; a remainder after these makes AVX2 pool bytes five times slower
_WEIGHT_STEPS = 63  # seven bits, or sums of two products overflow on processors without VNNI


class Graph:
    def __init__(self, network: Network, size: tuple[int, int], ranges: Ranges) -> None:
        """`network` has its normalisations folded. Without `ranges`, all stays in fp32."""
        self.ranges = ranges
        self.names = {id(weight): name for name, weight in network.named_parameters()}
        self.roundable: dict[str, openvino.Output] = {}
        """What `ranges` is about."""
        self.last_layer = ""
        self._input = ops.parameter([1, size[1], size[0], 3], np.uint8)
        pixels = Symbol(self, ops.convert(self._input, np.float32)).permute(0, 3, 1, 2) * (1 / 255)
        pixels.is_bytes = True
        self.maps = [cast(Symbol, each).node for each in network(pixels)]

    def model(self, outputs: Sequence[Any]) -> openvino.Model:
        return openvino.Model(list(outputs), [self._input])


class Symbol:
    """Stands for a tensor. torch hands it each function that it is given to, by name."""

    def __init__(self, graph: Graph, node: Any, *, is_bytes: bool = False) -> None:
        self.graph, self.node, self.is_bytes = graph, node.output(0), is_bytes
        self.shape = tuple(self.node.shape)

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], _: object, args: Any, kwargs: Any = None
    ) -> Any:
        return getattr(cls, function.__name__.lstrip("_"))(*args, **kwargs or {})

    def _then(self, operation: Callable[..., Any], *args: Any, **kwargs: Any) -> Symbol:
        return Symbol(self.graph, operation(self.node, *map(_operand, args), **kwargs))

    def _rounded(self, place: str, *, signed: bool = False) -> Symbol:
        self.graph.roundable[place] = self.node
        if not self.graph.ranges:
            return Symbol(self.graph, self.node.node, is_bytes=True)
        high = self.graph.ranges[place]
        low = -high * 128 / 127 if signed else 0.0
        rounded = self._then(ops.fake_quantize, low, high, low, high, levels=256)
        rounded.is_bytes = True
        return rounded

    def _moved(self, operation: Callable[..., Any], *args: Any, **kwargs: Any) -> Symbol:
        """For operations that only pick among the values."""
        moved = self._then(operation, *args, **kwargs)
        moved.is_bytes = self.is_bytes
        return moved

    def conv2d(
        self, weight: Tensor, bias: Tensor, stride: Any, padding: Any, dilation: Any, groups: int
    ) -> Symbol:
        graph, kernel = self.graph, _operand(weight)
        name = graph.names[id(weight)].removesuffix(".weight")
        x = self if self.is_bytes else self._rounded(f"before {name}", signed=not graph.last_layer)
        graph.last_layer = name
        if graph.ranges:
            step = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True).clip(1e-12) / _WEIGHT_STEPS
            whole = ops.constant(_rounded_evenly(kernel / step))
            kernel = ops.multiply(ops.convert(whole, np.float32), step)
        pads = list(padding)
        y = ops.convolution(x.node, kernel, list(stride), pads, pads, list(dilation))
        return Symbol(graph, y) + bias[None, :, None, None]

    def relu(self, inplace: bool) -> Symbol:
        return self._then(ops.relu)._rounded(f"after {self.graph.last_layer}")

    def conv1d(self, weight: Tensor, _: None, stride: Any, padding: Any, *rest: Any) -> Symbol:
        pads = list(padding)
        return Symbol(
            self.graph, ops.convolution(self.node, _operand(weight), [1], pads, pads, [1])
        )

    def leaky_relu(self, negative_slope: float, inplace: bool) -> Symbol:
        return self._then(ops.prelu, np.full(1, negative_slope, np.float32))

    def mish(self, inplace: bool) -> Symbol:
        return self._then(ops.mish)

    def hardswish(self, inplace: bool) -> Symbol:
        return self._then(ops.hswish)

    def sigmoid(self) -> Symbol:
        return self._then(ops.sigmoid)

    def softmax(self, dim: int) -> Symbol:
        return self._then(ops.softmax, axis=dim)

    def max_pool2d(self, kernel: int, stride: int, padding: int, **_: Any) -> Symbol:
        pads, sides, channels = [padding] * 2, [kernel] * 2, self.shape[1]
        if channels > _POOLED_TOGETHER and (rest := channels % _POOLED_TOGETHER):
            parts = self.split(channels - rest, dim=1)
            return Symbol.cat([part.max_pool2d(kernel, stride, padding) for part in parts], 1)
        return self._moved(
            ops.max_pool, [stride] * 2, [1, 1], pads, pads, sides, index_element_type="i32"
        )

    def average_into(self, rows: int, columns: int) -> Symbol:
        return self._then(ops.adaptive_avg_pool, [rows, columns])

    def maximum_into(self, rows: int, columns: int) -> Symbol:
        return self._then(ops.adaptive_max_pool, [rows, columns], "i32")

    def spread(self, like: Symbol) -> Symbol:
        return self._then(ops.interpolate, like.shape[2:], "linear_onnx", "sizes", axes=[2, 3])

    def interpolate(self, scale_factor: float, **_: Any) -> Symbol:
        size = [round(side * scale_factor) for side in self.shape[2:]]
        return self._moved(ops.interpolate, size, "nearest", "sizes", axes=[2, 3])

    @staticmethod
    def cat(parts: Sequence[Symbol], dim: int) -> Symbol:
        joined = ops.concat([part.node for part in parts], dim)
        return Symbol(parts[0].graph, joined, is_bytes=all(part.is_bytes for part in parts))

    @staticmethod
    def stack(parts: Sequence[Symbol], dim: int) -> Symbol:
        return Symbol.cat([part._then(ops.unsqueeze, dim) for part in parts], dim)

    def split(self, size: int, dim: int) -> list[Symbol]:
        starts = range(0, self.shape[dim], size)
        return [self._moved(ops.slice, [i], [i + size], [1], [dim]) for i in starts]

    def permute(self, *order: int) -> Symbol:
        return self._then(ops.transpose, list(order))

    def reshape(self, *shape: int) -> Symbol:
        return self._then(ops.reshape, list(shape), special_zero=False)

    def flatten(self, first: int, last: int) -> Symbol:
        return self.reshape(*self.shape[:first], -1, *self.shape[last + 1 :])

    def unflatten(self, dim: int, sizes: Sequence[int]) -> Symbol:
        return self.reshape(*self.shape[:dim], *sizes, *self.shape[dim + 1 :])

    def expand(self, *_: int) -> Symbol:
        """`spread` has already given the full size."""
        return self

    def new_full(self, shape: Sequence[int], value: float) -> Tensor:
        return torch.full(shape, value)

    def addcmul(self, a: Symbol, b: Symbol) -> Symbol:
        return self + a * b

    def __add__(self, other: Symbol | Tensor) -> Symbol:
        return self._then(ops.add, other)

    def __sub__(self, other: Tensor) -> Symbol:
        return self._then(ops.subtract, other)

    def __mul__(self, other: Symbol | float) -> Symbol:
        return self._then(ops.multiply, other)

    def __truediv__(self, other: Tensor) -> Symbol:
        return self._then(ops.divide, other)


def _rounded_evenly(kernel: np.ndarray) -> np.ndarray:
    """Keeps the sum of each patch of weights. Neighbouring inputs are alike, so plain rounding's
    errors would add up."""
    patches = kernel.reshape(-1, kernel[0, 0].size if kernel.shape[2] > 1 else kernel[0].size)
    whole, rest = np.divmod(patches, 1)
    ranks = np.argsort(np.argsort(-rest, kind="stable"), kind="stable")
    whole += ranks < rest.sum(axis=1, keepdims=True).round()
    return whole.clip(-_WEIGHT_STEPS, _WEIGHT_STEPS).astype(np.int8).reshape(kernel.shape)


def _operand(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.detach().contiguous().numpy()
    if isinstance(value, Symbol):
        return value.node
    return np.float32(value) if isinstance(value, float) else value
