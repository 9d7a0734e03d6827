"""Finds an NVIDIA GPU without torch, and the build of torch that can use it."""

import subprocess
from dataclasses import dataclass

_CUDA_13_DRIVER = 580
_CUDA_13_OLDEST_GPU = 7.5
_BLACKWELL = 10.0  # needs CUDA 12.8 or later


@dataclass(frozen=True)
class NvidiaGpu:
    name: str
    driver: int
    compute_capability: float

    @property
    def torch_index(self) -> str:
        """Returns PyTorch's package index for the newest CUDA that GPU and driver support."""
        if self.runs_cuda_13:
            build = "cu130"
        else:
            build = "cu128" if self.compute_capability >= _BLACKWELL else "cu126"
        return f"https://download.pytorch.org/whl/{build}"

    @property
    def runs_cuda_13(self) -> bool:
        return self.driver >= _CUDA_13_DRIVER and self.compute_capability >= _CUDA_13_OLDEST_GPU


def find_gpu() -> NvidiaGpu | None:
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, timeout=15, check=True)
        name, driver, capability = answer.stdout.splitlines()[0].rsplit(",", 2)
        return NvidiaGpu(name, int(driver.split(".")[0]), float(capability))
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return None
