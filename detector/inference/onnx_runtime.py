"""Runs detection models that Ultralytics or `models export` wrote as ONNX, on the CPU."""

import ast
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np

from detector.boxes import Detections
from detector.devices import CPU
from detector.errors import UserError
from detector.images import Picture
from detector.inference.onnx_layouts import Layout, UnknownLayout, decode, recognise
from detector.inference.runtime import (
    RunnableModel,
    RuntimeOptions,
    TileByTileRuntime,
    padded,
    require_numbers,
)
from detector.inference.stage_timer import end_stage
from detector.inference.tiling import TILE_PX
from detector.models.card import Card, card_from, damaged, distinct_names
from detector.onnx_library import onnxruntime

_TILE_SIDES_PX = range(64, 4097)
_BATCH_SIZES = range(1, 65)
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_ERRORS_ONLY = 3
_EXPORT_COMMAND = "yolo export model=YOURS.pt format=onnx"


@dataclass
class _Network:
    """An opened ONNX model, and how to give it pictures and read its results."""

    session: onnxruntime.InferenceSession
    path: Path
    class_count: int
    tile_size: tuple[int, int]
    pads_to_tile: bool
    channels: int = 3
    layout: Layout = "v8"

    def raw_output(self, picture: Picture) -> np.ndarray:
        """Runs the model on one tile, and returns its first output without the batch dimension."""
        pixels = padded(picture, self.tile_size if self.pads_to_tile else None)
        if self.channels == 1:
            pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)[..., None]
        (entry,) = self.session.get_inputs()
        batch_size = entry.shape[0] if isinstance(entry.shape[0], int) else 1
        planes = np.divide(
            pixels.transpose(2, 0, 1), 255, dtype=_INPUT_TYPES[entry.type], order="C"
        )
        try:
            outputs = self.session.run(None, {entry.name: planes[None].repeat(batch_size, axis=0)})
        except Exception as error:  # its errors share no base class
            raise RuntimeError(str(error)) from error
        shape = np.shape(outputs[0])
        if len(shape) != 3 or shape[0] != batch_size:
            raise _refusal(self.path, f"gives results of shape {shape}, not a table of boxes")
        return np.asarray(outputs[0][0], np.float32)


class OnnxRuntime(TileByTileRuntime):
    def __init__(self, network: _Network, options: RuntimeOptions) -> None:
        super().__init__("CPU (ONNX Runtime)", network.tile_size, CPU, options.cancelled)
        self._network = network

    def propose(self, picture: Picture, min_score: float) -> Detections:
        network = self._network
        output = network.raw_output(picture)
        end_stage("network")
        require_numbers(np.isfinite(output).all())
        try:
            found = decode(output, network.layout, network.class_count, self.tile_size)
        except UnknownLayout as error:
            raise _refusal(network.path, str(error)) from None
        return found[(found.scores >= min_score) & (found.scores > 0)]


def load_onnx(path: Path) -> RunnableModel:
    """Opens an ONNX model, and works out its classes, its tile size and its output's layout."""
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
        tile_size = (TILE_PX, TILE_PX)
        network = _Network(session, path, len(own.classes), tile_size, pads_to_tile=False)
        origin = own.architecture.name if own.architecture else "Skytally"
        card = msgspec.structs.replace(own, architecture=None, network=f"{origin} as ONNX")
        return RunnableModel(card, partial(OnnxRuntime, network))

    classes = _class_names(metadata, path)
    channels, height, width = _input_shape(session, metadata, path)
    network = _Network(
        session, path, len(classes), (width, height), pads_to_tile=True, channels=channels
    )
    network.layout, row_count = _find_layout(network, metadata)
    limits = []
    if network.layout not in ("v5", "v8") and row_count:
        limits.append(
            f"It finds at most {row_count} objects in each {width}x{height} tile of a frame."
        )
    if channels == 1:
        limits.append("It sees every picture in grey.")
    card = Card(
        network=f"ONNX with {network.layout} outputs, on {width}x{height} tiles",
        classes=classes,
        threshold=0.25,
        licence=metadata.get("license", ""),
        training_data=tuple(filter(None, [metadata.get("description")])),
        limits=tuple(limits),
    )
    return RunnableModel(card, partial(OnnxRuntime, network))


def _find_layout(network: _Network, metadata: dict[str, str]) -> tuple[Layout, int]:
    """Runs the model once. Returns the layout of its output, and the number of rows in it."""
    try:
        output = network.raw_output(np.full((1, 1, 3), 255, np.uint8))
    except RuntimeError as error:
        raise damaged(network.path, f"it does not run: {str(error)[-160:]}") from None
    if not np.isfinite(output).all():
        raise damaged(network.path, "its results are not numbers")
    # Older exports name no head, and their description is "Ultralytics NETWORK model trained on…".
    kind = metadata.get("head") or metadata.get("description", "").partition(" trained on")[0]
    options = _literal(metadata.get("args", ""))
    has_nms = isinstance(options, dict) and bool(options.get("nms"))
    try:
        layout = recognise(
            output,
            network.class_count,
            network.tile_size,
            said_to_be_rt_detr=bool(re.search("rt.?detr", kind, re.IGNORECASE)),
            said_to_be_end_to_end=has_nms or metadata.get("end2end") == "True",
        )
        decode(output, layout, network.class_count, network.tile_size)  # which checks the scores
    except UnknownLayout as error:
        raise _refusal(network.path, str(error)) from None
    return layout, len(output)


def _refusal(path: Path, fault: str) -> UserError:
    return UserError(
        f"{path.name} {fault}. Export a detection model with Ultralytics: {_EXPORT_COMMAND}"
    )


def _literal(text: str) -> Any:
    """Parses a Python literal, as Ultralytics stores its values, without running any code."""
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
            f"{_EXPORT_COMMAND}"
        )
    return distinct_names(map(str, names))


def _input_shape(
    session: onnxruntime.InferenceSession, metadata: dict[str, str], path: Path
) -> tuple[int, int, int]:
    """Returns the input's channels, height and width, from the metadata if the graph is open."""
    inputs = session.get_inputs()
    if len(inputs) != 1 or len(inputs[0].shape) != 4:
        raise _refusal(path, "takes something other than one picture")
    if inputs[0].type not in _INPUT_TYPES:
        raise _refusal(path, f"takes its pixels as {inputs[0].type}, not as fp32 or fp16")
    stated_size = _literal(metadata.get("imgsz", "640"))
    if not isinstance(stated_size, list | tuple) or len(stated_size) != 2:
        stated_size = [stated_size, stated_size]
    stated = [1, _literal(metadata.get("channels", "3")), *stated_size]
    shape = [
        side if isinstance(side, int) else default
        for side, default in zip(inputs[0].shape, stated, strict=True)
    ]
    batch_size, channels, height, width = shape
    if batch_size not in _BATCH_SIZES or not all(side in _TILE_SIDES_PX for side in shape[2:]):
        raise _refusal(
            path,
            f"takes input of shape {tuple(shape)}, not up to 64 pictures with their channels "
            "first and 64 to 4096 pixels a side",
        )
    if channels not in (1, 3):
        raise UserError(
            f"{path.name} takes pictures of {channels} channels, and Skytally has only colour "
            "and grey ones to give it. Use a model that was trained on one of those."
        )
    return int(channels), int(height), int(width)
