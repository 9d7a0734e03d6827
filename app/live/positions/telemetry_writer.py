"""Writes a feed's telemetry into the flight that is being recorded, as it arrives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.flight.store.flight import Flight
from app.telemetry.timeline import Source

_LEAD_IN_S = 10.0  # what comes before the first frame is needed if the video is late


@dataclass
class _Stored:
    id: int
    source: Source
    until_s: float


class TelemetryWriter:
    def __init__(self, flight: Flight, zero_s: float) -> None:
        """`zero_s` is the feed's time at the flight's start."""
        self._flight, self._zero_s = flight, zero_s
        self._stored: dict[str, _Stored] = {}

    def save(self, parts: Sequence[tuple[Source, np.ndarray]]) -> None:
        """Stores the samples that are new, and any change in how a source is aligned."""
        geodata = self._flight.geodata
        for source, samples in parts:
            stored = self._stored.get(source.name)
            new = samples[samples["time_s"] > (stored.until_s if stored else self._from_s)]
            if not len(new):
                continue
            until_s = float(new["time_s"][-1])
            new["time_s"] -= self._zero_s
            with self._flight.database.transaction():
                source_id = stored.id if stored else geodata.begin(source)
                geodata.append(source_id, new)
                if stored and source != stored.source:
                    geodata.amend(source_id, source)
            self._stored[source.name] = _Stored(source_id, source, until_s)

    @property
    def _from_s(self) -> float:
        return self._zero_s - _LEAD_IN_S
