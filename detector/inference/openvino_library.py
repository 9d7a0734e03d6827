"""Imports OpenVINO with its usage reporting off. All other modules take it from here."""

import os

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # it reports its import over the network by default

import openvino  # type: ignore[import-untyped]
import openvino.opset13 as ops  # type: ignore[import-untyped]

__all__ = ["openvino", "ops"]
