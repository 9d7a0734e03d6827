"""Finds objects in whole frames, hiding the tiles, the runtime and a GPU's failures."""

from collections.abc import Callable, Sequence
from typing import Literal

import cv2
import numpy as np

from detector.boxes import Detections, areas, clipped
from detector.devices import CPU, choose_device, exclusive_use
from detector.errors import UserError
from detector.images import Picture
from detector.inference.cuda_runtime import CudaRuntime
from detector.inference.merging import VOTING_SCORE, merge_tiles, settled
from detector.inference.overview import OVERVIEW_SCALE, in_doubt, reconsidered
from detector.inference.runtime import ForeignModel, Runtime
from detector.inference.stage_timer import lap
from detector.inference.tiling import Tile, plan_tiles
from detector.inference.torch_runtime import TorchRuntime
from detector.models.checkpoint import Model

# torch reports a failing device, driver or kernel as RuntimeError, and a build without it as
# AssertionError.
_RUNTIME_FAILURES = (RuntimeError, AssertionError, FloatingPointError)


class Predictor:
    """For `workers` threads at a time. Once `cancelled` returns true, `predict` raises `Cancelled`.

    On a CPU, a model from `open_model` runs in OpenVINO and any other in torch. Only for "live"
    does torch stand in during the conversion, so all other work gives the same boxes every time.
    """

    def __init__(
        self,
        model: Model | ForeignModel,
        device: str = "auto",
        *,
        work: Literal["pictures", "recording", "live"] = "pictures",
        notify: Callable[[str], None] = lambda message: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        self.card = model.card
        self._model = model
        self._work = work
        self._notify = notify
        self._cancelled = cancelled
        self._device = choose_device(device)
        self._half = self._device.type == "cuda" and isinstance(model, Model)
        self._runtime: Runtime | CudaRuntime
        self._start_or_fall_back()

    @property
    def device_name(self) -> str:
        return self._runtime.name

    @property
    def workers(self) -> int:
        return getattr(self._runtime, "workers", 1)

    @property
    def is_preparing(self) -> bool:
        """Whether it is about to get faster."""
        return getattr(self._runtime, "is_preparing", False)

    @property
    def gains_from_batches(self) -> bool:
        return isinstance(self._runtime, CudaRuntime)

    def predict(
        self, frames: Sequence[Picture], min_score: float | None = None
    ) -> list[Detections]:
        """Each frame's boxes, best first, down to `min_score` or the model's own threshold."""
        min_score = self.card.threshold if min_score is None else min_score
        scale = self.card.input_scale
        try:
            found = self._examine(frames, scale, min(min_score, VOTING_SCORE))
            for index, frame in enumerate(frames if self._takes_overviews else ()):
                if (doubted := in_doubt(found[index], scale)).any():
                    (overview,) = self._examine([frame], scale * OVERVIEW_SCALE, VOTING_SCORE)
                    found[index] = reconsidered(found[index], doubted, overview)
        except _RUNTIME_FAILURES as error:
            self._fall_back(error)
            return self.predict(frames, min_score)
        return [each[each.scores >= min_score] for each in found]

    @property
    def _takes_overviews(self) -> bool:
        """The others see to a stride of 32, and mostly learn from large objects."""
        return isinstance(self._model, Model) and not self._model.network.architecture.is_darknet

    def _start_or_fall_back(self) -> None:
        try:
            with exclusive_use(self._device):
                self._runtime = self._start()
        except _RUNTIME_FAILURES as error:
            self._fall_back(error)

    def _start(self) -> Runtime | CudaRuntime:
        if isinstance(self._model, ForeignModel):
            return self._model.start(self._device, self._cancelled)
        if self._device == CPU and self._model.in_use:
            from detector.inference.openvino_runtime import OpenVinoRuntime

            live, workers = self._work == "live", self._work == "recording"
            return OpenVinoRuntime(self._model.network, self._cancelled, live=live, workers=workers)
        if self._device.type == "cuda":
            return CudaRuntime(self._model.network, self._device, self._cancelled, self._half)
        return TorchRuntime(self._model.network, self._device, self._cancelled)

    def _examine(
        self, frames: Sequence[Picture], scale: float, min_score: float
    ) -> list[Detections]:
        runtime = self._runtime
        tilings = [plan_tiles(_scaled_size(each, scale), runtime.tile_size) for each in frames]
        if isinstance(runtime, CudaRuntime):
            with exclusive_use(self._device):
                parts = runtime.examine(frames, tilings, min_score)
        else:
            pictures = (_resized(each, scale) for each in frames)
            parts = [
                [self._examine_tile(runtime, picture, tile, min_score) for tile in tiles]
                for picture, tiles in zip(pictures, tilings, strict=True)
            ]
        found = list(map(_in_source_pixels, parts, tilings, frames))
        lap("merge")
        return found

    def _examine_tile(
        self, runtime: Runtime, picture: Picture, tile: Tile, min_score: float
    ) -> Detections:
        piece = picture[tile.top : tile.bottom, tile.left : tile.right]
        with exclusive_use(self._device):  # for one tile, so that live video gets its turn
            found = runtime.propose(piece, min_score)
        xyxy = clipped(found.xyxy + np.array(tile[:2] * 2, np.float32), tile)
        found = settled(Detections(xyxy, found.class_ids, found.scores)[areas(xyxy) >= 1])
        lap("merge")
        return found

    def _fall_back(self, error: Exception) -> None:
        cause = str(error).strip().split("\n")[0][:200]
        if self._device == CPU:
            raise UserError(f"The model failed to run ({cause}). Try another model.") from error
        if self._half and isinstance(error, FloatingPointError):
            # Some cards, such as the GTX 16 series, give NaN in fp16 alone.
            self._half = False
            self._start_or_fall_back()
            return
        self._device = CPU
        self._start_or_fall_back()
        self._notify(f"The GPU failed ({cause}). Detection continues on the CPU, more slowly.")


def _scaled_size(frame: Picture, scale: float) -> tuple[int, int]:
    height, width = (max(round(side * scale), 1) for side in frame.shape[:2])
    return width, height


def _resized(frame: Picture, scale: float) -> Picture:
    if scale == 1:
        return frame
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(frame, _scaled_size(frame, scale), interpolation=method), np.uint8)


def _in_source_pixels(
    parts: Sequence[Detections], tiles: Sequence[Tile], frame: Picture
) -> Detections:
    found, (height, width, _) = merge_tiles(parts, tiles), frame.shape
    back = np.array([width / tiles[-1].right, height / tiles[-1].bottom] * 2, np.float32)
    return Detections(found.xyxy * back, found.class_ids, found.scores)
