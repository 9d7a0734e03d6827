"""Opens a model of any kind, by its file's suffix."""

from dataclasses import replace
from pathlib import Path

from detector.inference.runtime import ForeignModel
from detector.models.card import card_beside, check_file, read_card_beside
from detector.models.checkpoint import Model, load_model
from detector.models.darknet_weights import load_darknet


def open_model(path: Path) -> Model | ForeignModel:
    if path.is_dir():
        from detector.inference.hugging_face_runtime import load_hugging_face

        model = load_hugging_face(path)
    elif path.suffix.lower() == ".onnx":
        from detector.inference.onnx_runtime import load_onnx

        check_file(path)
        model = load_onnx(path)
    else:
        check_file(path)
        return open_to_run(path)
    return replace(model, card=read_card_beside(path)) if card_beside(path).exists() else model


def open_to_run(path: Path) -> Model:
    """Opens a Skytally or Darknet model so that a `Predictor` gives it the fastest runtime."""
    load = load_darknet if path.suffix.lower() == ".weights" else load_model
    return replace(load(path), in_use=True)
