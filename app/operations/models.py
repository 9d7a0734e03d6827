"""Tries a model on one frame, puts a model to use, and exports models."""

import shutil
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from app.counting.wording import counts_text
from app.flight.store.database import is_flight
from app.flight.store.flight import Flight
from app.home.model_import import add_model
from app.home.model_library import ONNX, open_for_detection, remember_model
from app.simulation.flight import SimulatedFlight
from app.system.child_process import ERROR_START, start_command
from app.system.threads.progress import Notify, Progress
from app.video.files import VideoFile
from detector.atomic import replacing
from detector.boxes import Detections
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES, Picture, read_picture
from detector.models.card import Card

_POLL_EVERY_S = 0.2


class Trial(NamedTuple):
    """What one model found in one frame."""

    model: Path
    card: Card
    pixels: Picture
    boxes: Detections

    def __str__(self) -> str:
        counts = Counter(self.card.classes[each] for each in self.boxes.class_ids)
        found = counts_text(dict(counts.most_common()))
        return f"{self.model.stem} finds {found or 'nothing'}."


def frame_from(source: Path | None, time_s: float | None) -> Picture:
    """Returns a frame of a flight, video or picture, or a simulated one if there is no source.
    Without a time, it takes the middle frame."""
    if source is None:
        return SimulatedFlight().frame_at(0).pixels
    if is_flight(source):
        with Flight(source) as flight, flight.footage() as footage:
            return footage.shot_at(flight.duration_s / 2 if time_s is None else time_s).pixels
    if source.suffix.lower() in IMAGE_SUFFIXES:
        return read_picture(source)
    with VideoFile(source) as video:
        return video.frame_at(video.duration_s / 2).pixels


def try_model(
    path: Path,
    source: Path | None,
    time_s: float | None,
    device: str,
    notify: Notify,
    progress: Progress,
) -> Trial:
    """Runs a model on one frame, without changing the model in use."""
    progress.begin(f"Trying {path.stem}")
    pixels = frame_from(source, time_s)

    from detector.inference.predictor import Predictor
    from detector.inference.stills import find_objects

    model = open_for_detection(path)
    predictor = Predictor(model, device, notify=notify, cancelled=lambda: progress.cancelled)
    return Trial(path, model.card, pixels, find_objects(predictor, pixels).boxes)


def use_model(path: Path) -> None:
    """Installs a model if it is not installed, checks that it loads, and makes it the default."""
    from detector.inference.loading import open_model

    installed = add_model(path)
    open_model(installed)
    remember_model(installed)


def write_onnx(path: Path, out: Path) -> None:
    """Converts a model to ONNX in this process. It takes a minute, and cannot be interrupted."""
    from detector.inference.loading import open_model
    from detector.inference.onnx_export import export_onnx
    from detector.models.checkpoint import Model

    model = open_model(path)
    if not isinstance(model, Model):
        raise UserError(f"{path.name} cannot be exported: only Skytally and Darknet models can.")
    export_onnx(model, out)


def export_model(path: Path, out: Path, progress: Progress) -> Path:
    """Copies a model to `out`, or converts it if `out` ends in `.onnx`. It can be cancelled."""
    progress.begin(stage := f"Exporting {out.name}")
    if out.suffix.lower() != ONNX:
        with replacing(out) as partial:
            shutil.copyfile(path, partial)
        return out
    # The command runs `write_onnx` in a process of its own, which can be killed.
    with start_command("models", "export", str(path), str(out), "--overwrite") as process:
        said = ""
        try:
            while process.returncode is None:
                progress.begin(f"{stage}, which takes about a minute")
                with suppress(subprocess.TimeoutExpired):
                    said = process.communicate(timeout=_POLL_EVERY_S)[1]
        finally:
            process.kill()
    if process.returncode:
        raise UserError(said.partition(ERROR_START)[2].strip() or f"{out.name} was not written.")
    return out
