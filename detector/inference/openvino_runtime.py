"""Runs a network on the CPU in OpenVINO, which is prepared anew for each size of tile."""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from detector.boxes import Detections
from detector.devices import CPU
from detector.errors import Cancelled
from detector.images import Picture
from detector.inference.openvino_graph import Graph, Ranges, openvino, ops
from detector.inference.runtime import PADDING_GREY, padded_side
from detector.inference.stage_timer import lap
from detector.inference.tiling import TILE_PX
from detector.inference.torch_runtime import TorchRuntime, for_inference
from detector.models.decoding import Grid, cells_of, decode_rows
from detector.models.network import Network

_SIZES_KEPT = 8  # a frame's tiles have at most four, and so have its overview's
_MOST_WORKERS = 4
_LOOK_EVERY_MS = 30
_BYTE_PROCESSORS = ("AVX2", "AVX512")


@dataclass(frozen=True)
class _Prepared:
    compiled: openvino.CompiledModel
    cells: Tensor


class OpenVinoRuntime:
    def __init__(
        self, network: Network, cancelled: Callable[[], bool], *, live: bool, workers: bool
    ) -> None:
        """If `live`, torch serves while a size is being prepared. With `workers`, the cores are
        shared out between pictures, which gets through more of them than all on one."""
        self._network = for_inference(network)
        self._ranges: Ranges = network.byte_ranges if gains_from_int8() else {}
        self._cancelled = cancelled
        self._threads = torch.get_num_threads()
        self.workers = min(self._threads, _MOST_WORKERS) if workers else 1
        self.tile_size = (TILE_PX, TILE_PX)
        self._lock = threading.Lock()
        self._preparation = functools.lru_cache(_SIZES_KEPT)(self._begin)
        self._awaited: Future[_Prepared] | None = None
        self._meanwhile = TorchRuntime(network, CPU, self._is_overtaken) if live else None

    @property
    def name(self) -> str:
        if self.is_preparing:
            return "CPU (getting faster…)"
        return f"CPU (OpenVINO, {'int8' if self._ranges else 'fp32'})"

    @property
    def is_preparing(self) -> bool:
        awaited = self._awaited
        return bool(awaited and not awaited.done())

    def propose(self, picture: Picture, min_score: float) -> Detections:
        if self._cancelled():
            raise Cancelled
        pixels = padded(picture)
        with self._lock:
            preparation = self._preparation(pixels.shape[1::-1])
        if self._meanwhile and not preparation.done():
            self._awaited = preparation
            try:
                return self._meanwhile.propose(picture, min_score)
            except Cancelled:
                if self._cancelled():
                    raise
        prepared = preparation.result()
        lap("preprocess")
        rows = self._run(prepared.compiled, pixels)
        lap("network")
        if not math.isfinite(rows.sum()):
            raise FloatingPointError("the network's results are not numbers")
        # No score exceeds its logits' sigmoids, so most cells need no decoding.
        floor = np.full(rows.shape[1], np.inf, np.float32)
        floor[4:] = torch.tensor(min_score).logit() - 0.01
        likely = np.unique(np.flatnonzero(rows >= floor) // len(floor))
        found = decode_rows(
            torch.from_numpy(rows[None, likely]), prepared.cells[likely], self._network.architecture
        )
        return Detections(*found.best_above(min_score))

    def _is_overtaken(self) -> bool:
        return self._cancelled() or not self.is_preparing

    def _begin(self, size: tuple[int, int]) -> Future[_Prepared]:
        thread = ThreadPoolExecutor(1, "skytally-conversion")
        preparation = thread.submit(self._prepare, size)
        thread.shutdown(wait=False)
        return preparation

    def _prepare(self, size: tuple[int, int]) -> _Prepared:
        graph = Graph(self._network, size, self._ranges)
        levels = [ops.reshape(each, [-1, each.shape[4]], False) for each in graph.maps]
        strides = zip(self._network.strides, graph.maps, strict=True)
        grids = [Grid(stride, *tuple(each.shape)[1:4]) for stride, each in strides]
        compiled = compile_for_cpu(
            graph.model([ops.concat(levels, 0)]), self._threads, self.workers
        )
        return _Prepared(compiled, cells_of(grids, self._network.architecture, CPU))

    def _run(self, compiled: openvino.CompiledModel, pixels: Picture) -> np.ndarray:
        request = compiled.create_infer_request()
        request.start_async(pixels[None], share_inputs=True)
        while not request.wait_for(_LOOK_EVERY_MS):
            if self._cancelled():
                request.cancel()
                with contextlib.suppress(RuntimeError):  # it says that it was cancelled
                    request.wait()
                raise Cancelled
        return request.get_output_tensor().data


def gains_from_int8() -> bool:
    """By the processor's kind, since a stopwatch could answer differently on a rerun."""
    return torch.backends.cpu.get_cpu_capability() in _BYTE_PROCESSORS


def padded(picture: Picture) -> Picture:
    below, right = (padded_side(side) - side for side in picture.shape[:2])
    grey = (PADDING_GREY,) * 3
    return np.asarray(
        cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_CONSTANT, value=grey), np.uint8
    )


def greatest_values(network: Network, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
    """At each place that can be rounded to bytes, for each of these pictures of one size."""
    graph = Graph(for_inference(network), pictures[0].shape[1::-1], {})
    greatest = [ops.reduce_max(ops.abs(each), [0, 1, 2, 3]) for each in graph.roundable.values()]
    compiled = compile_for_cpu(graph.model(greatest), torch.get_num_threads(), 1)
    values = np.array([compiled(picture[None]).to_tuple() for picture in pictures])
    return dict(zip(graph.roundable, values.T, strict=True))


def compile_for_cpu(model: openvino.Model, threads: int, workers: int) -> openvino.CompiledModel:
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": workers,
        "INFERENCE_PRECISION_HINT": "f32",  # or it takes sixteen bits, at an unmeasured cost
        "ENABLE_CPU_PINNING": False,  # video and tracking share the cores
    }
    return openvino.Core().compile_model(model, "CPU", settings)
