"""Keeps each day's stock in the data folder, so that a year's flights need not all be opened."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec

from app.flight.library import change_stamp
from app.flight.sites.site_store import Site, SiteFlight
from app.flight.sites.stock import Stock
from app.flight.store.database import FILE_NAME
from app.home.paths import home
from detector.atomic import write_atomically
from detector.errors import UserError

_REVISION = 5
"""Raise it with any change that gives another stock of the same flights."""
_CLOCK_TICK_S = 2.0  # a memory card keeps no finer times, so a second change in one would not show


class StockCache:
    """The stock of one day's flights, as they are when this is made."""

    def __init__(self, site: Site, members: Sequence[SiteFlight]) -> None:
        self._folders = [Path(each.folder) for each in members]
        name = f"{members[0].started.date()} {quote(site.id, safe='')}.json"
        self._path = home() / "cache" / "stock" / name
        names = [(each.key, each.shape.name) for each in site.shapes]
        self._basis = repr((_REVISION, names, members, list(map(change_stamp, self._folders))))
        self._made_s = time.time()

    def load(self) -> list[Stock] | None:
        with suppress(OSError, msgspec.DecodeError):
            basis, stocks = msgspec.json.decode(
                self._path.read_bytes(),
                type=tuple[str, list[Stock]],
                dec_hook=lambda _, text: Path(text),
            )
            return stocks if basis == self._basis else None
        return None

    def save(self, stocks: Sequence[Stock]) -> None:
        with suppress(OSError, UserError):
            changed_s = max((folder / FILE_NAME).stat().st_mtime for folder in self._folders)
            if abs(self._made_s - changed_s) > _CLOCK_TICK_S:
                write_atomically(
                    self._path, msgspec.json.encode((self._basis, stocks), enc_hook=str)
                )
