"""Brings a model into the library. Nothing that is there is ever replaced."""

import filecmp
import itertools
import shutil
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np

from app.home.model_library import (
    HUGGING_FACE,
    ONNX,
    OWN,
    installed_models,
    looks_like_model,
    taken_names,
)
from app.home.paths import home
from detector.errors import UserError
from detector.models import hugging_face_files
from detector.models.card import card_beside, check_file, opened, write_card_beside

_ABANDONED_AFTER_S = 3600


def add_model(source: str | Path, input_scale: float | None = None, name: str = "") -> Path:
    """Adds a file, a folder or a Hugging Face name, if the model runs, and returns its new path."""
    path = Path(source)
    name = name or (path.absolute().name if path.is_dir() else path.stem)
    if path in installed_models().values() and input_scale is None:
        return path
    if (
        not path.exists()
        and hugging_face_files.is_hub_name(str(source))
        and not looks_like_model(path)
    ):
        name, path = path.name, hugging_face_files.download(str(source))
    if not path.is_dir():
        check_file(path)  # refuses a pickle without the wait for torch

    from detector.inference.loading import open_model
    from detector.inference.predictor import Predictor
    from detector.models.checkpoint import Model, save_model

    model = open_model(path)
    Predictor(model, "cpu").predict([np.zeros((64, 64, 3), np.uint8)])
    card = msgspec.structs.replace(model.card, input_scale=input_scale or model.card.input_scale)
    library = home() / "models"
    library.mkdir(parents=True, exist_ok=True)
    for abandoned in library.glob(".partial-*"):  # by a window that closed while copying
        if time.time() - abandoned.stat().st_mtime > _ABANDONED_AFTER_S:
            shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=library, prefix=".partial-") as scratch:
        suffix = OWN if isinstance(model, Model) else HUGGING_FACE if path.is_dir() else ONNX
        staged = Path(scratch, f"model{suffix}")
        if isinstance(model, Model):
            save_model(Model(model.network, card), staged)
            return _install(staged, name)
        write_card_beside(staged, card)
        if path.is_dir():
            staged.mkdir()
            for file in hugging_face_files.files_in(path):
                shutil.copyfile(file, staged / file.name)
        else:
            shutil.copyfile(path, staged)
        return _install(staged, name)


def _install(staged: Path, name: str) -> Path:
    models = taken_names()
    for free_name in itertools.chain([name], (f"{name}-{n}" for n in itertools.count(2))):
        if free_name.casefold() not in models:
            break
        if (taken := models[free_name.casefold()]) and _same(staged, taken):
            return taken
    path = home() / "models" / f"{free_name}{staged.suffix}"
    if card_beside(staged).exists():  # first, so that the model never appears without it
        card_beside(staged).replace(card_beside(path))
    return staged.rename(path)


def _same(staged: Path, installed: Path) -> bool:
    if staged.suffix != installed.suffix:
        return False
    if staged.suffix == OWN:
        return _same_contents(staged, installed)
    files = (
        [(f, installed / f.name) for f in staged.iterdir()]
        if staged.is_dir()
        else [(staged, installed)]
    )
    files.append((card_beside(staged), card_beside(installed)))
    return all(
        theirs.is_file() and filecmp.cmp(ours, theirs, shallow=False) for ours, theirs in files
    )


def _same_contents(staged: Path, installed: Path) -> bool:
    """Compares cards and checksums, not bytes, as safetensors writes its header in any order."""
    from detector.models.checkpoint import load_model

    try:
        with opened(staged, "numpy") as ours, opened(installed, "numpy") as theirs:
            if ours.metadata() != theirs.metadata():
                return False
        load_model(installed)  # a damaged copy is no reason to turn a sound one away
    except UserError:
        return False
    return True
