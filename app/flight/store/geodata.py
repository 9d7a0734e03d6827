"""A flight's telemetry and terrain. Both are copied into it, so it needs none of their files."""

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
    def __init__(self, database: Database) -> None:
        self._database = database
        self.stamp = ""
        """Changes whenever the telemetry or the terrain does."""

    def reload(self) -> None:
        rows = self._database.rows("SELECT id, source FROM telemetry ORDER BY id")
        stamp = encode([rows, self._database.value("SELECT id FROM terrain")])
        if stamp != self.stamp:
            self.stamp = stamp
            self.sources: dict[int, Source] = {i: decode(text, Source) for i, text in rows}
            for name in ("telemetry", "ground", "fixes"):
                self.__dict__.pop(name, None)

    @property
    def attached(self) -> dict[int, Source]:
        return {i: each for i, each in self.sources.items() if each.alignment != "own"}

    @cached_property
    def telemetry(self) -> Telemetry:
        return Telemetry(self.parts())

    @cached_property
    def fixes(self) -> np.ndarray:
        """The moments that have a position."""
        samples = self.telemetry.at(self.telemetry.times_s)
        return samples[np.isfinite(samples["lat"])]

    @cached_property
    def ground(self) -> Ground:
        for text, heights in self._database.rows("SELECT grid, heights FROM terrain"):
            columns, bounds, doubt_m = decode(text, _Grid)
            return Terrain(np.frombuffer(heights, "<f4").reshape(-1, columns), bounds, doubt_m)
        return FlatGround()

    def samples(self, source_id: int) -> np.ndarray:
        data = self._database.value("SELECT samples FROM telemetry WHERE id = ?", source_id)
        return np.frombuffer(data, SAMPLE)

    def parts(self) -> list[tuple[Source, np.ndarray]]:
        """Cameras' before logs, as a camera's clock is that of its pictures."""
        rows = self._database.rows("SELECT source, samples FROM telemetry ORDER BY id")
        parts = [(decode(text, Source), np.frombuffer(data, SAMPLE)) for text, data in rows]
        return sorted(parts, key=lambda part: part[0].is_log)

    # The rest are for use in a transaction.

    def add(self, parts: Sequence[tuple[Source, np.ndarray]]) -> None:
        self._database.put("telemetry", [(None, encode(s), each.tobytes()) for s, each in parts])

    def amend(self, source_id: int, source: Source) -> None:
        self._database.rows(
            "UPDATE telemetry SET source = ? WHERE id = ?", encode(source), source_id
        )

    def remove(self, source_id: int) -> None:
        self._database.rows("DELETE FROM telemetry WHERE id = ?", source_id)

    def set_terrain(self, terrain: Terrain | None) -> None:
        self._database.rows("DELETE FROM terrain")
        if terrain:
            grid = encode((terrain.heights_m.shape[1], terrain.bounds, terrain.take_off_doubt_m))
            self._database.put("terrain", [(None, grid, terrain.heights_m.astype("<f4").tobytes())])
