"""Opens a Skytally model so that a CPU runs its cached conversion, with no need for torch."""

import functools
import hashlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from detector.devices import CPU
from detector.errors import UserError
from detector.inference.conversion_cache import ConversionCache
from detector.inference.runtime import RunnableModel, Runtime, RuntimeOptions
from detector.inference.runtime_choice import start_runtime
from detector.models.card import read_card

if TYPE_CHECKING:
    from detector.models.checkpoint import Model

_DETECTOR = Path(__file__).parents[1]
_CONVERTER_SOURCES = ("models/*.py", "inference/openvino_*.py", "inference/torch_runtime.py")


def open_cached(path: Path, cache: ConversionCache) -> RunnableModel:
    """Reads the model's card. Its weights are loaded and checked only if a runtime needs them."""
    card, file_digest = read_card(path), _digest(path)

    @functools.cache
    def load() -> "Model":
        from detector.models.checkpoint import load_model

        model = load_model(path)
        if model.card != card or _digest(path) != file_digest:
            raise UserError(f"{path.name} changed while it was being opened. Open it again.")
        return model

    def start(options: RuntimeOptions) -> Runtime:
        if options.device != CPU or card.architecture is None:  # `load` refuses the latter
            return start_runtime(load(), options)

        from detector.inference.openvino_runtime import Converted, OpenVinoRuntime, describe_target

        key = f"{file_digest} {_converter_digest()} {describe_target()}"
        if stored := cache.read(key):
            with suppress(RuntimeError):  # OpenVINO may refuse what another computer stored
                converted = msgspec.msgpack.decode(stored, type=Converted)
                return OpenVinoRuntime(converted, card.architecture, options)

        from detector.inference.openvino_conversion import convert

        converted = convert(load().network)
        cache.write(key, msgspec.msgpack.encode(converted))
        return OpenVinoRuntime(converted, card.architecture, options)

    return RunnableModel(card, start)


def _converter_digest() -> str:
    """Returns a digest of the code that decides a conversion, so no version needs to be raised."""
    sources = sorted(path for pattern in _CONVERTER_SOURCES for path in _DETECTOR.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
