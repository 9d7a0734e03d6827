"""Finds when a card's video began on a live recording's clock, by what both show."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from app.flight.store.flight import Flight
from app.flight.store.footage import Footage
from app.system.threads.progress import OnProgress
from app.video.frame_signatures import frame_signature, frame_signatures

_ROUGH_STEP_S, _FINE_STEP_S, _FINE_REACH_S = 0.25, 0.01, 2.0
_CANDIDATES, _PROBES = 5, 7
_LEAST_SIMILARITY = 0.6
_TIE_MARGIN = 0.002
_LEAST_UNCERTAINTY_S = 0.05


class PictureAligner:
    """Aligns videos with a flight by their pictures: coarsely throughout, then frame by frame."""

    def __init__(self, flight: Flight, progress: OnProgress) -> None:
        self._flight, times_s, pictures = flight, [], []
        for segment in (each for each in flight.segments if not each.still):
            for time_s, picture in frame_signatures(segment.locate(flight.folder)):
                times_s.append(segment.start_s + time_s)
                pictures.append(_descriptor(picture, rough=True))
                progress(times_s[-1] / flight.duration_s)
        self._times_s, self._descriptors = np.array(times_s), np.array(pictures)

    def start_of(
        self, video: Path, duration_s: float, progress: OnProgress
    ) -> tuple[float, float] | None:
        """Returns the flight time of the video's start and its uncertainty, or None if no match."""
        own_s, pictures = [], []
        for time_s, picture in frame_signatures(video):
            progress(0.8 * time_s / duration_s)
            own_s.append(time_s)
            pictures.append(picture)
        if not (own_s and len(self._times_s)):
            return None
        times_s, fits = np.array(own_s), []
        with self._flight.footage() as footage:
            for number, rough_s in enumerate(self._candidates_s(times_s, pictures)):
                progress(0.8 + 0.2 * number / _CANDIDATES)
                fits.append(self._refined(footage, rough_s, times_s, pictures))
        similarity, start_s, uncertainty_s = max(fits, default=(0, 0, 0))
        # A hover looks the same at other times too.
        almost = similarity - _TIE_MARGIN
        rivals_s = [abs(other_s - start_s) for score, other_s, _ in fits if score > almost]
        return (start_s, max(uncertainty_s, *rivals_s)) if similarity >= _LEAST_SIMILARITY else None

    def _candidates_s(self, times_s: np.ndarray, pictures: Sequence[np.ndarray]) -> list[float]:
        starts_s = np.arange(-times_s[-1], self._flight.duration_s, _ROUGH_STEP_S)
        totals, counts = np.zeros((2, len(starts_s)))
        for time_s, picture in zip(times_s, pictures, strict=True):
            alike = self._descriptors @ _descriptor(picture, rough=True)
            row = np.interp(starts_s + time_s, self._times_s, alike, np.nan, np.nan)
            totals += np.nan_to_num(row)
            counts += np.isfinite(row)
        # A few frames at the very ends can look alike by chance.
        scores, best_s = np.where(counts > 0, totals / (counts + 3), -np.inf), list[float]()
        while len(best_s) < _CANDIDATES and np.isfinite(scores).any():
            best_s.append(float(starts_s[np.argmax(scores)]))
            scores[np.abs(starts_s - best_s[-1]) < 1.5 * _FINE_REACH_S] = -np.inf
        return best_s

    def _refined(
        self, footage: Footage, rough_s: float, times_s: np.ndarray, pictures: Sequence[np.ndarray]
    ) -> tuple[float, float, float]:
        """Searches near `rough_s`. Returns the best similarity, its start and the uncertainty."""
        starts_s = rough_s + np.arange(-_FINE_REACH_S, _FINE_REACH_S, _FINE_STEP_S)
        shown = [
            row
            for row, time_s in enumerate(times_s + rough_s)
            if any(start_s <= time_s < end_s for start_s, end_s in self._flight.recorded)
        ]
        curves = []
        for row in shown[len(shown) // _PROBES // 2 :: len(shown) // _PROBES + 1]:
            wanted, wanted_s, seen = _descriptor(pictures[row]), times_s[row] + starts_s, []
            segment = self._flight.segment_at(times_s[row] + rough_s)
            for shot in footage.shots_of(segment, wanted_s[0]):
                seen.append((shot.time_s, _descriptor(frame_signature(shot.pixels)) @ wanted))
                if shot.time_s > wanted_s[-1]:
                    break
            if seen:
                seen_s, matches = np.transpose(seen)
                curves.append(np.interp(wanted_s, seen_s, matches, left=0, right=0))
        if not curves:
            return 0, rough_s, 0
        similarity = np.mean(curves, axis=0)
        best = int(np.argmax(similarity))
        uncertainty_s = np.ptp(starts_s[similarity > similarity[best] - _TIE_MARGIN]) / 2
        # A live clock can slip at a reconnection, so the probes need not agree.
        peaks = [int(np.argmax(each)) for each in curves if each.max() - each[best] > 0.1]
        slip_s = np.sqrt(np.sum((starts_s[peaks] - starts_s[best]) ** 2) / len(curves))
        alike = float(np.mean(np.max(curves, axis=1) + np.array(curves)[:, best]) / 2)
        return alike, float(starts_s[best]), float(max(uncertainty_s, slip_s, _LEAST_UNCERTAINTY_S))


def _descriptor(picture: np.ndarray, *, rough: bool = False) -> np.ndarray:
    """Returns a unit vector of the picture's detail, without the shading that a colour profile
    changes. The `rough` one still matches when the aircraft has flown on a little."""
    grey: np.ndarray = picture.astype(np.float32)
    if rough:
        grey = cv2.resize(cv2.GaussianBlur(grey, (0, 0), 3), (24, 14), interpolation=cv2.INTER_AREA)
    detail = (grey - cv2.GaussianBlur(grey, (0, 0), 5)).ravel()
    return detail / (np.linalg.norm(detail) + 1e-3)
