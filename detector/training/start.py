"""The weights that a run starts from."""

from collections.abc import Sequence

import torch

from detector.labels.class_rules import class_index
from detector.models.architecture import Architecture
from detector.models.checkpoint import Model
from detector.models.network import Network


def fresh_network(architecture: Architecture, class_count: int, seed: int) -> Network:
    torch.manual_seed(seed)
    return Network(architecture, class_count)


@torch.no_grad()
def inherited_network(parent: Model, classes: Sequence[str], seed: int) -> Network:
    """The parent with `classes` as its outputs. Those it already knew keep their weights."""
    network = fresh_network(parent.card.architecture, len(classes), seed)
    weights = parent.network.state_dict()
    network.load_state_dict({k: v for k, v in weights.items() if ".predict." not in k}, False)
    old_ids = class_index(parent.card.classes)
    for head, old_head in zip(network.heads, parent.network.heads, strict=True):
        for rows, old_rows in zip(head.rows(), old_head.rows(), strict=True):
            rows[:, : head.leading] = old_rows[:, : head.leading]
            for name, class_id in class_index(classes).items():
                if name in old_ids:
                    rows[:, head.leading + class_id] = old_rows[:, head.leading + old_ids[name]]
    return network
