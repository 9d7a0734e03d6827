"""Stores labels that no person has checked. They can all be computed again."""

from typing import Any

from app.flight.store.database import Database
from app.flight.store.records import decode, encode


class MachineLabels:
    """Keeps records by whatever made them and by the time of a frame."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, maker: str, time_s: float, kind: object) -> Any:
        """Returns the record, decoded as `kind`, or None if there is none."""
        text = self._database.value(
            "SELECT labels FROM machine_labels WHERE maker = ? AND time_s = ?", maker, time_s
        )
        return None if text is None else decode(text, kind)

    def put(self, maker: str, time_s: float, record: object) -> None:
        self._database.put("machine_labels", [(maker, time_s, encode(record))])
