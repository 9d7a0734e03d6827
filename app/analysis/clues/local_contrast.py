"""Judges peaks of warmth or of change against the clutter around them, as in a CFAR test."""

from dataclasses import dataclass

import numpy as np

from app.analysis.clues.blobs import Neighbourhood, Reduced, neighbourhood_px


@dataclass(frozen=True, kw_only=True)
class ContrastTest:
    radius_px: int
    """The radius of a peak's neighbourhood, where the scale is not known."""
    full_side_px: float
    """The side from which a blob is large enough, where the scale is not known."""
    noise: float
    """The clutter that even the plainest ground is taken to have, in the map's levels."""
    clutter_share: float
    """The clutter is the level above the median that this share of the neighbourhood exceeds."""
    strong: float
    """The contrast, in multiples of the clutter, that gives a strength of 1."""

    def blobs(self, reduced: Reduced, levels: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Returns a BLOB for those peaks of a map of the reduced picture, the strongest first."""
        pairs = zip(points, reduced.px_per_m(points).tolist(), strict=True)
        return reduced.blobs([self._blob(levels, *pair) for pair in pairs])

    def _blob(self, levels: np.ndarray, point: np.ndarray, px_per_m: float) -> tuple:
        radius_px = neighbourhood_px(px_per_m, self.radius_px)
        near = Neighbourhood.of(levels, point, radius_px)
        peak, sampled = near.values[near.peak[::-1]], near.values[::2, ::2]
        outline = near.outline(near.values > (peak + np.median(sampled)) / 2)
        if not len(around := np.sort(sampled[outline.around[::2, ::2]])):
            return outline.xyxy, 0, 0
        usual, high = around[[len(around) // 2, int(len(around) * (1 - self.clutter_share))]]
        contrast = (peak - usual) / (high - usual + self.noise)
        plausibility = outline.plausibility(px_per_m, radius_px, self.full_side_px)
        return outline.xyxy, contrast * plausibility / self.strong, 0
