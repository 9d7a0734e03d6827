"""Knows which files a Hugging Face model needs, checks them, and downloads them by name."""

import importlib.util
import os
import re
import sys
from pathlib import Path

from detector.errors import UserError
from detector.models.card import MAX_FILE_BYTES

_PATTERNS = ("*.json", "*.safetensors", "README.md")  # never pickles, never code


def is_hub_name(text: str) -> bool:
    """Returns whether the text has the form of a hub name, such as `facebook/detr-resnet-50`."""
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text, re.ASCII))


def files_in(folder: Path) -> list[Path]:
    """Returns the files in a model's folder that are needed and safe to open."""
    return sorted(path for pattern in _PATTERNS for path in folder.glob(pattern))


def check_folder(folder: Path) -> None:
    """Refuses a folder that is not a Hugging Face model that can be run here."""
    if not (folder / "config.json").is_file():
        raise UserError(f"{folder} is not a Hugging Face model, as it has no config.json.")
    if not any(folder.glob("*.safetensors")):
        raise UserError(
            f"{folder.name} has no .safetensors weights. Skytally never opens pickles such as "
            "pytorch_model.bin: save the model again with transformers' save_pretrained."
        )
    if sum(file.stat().st_size for file in files_in(folder)) > MAX_FILE_BYTES:
        raise UserError(
            f"{folder.name} is over {MAX_FILE_BYTES // 10**9} GB, too large for a model."
        )
    _require_transformers()


def download(name: str) -> Path:
    """Downloads a model, and returns its folder in the hub's cache."""
    _require_transformers()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=list(_PATTERNS)))
    except Exception as error:  # the hub and its HTTP client share no base class
        raise UserError(
            f"There is no file at {name}, and no model of that name could be fetched from Hugging "
            f"Face ({type(error).__name__}). Check the name and the network."
        ) from None


def licence_of(folder: Path) -> str:
    """Returns the licence that a model's README names, or an empty text."""
    readme = folder / "README.md"
    text = readme.read_text("utf-8", "replace") if readme.is_file() else ""
    match = re.search(r"^license: *(\S.*)", text, re.MULTILINE)
    return match[1].strip() if match else ""


def _require_transformers() -> None:
    if importlib.util.find_spec("transformers") is None:
        raise UserError(
            "Hugging Face models need an extra library. "
            f'Run: "{sys.executable}" -m pip install "transformers>=5"'
        )
