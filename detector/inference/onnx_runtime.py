"""Runs detection models that Ultralytics or `models export` wrote as ONNX, on the CPU."""

import ast
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it reports usage over the network by default

import msgspec
import numpy as np
import onnxruntime

from detector.boxes import Detections
from detector.errors import UserError
from detector.images import Picture
from detector.inference.laps import lap
from detector.inference.runtime import PADDING_GREY, ForeignModel
from detector.inference.tiling import TILE_PX
from detector.models.architecture import SIDE_MULTIPLE_PX
from detector.models.card import Card, card_from, damaged, distinct_names

onnxruntime.disable_telemetry_events()

_Layout = Literal["v5", "v8", "end-to-end"]
_TILE_SIDES_PX = range(64, 4097)
_LARGEST_BATCH = 64
_ERRORS_ONLY = 3


@dataclass
class OnnxRuntime:
    session: onnxruntime.InferenceSession
    tile_size: tuple[int, int]
    pads_to_tile: bool
    layout: _Layout = "v8"
    name: str = "CPU (ONNX Runtime)"

    def propose(self, picture: Picture, min_score: float) -> Detections:
        rows = self.raw_output(picture)
        lap("network")
        if not np.isfinite(rows).all():
            raise FloatingPointError("the network's results are not numbers")
        if self.layout == "end-to-end":
            found = Detections(rows[:, :4], rows[:, 5].astype(np.int64), rows[:, 4])
        else:
            rows = rows.T if self.layout == "v8" else rows
            scores = rows[:, 4:] if self.layout == "v8" else rows[:, 5:] * rows[:, 4:5]
            centres, half = rows[:, :2], rows[:, 2:4] / 2
            xyxy = np.hstack([centres - half, centres + half])
            found = Detections(xyxy, scores.argmax(axis=1), scores.max(axis=1))
        return found[found.scores >= min_score]

    def raw_output(self, picture: Picture) -> np.ndarray:
        height, width, _ = picture.shape
        right, below = -width % SIDE_MULTIPLE_PX, -height % SIDE_MULTIPLE_PX
        if self.pads_to_tile:
            right, below = self.tile_size[0] - width, self.tile_size[1] - height
        padded = np.pad(picture, ((0, below), (0, right), (0, 0)), constant_values=PADDING_GREY)
        (entry,) = self.session.get_inputs()
        kind = np.float16 if "float16" in entry.type else np.float32
        batch = entry.shape[0] if isinstance(entry.shape[0], int) else 1
        x = np.divide(padded.transpose(2, 0, 1), 255, dtype=kind, order="C")[None].repeat(
            batch, axis=0
        )
        try:
            return self.session.run(None, {entry.name: x})[0][0].astype(np.float32)
        except Exception as error:  # its errors share no base class
            raise RuntimeError(str(error)) from error


def load_onnx(path: Path) -> ForeignModel:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ERRORS_ONLY
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:
        raise damaged(path, f"ONNX Runtime says: {str(error).strip()[-160:]}") from None
    metadata = session.get_modelmeta().custom_metadata_map
    if (task := metadata.get("task", "detect")) != "detect":
        raise UserError(f"{path.name} is a {task[:20]} model. Export a detection model instead.")
    if "skytally_format" in metadata:
        own = card_from(metadata, path)
        runtime = OnnxRuntime(session, (TILE_PX, TILE_PX), pads_to_tile=False)
        origin = own.architecture.name if own.architecture else "Skytally"
        card = msgspec.structs.replace(own, architecture=None, network=f"{origin} as ONNX")
        return ForeignModel(card, lambda device, cancelled: runtime)

    classes = _class_names(metadata, path)
    runtime = OnnxRuntime(session, _input_size(session, metadata, path), pads_to_tile=True)
    try:
        shape = runtime.raw_output(np.zeros((1, 1, 3), np.uint8)).shape
    except RuntimeError as error:
        raise damaged(path, f"it does not run: {str(error)[-160:]}") from None
    runtime.layout = _layout(shape, len(classes), runtime.tile_size, path)
    width, height = runtime.tile_size
    limit = f"It finds at most {shape[0]} objects in each {width}x{height} tile of a frame."
    card = Card(
        network=f"ONNX with {runtime.layout} outputs, on {width}x{height} tiles",
        classes=classes,
        threshold=0.25,
        licence=metadata.get("license", ""),
        training_data=tuple(filter(None, [metadata.get("description")])),
        limits=(limit,) if runtime.layout == "end-to-end" else (),
    )
    return ForeignModel(card, lambda device, cancelled: runtime)


def _literal(text: str) -> Any:
    """Ultralytics stores values as Python would print them. This reads, and never runs, them."""
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def _class_names(metadata: dict[str, str], path: Path) -> tuple[str, ...]:
    names = _literal(metadata.get("names", ""))
    if isinstance(names, dict):
        names = {str(key): name for key, name in names.items()}
        names = [names.get(str(class_id)) for class_id in range(len(names))]
    if not isinstance(names, list) or not names or None in names:
        raise UserError(
            f"{path.name} does not name its classes. Export it again with Ultralytics: "
            "yolo export model=YOURS.pt format=onnx"
        )
    return distinct_names(map(str, names))


def _input_size(
    session: onnxruntime.InferenceSession, metadata: dict[str, str], path: Path
) -> tuple[int, int]:
    inputs = session.get_inputs()
    stated = _literal(metadata.get("imgsz", ""))
    usual = stated if isinstance(stated, list) and len(stated) == 2 else [640, 640]
    if len(inputs) == 1 and len(shape := inputs[0].shape) == 4:
        batch, channels, height, width = (
            side if isinstance(side, int) else default
            for side, default in zip(shape, [1, 3, *usual], strict=True)
        )
        fits = height in _TILE_SIDES_PX and width in _TILE_SIDES_PX
        if fits and channels == 3 and batch <= _LARGEST_BATCH:
            return int(width), int(height)
    raise UserError(
        f"{path.name} does not take one colour picture of 64 to 4096 pixels a side. "
        "Export it again with Ultralytics' usual settings."
    )


def _layout(shape: tuple[int, ...], class_count: int, size: tuple[int, int], path: Path) -> _Layout:
    if len(shape) == 2:
        rows, columns = shape
        cells = size[0] * size[1] // 8**2
        # With one class, v5's rows are as long as end-to-end ones, but it has three at each cell.
        if columns == 5 + class_count and rows >= 3 * cells:
            return "v5"
        if rows == 4 + class_count and columns > 6:
            return "v8"
        if columns == 6:
            return "end-to-end"
    raise UserError(
        f"{path.name} gives results of shape {shape}, which for {class_count} classes is none of "
        "the v5, v8/11 and end-to-end layouts. Export a detection model with Ultralytics."
    )
