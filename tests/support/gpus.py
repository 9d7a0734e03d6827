"""A stand-in for CUDA's streams and graphs, with every tensor on the CPU."""

import contextlib
import time
from types import SimpleNamespace

import torch

from detector.devices import Device
from detector.models.graphs import Replayer


class FakeCuda:
    """Unlike a real capture, its own does run the kernels. Its replays run nothing."""

    def __init__(self, monkeypatch):
        self.default_stream = self.current = self._new_stream()
        self.capturing = self.most_capturing = self.captures = self.replays = 0
        self.captures_fail = False
        monkeypatch.setattr(Replayer, "_capture_failed", False)
        for name, stand_in in {
            "Stream": self._new_stream,
            "graph_pool_handle": object,
            "device": contextlib.nullcontext,
            "current_stream": lambda device=None: self.current,
            "stream": self._stream,
            "CUDAGraph": lambda: SimpleNamespace(replay=self._replay),
            "graph": self._capture,
            "get_device_name": lambda device: "GTX 1650",
        }.items():
            monkeypatch.setattr(torch.cuda, name, stand_in)
        to, empty = torch.Tensor.to, torch.empty

        def to_cpu(tensor, *arguments, **options):
            moved = ("cpu" if isinstance(x, torch.device | Device) else x for x in arguments)
            return to(tensor, *moved, **options)

        monkeypatch.setattr(torch.Tensor, "to", to_cpu)
        monkeypatch.setattr(torch, "empty", lambda *a, pin_memory=False, **k: empty(*a, **k))

    def _new_stream(self, device=None):
        return SimpleNamespace(
            wait_stream=lambda other: None, synchronize=lambda: None, id=object()
        )

    def _replay(self):
        self.replays += 1

    @contextlib.contextmanager
    def _stream(self, stream):
        before, self.current = self.current, stream
        try:
            yield
        finally:
            self.current = before

    @contextlib.contextmanager
    def _capture(self, graph, pool, stream, capture_error_mode):
        """Like torch's, it stays on its stream when the capture cannot be ended."""
        before, self.current = self.current, stream
        self.captures += 1
        self.capturing += 1
        self.most_capturing = max(self.most_capturing, self.capturing)
        time.sleep(0.02)
        try:
            yield
        finally:
            self.capturing -= 1
            if self.captures_fail:
                raise RuntimeError("operation failed due to a previous error during capture")
            self.current = before
