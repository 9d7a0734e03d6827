"""Coordinates the processes that `torchrun` starts for one run. A plain run is a group of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from detector.devices import Device
from detector.errors import UserError

_LONGEST_WAIT = timedelta(hours=6)  # the others wait while the leader scores


@dataclass(frozen=True)
class ProcessGroup:
    """This process's device and rank among all that train together."""

    device: Device
    rank: int = 0
    size: int = 1

    @property
    def is_leader(self) -> bool:
        """Whether this is the process that scores, reports and writes files."""
        return self.rank == 0

    def averaging_gradients(self, network: nn.Module) -> nn.Module:
        """Wraps a network so that all processes share the leader's weights and their gradients."""
        return DistributedDataParallel(network) if self.size > 1 else network

    def mean(self, value: float) -> float:
        """Returns the mean of all processes' values, so that all can make the same decision."""
        if self.size == 1:
            return value
        total = torch.tensor([value], dtype=torch.float64, device=self.device)
        distributed.all_reduce(total)
        return total.item() / self.size

    def from_leader(self, content: bytes) -> bytes:
        """Returns the leader's `content` in every process, as their machines may share no disk."""
        if self.size == 1:
            return content
        length = round(self.mean(len(content) if self.is_leader else 0) * self.size)
        if not length:
            return b""
        buffer = bytearray(content if self.is_leader else length)
        shared = torch.frombuffer(buffer, dtype=torch.uint8).to(self.device)
        distributed.broadcast(shared, 0)
        return shared.cpu().numpy().tobytes()


@contextmanager
def joined_process_group(device: Device) -> Iterator[ProcessGroup]:
    """Joins the other processes that `torchrun` started, if any, for as long as the block lasts."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ProcessGroup(device)
        return
    if device.type == "mps":
        raise UserError("Apple's GPU cannot train in several processes. Leave out torchrun.")
    if device.type == "cuda":
        device = Device(f"cuda:{int(os.environ['LOCAL_RANK'])}")
        torch.cuda.set_device(device)
    backend = "nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo"
    distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
    try:
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
