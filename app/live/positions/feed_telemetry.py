"""Holds the last minutes of a feed's telemetry, on the feed's own clock."""

import threading
from collections import deque

import numpy as np

from app.telemetry.omissions import Omissions
from app.telemetry.samples import SAMPLE, cleaned
from app.telemetry.timeline import Source

RECENT_S = 60.0
"""How far back a live position can be worked out."""
_MARGIN_S = 10.0  # for a source that runs ahead of the video, or behind it
_LEAST_STEP_S = 0.06
_MOST_ADDITIONS = round((RECENT_S + 2 * _MARGIN_S) / _LEAST_STEP_S)


class FeedTelemetry:
    """Any thread may add to it or read it."""

    def __init__(self) -> None:
        self.trouble = ""
        """Why telemetry that was expected is not coming."""
        self.connections = 0
        """How often the video has connected. Each time, it may come with another delay."""
        self._lock = threading.Lock()
        self._packed: dict[Source, deque[bytes]] = {}
        self._newest_s: dict[Source, float] = {}

    @property
    def newest_s(self) -> float | None:
        """The time of the last sample, or None if there has been none."""
        with self._lock:
            return max(self._newest_s.values(), default=None)

    def add(self, source: Source, samples: np.ndarray) -> None:
        """Adds samples that are in order of time, unless they are hardly newer than the last."""
        with self._lock:
            later = samples[
                samples["time_s"] >= self._newest_s.get(source, -np.inf) + _LEAST_STEP_S
            ]
            if len(later):
                self._newest_s[source] = float(later["time_s"][-1])
                packed = self._packed.setdefault(source, deque(maxlen=_MOST_ADDITIONS))
                packed.append(later.tobytes())

    def around(self, time_s: float) -> list[tuple[Source, np.ndarray]]:
        """Returns each source with its recent samples, cleaned as a file's are. Those that come
        with the pictures are first."""
        with self._lock:
            joined = {source: b"".join(packed) for source, packed in self._packed.items()}
        parts = []
        for source in sorted(joined, key=lambda source: source.is_log):
            samples = np.frombuffer(joined[source], SAMPLE)
            span_s = time_s - RECENT_S - _MARGIN_S, time_s + _MARGIN_S
            first, last = np.searchsorted(samples["time_s"], span_s)
            if len(recent := cleaned(samples[first:last], Omissions())):
                parts.append((source, recent))
        return parts
