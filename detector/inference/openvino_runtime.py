"""Runs a converted network on the CPU in OpenVINO, without torch."""

import contextlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from detector.boxes import Detections
from detector.cores import usable_cores
from detector.devices import CPU
from detector.errors import Cancelled
from detector.images import Picture
from detector.inference.openvino_library import openvino
from detector.inference.runtime import RuntimeOptions, TileByTileRuntime, padded, require_numbers
from detector.inference.stage_timer import end_stage
from detector.models.architecture import Architecture
from detector.models.box_coding import (
    BOX_VALUES,
    NUMPY,
    Cells,
    class_scores,
    decode_boxes,
    split_logits,
)

_TILE_SIZE = 1280, 1088  # each worker needs about 200 bytes for a pixel of its largest tile
_MOST_WORKERS = 4
_KERNELS_KEPT = 1000  # a dozen tile sizes' worth; each size takes about 5 MB
_CANCEL_POLL_MS = 30
_CV_CPU_AVX2 = 11  # OpenCV's number for this feature, which its Python module does not name
_LOGIT_MARGIN = 0.01  # far more than rounding can move one


class Converted(NamedTuple):
    """A network that OpenVINO has compiled for this kind of processor and for tiles of any size."""

    precision: Literal["int8", "fp32"]
    exported_model: bytes


class OpenVinoRuntime(TileByTileRuntime):
    """Runs tiles of any size. The first of each size takes a little longer, to build kernels."""

    def __init__(
        self, converted: Converted, architecture: Architecture, options: RuntimeOptions
    ) -> None:
        name = f"CPU (OpenVINO, {converted.precision})"
        super().__init__(name, _TILE_SIZE, CPU, options.cancelled)
        self.workers = min(usable_cores(), _MOST_WORKERS) if options.parallel_frames else 1
        self._architecture = architecture
        self._compiled = openvino.Core().import_model(
            converted.exported_model, "CPU", _settings(self.workers)
        )

    def propose(self, picture: Picture, min_score: float) -> Detections:
        pixels = padded(picture)
        end_stage("preprocess")
        maps = self._run(pixels)
        end_stage("network")
        require_numbers(np.isfinite(sum(raw.sum() for raw in maps)))
        return Detections.join(
            [self._decode(raw, level, len(pixels), min_score) for level, raw in enumerate(maps)]
        )

    def _run(self, pixels: Picture) -> Sequence[np.ndarray]:
        """Returns each head's raw map, as rows x columns x slots x values."""
        request = self._compiled.create_infer_request()
        request.start_async(pixels[None], share_inputs=True)
        while not request.wait_for(_CANCEL_POLL_MS):
            if self._cancelled():
                request.cancel()
                with contextlib.suppress(RuntimeError):  # it says that it was cancelled
                    request.wait()
                raise Cancelled
        return [output.data[0] for output in request.output_tensors[: self._architecture.levels]]

    def _decode(self, raw: np.ndarray, level: int, height_px: int, min_score: float) -> Detections:
        """Returns the proposals of one head that reach `min_score`, each with its best class."""
        architecture, stride = self._architecture, height_px // len(raw)
        rows, columns, slots = _likely_proposals(raw, min_score)
        likely = raw[rows, columns, slots]
        cells = Cells(
            centres=(np.column_stack([columns, rows]).astype(np.float32) + 0.5) * stride,
            strides=stride,
            centre_reach=architecture.centre_reach[level],
            anchors=np.array(architecture.anchors[level], np.float32)[slots],
        )
        xyxy = decode_boxes(likely, cells, architecture.head, NUMPY)
        scores = class_scores(*split_logits(likely, architecture.head), NUMPY)
        found = Detections(xyxy, scores.argmax(axis=1), scores.max(axis=1))
        return found[found.scores >= min_score]


def _likely_proposals(raw: np.ndarray, min_score: float) -> tuple[np.ndarray, ...]:
    """Returns the row, column and slot of each proposal that may reach `min_score`.

    No score exceeds the sigmoid of its highest logit, so most proposals need no decoding.
    """
    value_count = raw.shape[-1]
    lowest = np.full(value_count, np.inf, np.float32)
    with np.errstate(divide="ignore"):  # the logits of 0 and 1 are infinite
        lowest[BOX_VALUES:] = np.log(min_score) - np.log1p(-min_score) - _LOGIT_MARGIN
    proposals = np.unique(np.flatnonzero(raw >= lowest) // value_count)
    return np.unravel_index(proposals, raw.shape[:-1])


def gains_from_int8() -> bool:
    """Returns whether this processor runs int8 faster than fp32.

    It goes by the processor's kind, since a stopwatch could answer differently on a rerun.
    """
    return cv2.checkHardwareSupport(_CV_CPU_AVX2)


def describe_target() -> str:
    """Names all about this computer that a conversion depends on, for use in a cache's key."""
    processor = openvino.Core().get_property("CPU", "FULL_DEVICE_NAME")
    best_precision = "int8" if gains_from_int8() else "fp32"
    return f"{openvino.__version__} {processor} {cv2.getCPUFeaturesLine()} {best_precision}"


def compile_for_cpu(model: openvino.Model) -> openvino.CompiledModel:
    """Compiles a model for one request at a time."""
    return openvino.Core().compile_model(model, "CPU", _settings(workers=1))


def _settings(workers: int) -> dict[str, object]:
    return {
        "INFERENCE_NUM_THREADS": usable_cores(),
        "NUM_STREAMS": workers,
        "INFERENCE_PRECISION_HINT": "f32",  # or it takes sixteen bits, at an unmeasured cost
        "ENABLE_CPU_PINNING": False,  # video and tracking share the cores
        "CPU_RUNTIME_CACHE_CAPACITY": _KERNELS_KEPT,
    }
