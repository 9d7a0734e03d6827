from dataclasses import replace

import numpy as np
import pytest
import torch

from app.home.model_library import find_model
from detector.models.architecture import ARCHITECTURES
from detector.models.checkpoint import load_model
from detector.models.network import Network
from detector.training.pruning import can_prune, prune_channels
from tests.support.footage import simulated_frames


def scores(network, pictures):
    with torch.no_grad():
        return torch.cat([each[..., 4:].sigmoid().flatten() for each in network.eval()(pictures)])


def test_a_narrowed_network_sees_what_its_parent_does_in_other_pictures(starter):
    pixels = torch.from_numpy(np.stack([frame.pixels for frame in simulated_frames(40)[::13]]))
    pieces = pixels.unfold(1, 96, 96).unfold(2, 96, 96).flatten(0, 2)[:48] / 255
    torch.manual_seed(0)
    parent = load_model(find_model("starter")).network
    network = Network(replace(parent.architecture, width=0.5), len(starter.card.classes))
    assert can_prune(parent, network)
    wanted, before = (scores(each, pieces[1::2]) for each in (parent, network))
    prune_channels(parent, network, pieces[::2])
    likeness = torch.stack([wanted, before, scores(network, pieces[1::2])]).corrcoef()[0]
    assert likeness[1] < 0.2 and likeness[2] > 0.6


@pytest.mark.parametrize(
    "changes", [{"width": 1.0}, {"neck_channels": 256}, {"head": "anchors"}, {"backbone": "slim"}]
)
def test_only_a_like_and_narrower_network_can_be_filled(changes):
    wide = ARCHITECTURES["yolod-s"]
    assert not can_prune(Network(wide, 1), Network(replace(wide, **{"width": 0.5} | changes), 1))
