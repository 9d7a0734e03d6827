"""A stand-in for the verifier's network, which goes by the colour in the middle of a crop."""

import numpy as np

from detector.verification.calibration import Calibration, Weights
from detector.verification.kinds import KIND_NAMES

CALIBRATION = Calibration(*[Weights(detector=1, verifier=1, bias=0)] * 3)
CLASSES = ("person", "car", "truck", "bike", "forklift")
COLOURS = {
    "nothing": (120, 120, 120),
    "person": (230, 20, 20),
    "van": (20, 20, 230),
    "truck": (20, 230, 20),
    "bus": (230, 230, 20),
}


def stand_in(monkeypatch):
    """Returns a list that gains the kind of each crop that is judged."""
    seen = []

    def run_network(crops):
        middles = np.array([crop[len(crop) // 2, len(crop) // 2] for crop in crops], float)
        distances = np.linalg.norm(middles[:, None] - list(COLOURS.values()), axis=2)
        kinds = [list(COLOURS)[nearest] for nearest in distances.argmin(axis=1)]
        seen.extend(kinds)
        return 6.0 * (np.array(kinds)[:, None] == KIND_NAMES), middles / 255

    monkeypatch.setattr("detector.verification.verifier.run_network", run_network)
    return seen


def painted(size, *objects):
    """Returns a grey picture with each (kind, box) on it."""
    picture = np.full((size[1], size[0], 3), COLOURS["nothing"], np.uint8)
    for kind, (left, top, right, bottom) in objects:
        picture[top:bottom, left:right] = COLOURS[kind]
    return picture
