"""Finds objects in whole frames, hiding the tiles, the runtime and a GPU's failures."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from detector.boxes import Detections, areas, clipped
from detector.devices import CPU, choose_device
from detector.errors import UserError
from detector.images import Picture
from detector.inference.merging import merge_tiles, suppress_duplicates
from detector.inference.runtime import ForeignModel, Runtime
from detector.inference.tiling import Tile, plan_tiles
from detector.inference.torch_runtime import TorchRuntime
from detector.models.checkpoint import Model

# torch reports a failing device, driver or kernel as RuntimeError, and a build without it as
# AssertionError.
_RUNTIME_FAILURES = (RuntimeError, AssertionError, FloatingPointError)


class Predictor:
    """For one thread at a time. Once `cancelled` returns true, `predict` raises `Cancelled`."""

    def __init__(
        self,
        model: Model | ForeignModel,
        device: str = "auto",
        *,
        notify: Callable[[str], None] = lambda message: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        self.card = model.card
        self._model = model
        self._notify = notify
        self._cancelled = cancelled
        self._device = choose_device(device)
        self._runtime: Runtime
        try:
            self._runtime = self._start()
        except _RUNTIME_FAILURES as error:
            self._fall_back(error)

    @property
    def device_name(self) -> str:
        return self._runtime.name

    def predict(
        self, frames: Sequence[Picture], min_score: float | None = None
    ) -> list[Detections]:
        """Each frame's boxes, best first, down to `min_score` or the model's own threshold."""
        min_score = self.card.threshold if min_score is None else min_score
        return [self._examine(frame, min_score) for frame in frames]

    def _start(self) -> Runtime:
        if isinstance(self._model, ForeignModel):
            return self._model.start(self._device, self._cancelled)
        return TorchRuntime(self._model.network, self._device, self._cancelled)

    def _examine(self, frame: Picture, min_score: float) -> Detections:
        height, width, _ = frame.shape
        if (scale := self.card.input_scale) != 1:
            size = (max(round(width * scale), 1), max(round(height * scale), 1))
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            frame = np.asarray(cv2.resize(frame, size, interpolation=method), np.uint8)
        tiles = plan_tiles((frame.shape[1], frame.shape[0]), self._runtime.tile_size)
        found = merge_tiles([self._examine_tile(frame, tile, min_score) for tile in tiles], tiles)
        back = np.array([width / frame.shape[1], height / frame.shape[0]] * 2, np.float32)
        return Detections(found.xyxy * back, found.class_ids, found.scores)

    def _examine_tile(self, frame: Picture, tile: Tile, min_score: float) -> Detections:
        pixels = frame[tile.top : tile.bottom, tile.left : tile.right]
        try:
            found = self._runtime.propose(pixels, min_score)
        except _RUNTIME_FAILURES as error:
            self._fall_back(error)
            return self._examine_tile(frame, tile, min_score)
        xyxy = clipped(found.xyxy + np.array(tile[:2] * 2, np.float32), tile)
        found = Detections(xyxy, found.class_ids, found.scores)
        return suppress_duplicates(found[areas(xyxy) >= 1])

    def _fall_back(self, error: Exception) -> None:
        cause = str(error).strip().split("\n")[0][:200]
        if self._device == CPU:
            raise UserError(f"The model failed to run ({cause}). Try another model.") from error
        self._device = CPU
        self._runtime = self._start()
        self._notify(f"The GPU failed ({cause}). Detection continues on the CPU, more slowly.")
