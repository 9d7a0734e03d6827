"""Imports ONNX Runtime with its usage reporting off. All other modules take it from here."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it reports usage over the network by default

import onnxruntime

onnxruntime.disable_telemetry_events()

__all__ = ["onnxruntime"]
