"""How many of the processor's cores a network may use."""

import torch

CORES = torch.get_num_threads()


def leave_cores(spare: int) -> None:
    """For the calling thread's networks. torch's threads wait for each other after every layer, so
    one that must share its core with video slows them all many times over."""
    torch.get_num_threads()  # a thread's first use of torch would undo the setting
    torch.set_num_threads(max(CORES - spare, 1))
