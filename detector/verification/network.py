"""Runs the verifier's network on the CPU."""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from detector.cores import map_in_threads, usable_cores
from detector.errors import UserError
from detector.images import Picture
from detector.verification.relevance_feedback import appearance_of, unit_length

NETWORK_FILE = Path(__file__).with_name("verifier.onnx")


@functools.cache
def network_digest() -> str:
    return hashlib.sha256(NETWORK_FILE.read_bytes()).hexdigest()


def run_network(crops: Sequence[Picture]) -> tuple[np.ndarray, np.ndarray]:
    """Returns a row of logits and an embedding for each of one or more crops.

    Each runs alone, since int8 ranges are measured as it runs. In a batch, a crop's answer would
    depend on the others.
    """
    run = functools.partial(_session().run, None)
    outputs = map_in_threads(run, [{"crops": crop[None]} for crop in crops], most=usable_cores())
    logits, embeddings = map(np.concatenate, zip(*outputs, strict=True))
    return logits, embeddings


def unit_appearances(crops: Sequence[Picture]) -> np.ndarray:
    """Returns a unit vector for how each of one or more crops looks."""
    return unit_length(appearance_of(run_network(crops)[1]))


@functools.cache
def _session() -> Any:
    from detector.onnx_library import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(NETWORK_FILE, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        raise UserError(f"{NETWORK_FILE} is damaged. Install Skytally again.") from error
