"""Chooses the processor that runs a network. Only a computer that may have a GPU imports torch."""

import ctypes
import importlib.util
import re
import runpy
import sys
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from detector.errors import UserError


class Device(str):
    """A device's name as torch takes it: `cpu`, `mps`, `cuda` or `cuda:N`."""

    @property
    def type(self) -> str:
        """Returns the name without its number."""
        return self.partition(":")[0]


CPU = Device("cpu")
_CUDA_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_GPU_LOCK = threading.RLock()


def exclusive_use(device: Device) -> AbstractContextManager[object]:
    """Lets one thread at a time use a GPU. Any number may use the CPU.

    Two threads in MPS crash the process. CUDA allows one graph capture at a time, and a capture
    fails if another thread synchronizes the device or is given the same stream.
    """
    return nullcontext() if device.type == "cpu" else _GPU_LOCK


def choose_device(request: str = "auto") -> Device:
    """Returns the named device, which must exist. `auto` prefers CUDA, then MPS, then the CPU."""
    if request == "cpu" or (request == "auto" and not _may_have_gpu()):
        return CPU
    if not re.fullmatch(r"auto|mps|cuda(:[0-9]{1,2})?", request):
        raise UserError(f"'{request}' is not a device. Use auto, cpu, cuda, cuda:N or mps.")

    import torch

    if request == "auto":
        if torch.cuda.is_available():
            return Device("cuda")
        return Device("mps") if torch.backends.mps.is_available() else CPU
    if request == "mps":
        exists = torch.backends.mps.is_available()
    else:
        exists = (torch.device(request).index or 0) < torch.cuda.device_count()
    if not exists:
        raise UserError(
            f"This computer has no usable {request} device.",
            "Use --device auto, or run `skytally doctor` to see why.",
        )
    return Device(request)


def describe_device(device: Device) -> str:
    """Returns the device's name as it is shown to the operator."""
    if device.type == "cuda":
        import torch

        return f"{torch.cuda.get_device_name(device)} (CUDA)"
    return "Apple GPU (MPS)" if device.type == "mps" else "CPU"


def _may_have_gpu() -> bool:
    """Returns false where torch is sure to find no GPU, which saves seconds of importing it."""
    if sys.platform == "darwin":
        return True
    build = _torch_build()
    return bool(build["hip"] or (build["cuda"] and _has_cuda_driver()))


def _torch_build() -> dict[str, object]:
    """Returns the contents of `torch.version`, which says which GPUs torch was built for."""
    torch = importlib.util.find_spec("torch")
    assert torch and torch.origin
    return runpy.run_path(str(Path(torch.origin).with_name("version.py")))


def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL(_CUDA_DRIVER)
    except OSError:
        return False
    return True
