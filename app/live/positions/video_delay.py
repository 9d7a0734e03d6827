"""Measures how late the video is, against telemetry that reaches the computer by another way."""

from collections import deque
from dataclasses import replace

import msgspec
import numpy as np

from app.geo.camera_poses import CameraPoses, CameraSetup
from app.geo.pose_refinement import PictureMotion, offset_by_motion
from app.telemetry.timeline import Source, Telemetry

_TRIED_S = np.arange(-1, 6, 0.1)
_STEPS, _LEAST_STEPS = 30, 16  # few, or the steady flight on either side would drown out a turn
_MEASUREMENTS, _LEAST_MEASUREMENTS = 5, 2  # noise alone can give one, but seldom the same twice
_LEAST_SIGMA_S = 0.2
_DRIFT = 0.002  # the seconds by which the delay may have changed, for each since it was measured


class VideoDelay:
    """The delay shows only when the aircraft turns, stops or sets off, or its camera moves. Until
    then the source's own offset is assumed, with its uncertainty."""

    def __init__(self, assumed: Source) -> None:
        self._assumed = self._measured = assumed
        self._measured_s = 0.0
        self._latest: deque[tuple[float, float]] = deque(maxlen=_MEASUREMENTS)
        self._range_s: tuple[float, ...] = ()  # the least and the greatest delay so far

    def aligned(self, time_s: float) -> Source:
        """Returns the source with the offset and the uncertainty that hold at that time."""
        sigma_s = self._measured.doubt_s + _DRIFT * max(time_s - self._measured_s, 0)
        most_s = max(self._assumed.doubt_s, self._measured.doubt_s)
        return msgspec.structs.replace(self._measured, doubt_s=min(sigma_s, most_s))

    def throughout(self) -> Source:
        """Returns the source with one offset, whose uncertainty holds for the whole flight."""
        if not self._range_s:
            return self._assumed
        low_s, high_s = self._range_s
        sigma_s = float(np.hypot(self._measured.doubt_s, (high_s - low_s) / 2))
        return msgspec.structs.replace(
            self._measured, offset_s=round((low_s + high_s) / 2, 2), doubt_s=round(sigma_s, 2)
        )

    def forget(self) -> None:
        """Makes the delay as uncertain as it was at first."""
        self._latest.clear()
        self._measured = msgspec.structs.replace(self._measured, doubt_s=self._assumed.doubt_s)

    def measure(self, samples: np.ndarray, motion: PictureMotion) -> None:
        """Compares the last few seconds of the picture's motion with the samples."""
        # Every offset must be judged on the same steps, or one could win by leaving out a turn.
        from_s, until_s = samples["time_s"][0] + _TRIED_S[-1], samples["time_s"][-1] + _TRIED_S[0]
        is_usable = (motion.times_s >= from_s) & (motion.times_s <= until_s)
        rows = np.flatnonzero(is_usable & np.isfinite(motion.turns_deg))[-_STEPS:]
        if len(rows) < _LEAST_STEPS or motion.times_s[rows[-1]] == self._measured_s:
            return
        turns_deg = np.full(len(motion.times_s), np.nan)
        turns_deg[rows] = motion.turns_deg[rows]
        unshifted = CameraPoses(Telemetry([(Source(name=""), samples)]), CameraSetup())
        if found := offset_by_motion(unshifted, replace(motion, turns_deg=turns_deg), _TRIED_S):
            self._add(*found, float(motion.times_s[rows[-1]]))

    def _add(self, offset_s: float, sigma_s: float, time_s: float) -> None:
        if sigma_s >= self._assumed.doubt_s:
            return
        self._latest.append((offset_s, sigma_s))
        self._measured_s = time_s
        if len(self._latest) < _LEAST_MEASUREMENTS:
            return
        offsets_s, sigmas_s = np.transpose(self._latest)
        offset_s = float(np.median(offsets_s))
        spread_s = np.sqrt(np.mean((offsets_s - offset_s) ** 2))
        sigma_s = max(float(np.hypot(np.median(sigmas_s), spread_s)), _LEAST_SIGMA_S)
        self._measured = msgspec.structs.replace(
            self._assumed, alignment="pictures", offset_s=offset_s, doubt_s=sigma_s
        )
        self._range_s = min((*self._range_s, offset_s)), max((*self._range_s, offset_s))
