"""How long and how hard to train. Free of torch."""

import math
from dataclasses import dataclass

_WARM_UP_SHARE = 0.04
_MOSAIC_UNTIL = 0.85  # the last steps see only unbroken pictures, as the model will in use


@dataclass(frozen=True)
class Plan:
    minutes: float | None = None
    epochs: float | None = None
    """An epoch is as many crops as cover the training pictures once."""
    batch_size: int = 8
    learning_rate: float = 3e-3
    mosaic_share: float = 0.3
    frozen_stages: int = 0
    """How many of the backbone's first stages, counting the stem, stay as they are."""
    evaluations: int = 4
    seed: int = 0

    def progress(self, elapsed_s: float, epochs_done: float) -> float:
        """From 0 to 1, by whichever budget runs out first."""
        by_time = elapsed_s / (60 * self.minutes) if self.minutes else 0
        return min(max(by_time, epochs_done / self.epochs if self.epochs else 0), 1.0)

    def rate_factor(self, progress: float) -> float:
        """A linear warm-up, then half a cosine."""
        warmth = min(0.05 + progress / _WARM_UP_SHARE, 1)
        return warmth * (0.02 + 0.49 * (1 + math.cos(math.pi * progress)))

    def mosaic_share_at(self, progress: float) -> float:
        return self.mosaic_share if progress < _MOSAIC_UNTIL else 0.0
