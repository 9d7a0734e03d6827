"""Finds objects in whole frames, hiding the tiles, the runtime and a GPU's failures."""

from collections.abc import Callable, Sequence
from typing import Literal

import cv2
import numpy as np

from detector.boxes import Detections, areas, clipped
from detector.devices import CPU, choose_device
from detector.errors import UserError
from detector.images import Picture
from detector.inference.cuda_runtime import CudaRuntime
from detector.inference.laps import lap
from detector.inference.merging import VOTING_SCORE, merge_tiles, settled
from detector.inference.runtime import ForeignModel, Runtime
from detector.inference.tiling import Tile, plan_tiles
from detector.inference.torch_runtime import TorchRuntime
from detector.models.checkpoint import Model

# torch reports a failing device, driver or kernel as RuntimeError, and a build without it as
# AssertionError.
_RUNTIME_FAILURES = (RuntimeError, AssertionError, FloatingPointError)


class Predictor:
    """For `lanes` threads at a time. Once `cancelled` returns true, `predict` raises `Cancelled`.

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
        self._runtime: Runtime | CudaRuntime
        try:
            self._runtime = self._start()
        except _RUNTIME_FAILURES as error:
            self._fall_back(error)

    @property
    def device_name(self) -> str:
        return self._runtime.name

    @property
    def lanes(self) -> int:
        return getattr(self._runtime, "lanes", 1)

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
        tilings = [plan_tiles(self._scaled_size(each), self._runtime.tile_size) for each in frames]
        try:
            parts = self._examine(frames, tilings, min_score)
        except _RUNTIME_FAILURES as error:
            self._fall_back(error)
            return self.predict(frames, min_score)
        found = list(map(_in_source_pixels, parts, tilings, frames))
        lap("merge")
        return found

    def _start(self) -> Runtime | CudaRuntime:
        if isinstance(self._model, ForeignModel):
            return self._model.start(self._device, self._cancelled)
        if self._device == CPU and self._model.in_use:
            from detector.inference.openvino_runtime import OpenVinoRuntime

            live, lanes = self._work == "live", self._work == "recording"
            return OpenVinoRuntime(self._model.network, self._cancelled, live=live, lanes=lanes)
        kind = CudaRuntime if self._device.type == "cuda" else TorchRuntime
        return kind(self._model.network, self._device, self._cancelled)

    def _scaled_size(self, frame: Picture) -> tuple[int, int]:
        height, width = (max(round(side * self.card.input_scale), 1) for side in frame.shape[:2])
        return width, height

    def _examine(
        self, frames: Sequence[Picture], tilings: Sequence[Sequence[Tile]], min_score: float
    ) -> list[list[Detections]]:
        if isinstance(self._runtime, CudaRuntime):
            return self._runtime.examine(frames, tilings, min_score)
        return [
            [_examine_tile(self._runtime, picture, tile, min_score) for tile in tiles]
            for picture, tiles in zip(map(self._resized, frames), tilings, strict=True)
        ]

    def _resized(self, frame: Picture) -> Picture:
        if self.card.input_scale == 1:
            return frame
        method = cv2.INTER_AREA if self.card.input_scale < 1 else cv2.INTER_LINEAR
        return np.asarray(
            cv2.resize(frame, self._scaled_size(frame), interpolation=method), np.uint8
        )

    def _fall_back(self, error: Exception) -> None:
        cause = str(error).strip().split("\n")[0][:200]
        if self._device == CPU:
            raise UserError(f"The model failed to run ({cause}). Try another model.") from error
        self._device = CPU
        self._runtime = self._start()
        self._notify(f"The GPU failed ({cause}). Detection continues on the CPU, more slowly.")


def _examine_tile(runtime: Runtime, picture: Picture, tile: Tile, min_score: float) -> Detections:
    piece = picture[tile.top : tile.bottom, tile.left : tile.right]
    found = runtime.propose(piece, min(min_score, VOTING_SCORE))
    xyxy = clipped(found.xyxy + np.array(tile[:2] * 2, np.float32), tile)
    found = settled(Detections(xyxy, found.class_ids, found.scores)[areas(xyxy) >= 1])
    lap("merge")
    return found[found.scores >= min_score]


def _in_source_pixels(
    parts: Sequence[Detections], tiles: Sequence[Tile], frame: Picture
) -> Detections:
    found, (height, width, _) = merge_tiles(parts, tiles), frame.shape
    back = np.array([width / tiles[-1].right, height / tiles[-1].bottom] * 2, np.float32)
    return Detections(found.xyxy * back, found.class_ids, found.scores)
