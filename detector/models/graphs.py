"""Records and replays CUDA graphs, since launching small kernels takes longer than running them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from detector.devices import Device, exclusive_use

_PLAIN_CALLS = 2  # the first allocates what lasts, such as moments and cuDNN's plans
_SHAPES_KEPT = 8


def constants(rows: Sequence[Sequence[float]], like: Tensor) -> Tensor:
    """Builds a table on the device of `like`, as a graph cannot record a copy from the host."""
    values = [like.new_full((), value) for row in rows for value in row]
    return torch.stack(values).reshape(len(rows), -1)


@dataclass
class _Recording:
    graph: torch.cuda.CUDAGraph
    inputs: Sequence[Tensor]
    output: Tensor


class Replayer:
    """Calls a function that never waits for the GPU. Once inputs of the same shapes have come a
    few times it records the kernels, and from then on replays them.

    Inputs may be on the host. The result lasts until the next call.
    """

    _capture_failed = False
    """A failed capture can leave torch's allocator and random generator unfit for graphs, so from
    then on the whole process does without them."""

    def __init__(
        self,
        function: Callable[..., Tensor],
        device: Device,
        after_failed_capture: Callable[[], None] = lambda: None,
    ) -> None:
        """Wraps `function`.

        A capture runs no kernel, but it does run the function's Python code, so
        `after_failed_capture` must reset whatever that may have left half changed.
        """
        self._function = function
        self._device = device
        self._after_failed_capture = after_failed_capture
        self._stream = torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()
        self._calls: dict[tuple[torch.Size, ...], int] = {}
        self._recordings: dict[tuple[torch.Size, ...], _Recording] = {}

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(x.shape for x in inputs)
        with exclusive_use(self._device), torch.cuda.device(self._device):
            if not Replayer._capture_failed and shapes not in self._recordings:
                self._calls[shapes] = self._calls.get(shapes, 0) + 1
                if self._calls[shapes] <= _PLAIN_CALLS or len(self._recordings) == _SHAPES_KEPT:
                    return self._call_on_own_stream(inputs)
                try:
                    self._recordings[shapes] = self._record(inputs)
                except RuntimeError:  # if the function itself is at fault, it raises again below
                    Replayer._capture_failed = True
                    self._after_failed_capture()
            if Replayer._capture_failed:
                self._recordings.clear()
                return self._call(inputs)
            recording = self._recordings[shapes]
            for fixed, given in zip(recording.inputs, inputs, strict=True):
                fixed.copy_(given, non_blocking=True)
            recording.graph.replay()
            return recording.output

    def _call(self, inputs: Sequence[Tensor]) -> Tensor:
        return self._function(*(x.to(self._device, non_blocking=True) for x in inputs))

    def _call_on_own_stream(self, inputs: Sequence[Tensor]) -> Tensor:
        """Calls the function on the stream that will record, as libraries keep memory by stream."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            output = self._call(inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        return output

    def _record(self, inputs: Sequence[Tensor]) -> _Recording:
        graph, fixed = torch.cuda.CUDAGraph(), [x.to(self._device, copy=True) for x in inputs]
        with (
            torch.cuda.stream(self._stream),  # a capture that fails does not switch back itself
            # Other threads go on pinning memory.
            torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"),
        ):
            return _Recording(graph, fixed, self._function(*fixed))
