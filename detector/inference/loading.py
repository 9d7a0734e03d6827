"""Opens a model of any kind, by its file's suffix, and imports only what that kind needs."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from detector.inference.cached_model import open_cached
from detector.inference.conversion_cache import ConversionCache
from detector.inference.runtime import RunnableModel
from detector.models.card import card_beside, check_file, read_card_beside

if TYPE_CHECKING:
    from detector.models.checkpoint import Model


def open_model(path: Path, cache: ConversionCache | None = None) -> "Model | RunnableModel":
    """Opens a model for a `Predictor`.

    A Skytally model comes with its torch network, unless a `cache` is given. It is then only
    runnable, and once the cache holds its conversion a CPU runs it without importing torch.
    """
    if path.is_dir():
        from detector.inference.hugging_face_runtime import load_hugging_face

        model = load_hugging_face(path)
    elif path.suffix.lower() == ".onnx":
        from detector.inference.onnx_runtime import load_onnx

        check_file(path)
        model = load_onnx(path)
    else:
        check_file(path)
        return open_cached(path, cache) if cache and not _is_darknet(path) else open_to_run(path)
    return replace(model, card=read_card_beside(path)) if card_beside(path).exists() else model


def open_to_run(path: Path) -> "Model":
    """Loads a Skytally or Darknet model, marked so that a `Predictor` uses the fastest runtime."""
    from detector.models.checkpoint import load_model
    from detector.models.darknet_weights import load_darknet

    load = load_darknet if _is_darknet(path) else load_model
    return replace(load(path), is_final=True)


def _is_darknet(path: Path) -> bool:
    return path.suffix.lower() == ".weights"
