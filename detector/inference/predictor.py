"""Finds objects in whole frames, hiding the tiles, the runtime and a GPU's failures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import TYPE_CHECKING, Literal

import numpy as np

from detector.boxes import Detections
from detector.devices import CPU, choose_device, exclusive_use
from detector.errors import UserError
from detector.images import Picture
from detector.inference.merging import VOTING_SCORE, merge_tiles
from detector.inference.pyramid import merge_levels, pyramid_scales
from detector.inference.runtime import RunnableModel, Runtime, RuntimeOptions
from detector.inference.runtime_choice import start_runtime
from detector.inference.size_consensus import weighed_by_size
from detector.inference.stage_timer import end_stage
from detector.inference.tiling import OVERLAP_PX, PYRAMID_OVERLAP_PX, Tile, plan_tiles

if TYPE_CHECKING:
    from detector.models.checkpoint import Model

# torch reports a failing device, driver or kernel as RuntimeError, and a build without it as
# AssertionError.
_RUNTIME_FAILURES = (RuntimeError, AssertionError, FloatingPointError)


class Predictor:
    """Runs a model on frames of any size, and moves to the CPU if the GPU fails.

    Up to `workers` threads may call `predict` at once, which is more than one only when the `work`
    is a recording. Once `cancelled` returns true, `predict` raises `Cancelled`.
    """

    def __init__(
        self,
        model: "Model | RunnableModel",
        device: str = "auto",
        *,
        work: Literal["pictures", "recording", "live"] = "pictures",
        notify: Callable[[str], None] = lambda message: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        self.card = model.card
        self._model = model
        self._notify = notify
        self._options = RuntimeOptions(
            choose_device(device), cancelled, parallel_frames=work == "recording"
        )
        self._runtime: Runtime
        self._start_or_fall_back()

    @property
    def device_name(self) -> str:
        return self._runtime.name

    @property
    def workers(self) -> int:
        return self._runtime.workers

    @property
    def gains_from_batches(self) -> bool:
        return self._runtime.gains_from_batches

    def predict(
        self,
        frames: Sequence[Picture],
        min_score: float | None = None,
        scales: Sequence[float] | None = None,
    ) -> list[Detections]:
        """Returns the detector's boxes in each frame, best first, down to `min_score` or the
        model's threshold. Each frame is resized by its scale, and its boxes are in its own pixels.

        These boxes are not verified. `find_objects` does that for a still.
        """
        min_score = self.card.threshold if min_score is None else min_score
        pyramids = list(map(self._pyramid, frames, scales or [1.0] * len(frames)))
        repeated = [frame for frame, pyramid in zip(frames, pyramids, strict=True) for _ in pyramid]
        try:
            levels = iter(self._detect(repeated, chain(*pyramids), min(min_score, VOTING_SCORE)))
        except _RUNTIME_FAILURES as error:
            self._fall_back(error)
            return self.predict(frames, min_score, scales)
        found = [
            merge_levels([next(levels) for _ in pyramid], pyramid, self.card.classes)
            for pyramid in pyramids
        ]
        if self.card.checks_sizes:
            sizes = (frame.shape[1::-1] for frame in frames)
            found = list(map(weighed_by_size, found, repeat(self.card.classes), sizes))
        end_stage("merge")
        return [each[each.scores >= min_score] for each in found]

    def predict_unscaled(self, picture: Picture, min_score: float) -> Detections:
        """Like `predict`, for a picture whose objects are known to be of a size that suits it."""
        try:
            (found,) = self._detect([picture], [1.0], min(min_score, VOTING_SCORE))
        except _RUNTIME_FAILURES as error:
            self._fall_back(error)
            return self.predict_unscaled(picture, min_score)
        return found[found.scores >= min_score]

    def _pyramid(self, frame: Picture, scale: float) -> list[float]:
        levels = pyramid_scales(frame.shape[:2], scale) if self.card.has_pyramid else [scale]
        return [level * self.card.input_scale for level in levels]

    def _detect(
        self, frames: Sequence[Picture], scales: Iterable[float], min_score: float
    ) -> list[Detections]:
        runtime = self._runtime
        overlap_px = PYRAMID_OVERLAP_PX if self.card.has_pyramid else OVERLAP_PX
        tilings = [
            plan_tiles(size, runtime.tile_size, overlap_px)
            for size in map(_scaled_size, frames, scales)
        ]
        by_tile = runtime.detect(frames, tilings, min_score)
        return list(map(_in_source_pixels, by_tile, tilings, frames))

    def _start_or_fall_back(self) -> None:
        try:
            with exclusive_use(self._options.device):
                self._runtime = start_runtime(self._model, self._options)
        except _RUNTIME_FAILURES as error:
            self._fall_back(error)

    def _fall_back(self, error: Exception) -> None:
        """Moves from a GPU that failed to the CPU. If the CPU failed, the model is at fault."""
        cause = str(error).strip().split("\n")[0][:200]
        if self._options.device == CPU:
            raise UserError(f"The model failed to run ({cause}). Try another model.") from error
        self._options = replace(self._options, device=CPU)
        self._start_or_fall_back()
        self._notify(f"The GPU failed ({cause}). Detection continues on the CPU, more slowly.")


def _scaled_size(frame: Picture, scale: float) -> tuple[int, int]:
    height, width = (max(round(side * scale), 1) for side in frame.shape[:2])
    return width, height


def _in_source_pixels(
    by_tile: Sequence[Detections], tiles: Sequence[Tile], frame: Picture
) -> Detections:
    found, (height, width, _) = merge_tiles(by_tile, tiles), frame.shape
    to_source = np.array([width / tiles[-1].right, height / tiles[-1].bottom] * 2, np.float32)
    return Detections(found.xyxy * to_source, found.class_ids, found.scores)
