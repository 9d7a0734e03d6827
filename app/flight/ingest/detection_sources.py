"""Where an examination gets each frame's boxes: from a model, or from a file of them."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from app.flight.ingest.mot import MotBoxes
from app.flight.ingest.thermal_hint import ThermalHint
from app.flight.store.examination import ENGINE_VERSION, Method
from app.home.model_library import open_for_detection
from detector.boxes import Detections
from detector.images import Picture
from detector.models.card import Card
from detector.verification.network import network_digest

FILE_THRESHOLD = 0.3


@dataclass(frozen=True)
class DetectionSource:
    method: Method
    find: Callable[[Picture, int, float, float], Detections]
    """Takes a frame's pixels, its number counted from 1, the lowest score wanted and a scale."""
    last_frame: int = 0
    """The last frame that a file of boxes mentions."""
    workers: int = 1
    """How many threads may use `find` at once."""
    find_in_mosaic: Callable[[Picture, float], Detections] | None = None
    """Takes a mosaic of windows and the lowest score. A source without it searches every frame."""
    former_classes: Mapping[str, str] = field(default_factory=dict)
    """The classes that the operator renamed in the model, as on its card."""


def model_detections(
    path: Path,
    device: str,
    lowest_score: float,
    notify: Callable[[str], None],
    cancelled: Callable[[], bool] = lambda: False,
) -> DetectionSource:
    from detector.cores import leave_cores
    from detector.inference.predictor import Predictor

    leave_cores(0)
    model, hint = open_for_detection(path), ThermalHint(path, notify)
    predictor = Predictor(model, device, work="recording", notify=notify, cancelled=cancelled)

    def find(pixels: Picture, _: int, lowest: float, scale: float) -> Detections:
        leave_cores(0)
        hint.look_at(pixels)
        return predictor.predict([pixels], lowest, [scale])[0]

    return DetectionSource(
        model_method(path, model.card, lowest_score),
        find,
        workers=predictor.workers,
        find_in_mosaic=predictor.predict_unscaled,
        former_classes=model.card.former_classes,
    )


def model_method(path: Path, card: Card, lowest_score: float) -> Method:
    method = _method(path, card.classes, card.threshold, min(lowest_score, card.threshold))
    # A card can lie beside its weights, and change while they stay the same.
    settings = msgspec.json.encode(
        [card.architecture, card.classes, card.input_scale, card.threshold]
    )
    card_hash = hashlib.sha256(settings).hexdigest()[:16]
    return msgspec.structs.replace(
        method,
        path=str(path.absolute()),
        licence=card.licence,
        card=card_hash,
        input_scale=card.input_scale,
        verifier=network_digest() if card.calibration else "",
        calibration=card.calibration,
    )


def file_detections(path: Path, lowest_score: float) -> DetectionSource:
    boxes = MotBoxes(path)
    return DetectionSource(
        _method(path, ("object",), FILE_THRESHOLD, lowest_score),
        lambda pixels, number, lowest, _: boxes.in_frame(number, pixels.shape[1::-1], lowest),
        boxes.last_frame,
    )


def _method(path: Path, classes: tuple[str, ...], threshold: float, lowest_score: float) -> Method:
    digest = hashlib.sha256()
    for part in sorted(filter(Path.is_file, [path, *(path.iterdir() if path.is_dir() else ())])):
        with part.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return Method(
        name=path.stem,
        licence="",
        weights=digest.hexdigest(),
        engine=ENGINE_VERSION,
        classes=classes,
        threshold=threshold,
        lowest_score=lowest_score,
    )
