"""The processes that `torchrun` starts for one run. Started plainly, the team is one process."""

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
    device: Device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader scores, reports and touches files."""
        return self.rank == 0

    def averaging_gradients(self, network: nn.Module) -> nn.Module:
        """Also gives every process the leader's weights."""
        return DistributedDataParallel(network) if self.size > 1 else network

    def mean(self, value: float) -> float:
        """The same number in every process, so that all take the same turn."""
        if self.size == 1:
            return value
        total = torch.tensor([value], dtype=torch.float64, device=self.device)
        distributed.all_reduce(total)
        return total.item() / self.size

    def from_leader(self, content: bytes) -> bytes:
        """For machines that share no disk."""
        if self.size == 1:
            return content
        length = round(self.mean(len(content) if self.leads else 0) * self.size)
        if not length:
            return b""
        buffer = bytearray(content if self.leads else length)
        shared = torch.frombuffer(buffer, dtype=torch.uint8).to(self.device)
        distributed.broadcast(shared, 0)
        return shared.cpu().numpy().tobytes()


@contextmanager
def joined_process_group(device: Device) -> Iterator[ProcessGroup]:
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
