"""Times each stage of a frame for `bench`, with the real video view doing the painting."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PySide6.QtWidgets import QApplication

from app.home.model_library import find_model
from app.operations.benchmark import SIZES, measure_stages
from app.simulation.publisher import benchmark_pictures
from app.system.threads.progress import Notify
from app.ui.application import make_application
from app.ui.widgets.video_view import VideoView
from detector.boxes import Detections
from detector.devices import choose_device
from detector.images import Picture

_VIEW_SIZE = (1056, 594)  # the picture's share of a 1366x768 window


def measure_frames(
    count: int, video: Path | None, model: str | None, device: str, say: Notify
) -> dict[str, Any]:
    path = find_model(model)
    choose_device(device)
    pictures = [
        np.asarray(cv2.resize(each, SIZES["720p"], interpolation=cv2.INTER_AREA), np.uint8)
        for each in itertools.islice(benchmark_pictures(video), count)
    ]
    _ = QApplication.instance() or make_application()
    view = VideoView()
    view.resize(*_VIEW_SIZE)

    def paint(pixels: Picture, boxes: Detections, classes: Sequence[str]) -> None:
        view.show_picture(pixels, boxes, classes)
        view.grab()

    try:
        return {"model": path.stem, "sizes": measure_stages(pictures, path, device, paint, say)}
    finally:
        view.deleteLater()
