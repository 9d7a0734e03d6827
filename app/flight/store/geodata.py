"""Stores a flight's telemetry and terrain inside it, so that it needs none of their files."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from app.flight.store.database import Database
from app.flight.store.records import decode, encode
from app.geo.terrain import FlatGround, Ground, Terrain
from app.telemetry.samples import SAMPLE
from app.telemetry.timeline import Source, Telemetry

_Grid = tuple[int, tuple[float, float, float, float], float]


class Geodata:
    """A flight's telemetry sources and terrain, each read when it is first needed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.stamp = ""
        """Text that changes whenever the telemetry or the terrain does."""

    def reload(self) -> None:
        rows = self._database.rows("SELECT id, source FROM telemetry ORDER BY id")
        terrain_id = self._database.value("SELECT id FROM terrain")
        last_chunk = self._database.rows("SELECT id FROM telemetry_chunks ORDER BY id DESC LIMIT 1")
        stamp = encode([rows, terrain_id, *last_chunk])
        if stamp != self.stamp:
            self.stamp = stamp
            self.sources: dict[int, Source] = {i: decode(text, Source) for i, text in rows}
            for name in ("telemetry", "ground", "fixes"):
                self.__dict__.pop(name, None)

    @property
    def attached(self) -> dict[int, Source]:
        """The sources that the operator attached, rather than the footage's own."""
        return {i: each for i, each in self.sources.items() if each.alignment != "own"}

    @cached_property
    def telemetry(self) -> Telemetry:
        return Telemetry(self.parts())

    @cached_property
    def fixes(self) -> np.ndarray:
        """The samples that have a position."""
        samples = self.telemetry.at(self.telemetry.times_s)
        return samples[np.isfinite(samples["lat"])]

    @cached_property
    def ground(self) -> Ground:
        for text, heights in self._database.rows("SELECT grid, heights FROM terrain"):
            columns, bounds, sigma_m = decode(text, _Grid)
            return Terrain(np.frombuffer(heights, "<f4").reshape(-1, columns), bounds, sigma_m)
        return FlatGround()

    def samples(self, source_id: int) -> np.ndarray:
        """Returns a source's SAMPLE records, with all that have been appended to them."""
        chunks = self._database.rows(
            "SELECT 0 AS id, samples FROM telemetry WHERE id = ? "
            "UNION ALL SELECT id, samples FROM telemetry_chunks WHERE source = ? ORDER BY id",
            source_id,
            source_id,
        )
        return np.frombuffer(b"".join(packed for _, packed in chunks), SAMPLE)

    def parts(self) -> list[tuple[Source, np.ndarray]]:
        """Returns each source with its samples. Cameras come before logs, since a camera's clock
        is that of its pictures."""
        rows = self._database.rows("SELECT id, source FROM telemetry ORDER BY id")
        parts = [(decode(text, Source), self.samples(source_id)) for source_id, text in rows]
        parts = [(source, samples) for source, samples in parts if len(samples)]
        return sorted(parts, key=lambda part: part[0].is_log)

    # The methods below write, and should be called inside a transaction.

    def add(self, parts: Sequence[tuple[Source, np.ndarray]]) -> None:
        self._database.put("telemetry", [(None, encode(s), each.tobytes()) for s, each in parts])

    def begin(self, source: Source) -> int:
        """Adds a source that has no samples yet, and returns its id."""
        self._database.put("telemetry", [(None, encode(source), b"")])
        return int(self._database.value("SELECT max(id) FROM telemetry"))

    def append(self, source_id: int, samples: np.ndarray) -> None:
        """Adds later samples to a source without rewriting its earlier ones, as when recording."""
        self._database.put("telemetry_chunks", [(None, source_id, samples.tobytes())])

    def amend(self, source_id: int, source: Source) -> None:
        self._database.rows(
            "UPDATE telemetry SET source = ? WHERE id = ?", encode(source), source_id
        )

    def remove(self, source_id: int) -> None:
        self._database.rows("DELETE FROM telemetry WHERE id = ?", source_id)
        self._database.rows("DELETE FROM telemetry_chunks WHERE source = ?", source_id)

    def set_terrain(self, terrain: Terrain | None) -> None:
        self._database.rows("DELETE FROM terrain")
        if terrain:
            grid = encode((terrain.heights_m.shape[1], terrain.bounds, terrain.take_off_sigma_m))
            self._database.put("terrain", [(None, grid, terrain.heights_m.astype("<f4").tobytes())])
