"""Holds a training run's budget and hyperparameters, without importing torch."""

import math
from dataclasses import dataclass
from typing import Literal

Optimizer = Literal["muon", "adamw", "sgd"]

_WARM_UP_SHARE = 0.04
_MOSAIC_UNTIL = 0.85  # the last steps see only unbroken pictures, as the model will in use
_USUAL_RATES = {"muon": 3e-3, "adamw": 1e-3, "sgd": 1e-2}


@dataclass(frozen=True)
class Plan:
    """How long a run trains, with which optimiser, and with how much of each augmentation."""

    minutes: float | None = None
    epochs: float | None = None
    """An epoch is as many crops as cover the training pictures once."""
    steps: int | None = None
    batch_size: int = 8
    """The crops in each step of each process."""
    optimizer: Optimizer = "muon"
    learning_rate: float | None = None
    momentum: float = 0.937
    """The momentum, which only SGD uses."""
    label_smoothing: float = 0.0
    mosaic_share: float = 0.3
    grid_share: float = 0.0
    paste_share: float = 0.0
    turn_share: float = 0.0
    degrade_share: float = 0.0
    invert_share: float = 0.0
    least_zoom: float = 0.4
    most_zoom: float = 1.5
    """Crops are enlarged by a factor between these, most often by one near 1."""
    balance: bool = False
    """Whether near, far and tagged pictures are drawn equally often."""
    far_share: float = 0.0
    """The closing share of the run that sees only far pictures."""
    frozen_stages: int = 0
    """How many of the backbone's first stages, counting the stem, stay as they are."""
    evaluations: int = 4
    seed: int = 0

    @property
    def has_budget(self) -> bool:
        return bool(self.minutes or self.epochs or self.steps)

    def progress(self, elapsed_s: float, epochs_done: float, steps_done: int) -> float:
        """Returns how far the run has come, from 0 to 1, by whichever budget runs out first."""
        spent = (
            (elapsed_s / 60, self.minutes),
            (epochs_done, self.epochs),
            (steps_done, self.steps),
        )
        return min(max(done / budget for done, budget in spent if budget), 1.0)

    def rate_at(self, progress: float) -> float:
        """Returns the learning rate, which warms up linearly and then falls along half a cosine."""
        peak = self.learning_rate or _USUAL_RATES[self.optimizer]
        warmth = min(0.05 + progress / _WARM_UP_SHARE, 1)
        return peak * warmth * (0.02 + 0.49 * (1 + math.cos(math.pi * progress)))

    def mosaic_share_at(self, progress: float) -> float:
        return self.mosaic_share if progress < _MOSAIC_UNTIL else 0.0

    def far_only_at(self, progress: float) -> bool:
        return self.far_share > 0 and progress >= 1 - self.far_share
