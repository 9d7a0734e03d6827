"""Which processor runs the network."""

import re
import threading
from contextlib import AbstractContextManager, nullcontext

import torch

from detector.errors import UserError

Device = torch.device
CPU = Device("cpu")
_GPU_LOCK = threading.RLock()


def exclusive_use(device: torch.device) -> AbstractContextManager[object]:
    """Lets one thread at a time use a GPU. Any number may use the CPU.

    Two threads in MPS crash the process. CUDA allows one graph capture at a time, and a capture
    fails if another thread synchronizes the device or is given the same stream.
    """
    return nullcontext() if device.type == "cpu" else _GPU_LOCK


def choose_device(request: str = "auto") -> torch.device:
    """`auto` takes CUDA, then Apple's MPS, then the CPU. A named device must exist."""
    if request == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps") if torch.backends.mps.is_available() else CPU
    if not re.fullmatch(r"cpu|mps|cuda(:[0-9]{1,2})?", request):
        raise UserError(f"'{request}' is not a device. Use auto, cpu, cuda, cuda:N or mps.")
    device = torch.device(request)
    if (device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count()) or (
        device.type == "mps" and not torch.backends.mps.is_available()
    ):
        raise UserError(
            f"This computer has no usable {request} device. "
            "Use --device auto, or run `skytally doctor` to see why."
        )
    return device


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)} (CUDA)"
    return "Apple GPU (MPS)" if device.type == "mps" else "CPU"
