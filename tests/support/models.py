from dataclasses import replace

from detector.models.architecture import ARCHITECTURES
from detector.models.card import Card
from detector.models.checkpoint import Model
from detector.training.start import fresh_network


def tiny_model(classes=("car",), seed=0, **changes):
    """Random weights, a narrow neck and small crops."""
    changes = {"neck_channels": 16, "window_px": 64} | changes
    architecture = replace(ARCHITECTURES["yolod-s"], **changes)
    network = fresh_network(architecture, len(classes), seed).eval()
    return Model(network, Card(architecture=architecture, classes=tuple(classes)))
