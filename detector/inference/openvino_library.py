"""Imports OpenVINO with its usage reporting off. All other modules take it from here."""

import os

import numpy as np

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # it reports its import over the network by default

import openvino  # type: ignore[import-untyped]
import openvino.opset13 as ops  # type: ignore[import-untyped]

__all__ = ["openvino", "ops"]

# Its bindings build their tables of types on first use, and let go of the interpreter's lock while
# they hold another. Two threads that make their first tensors together would deadlock.
openvino.Tensor(np.zeros(1, np.uint8), shared_memory=True).element_type.to_dtype()
