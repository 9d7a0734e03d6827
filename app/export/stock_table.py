"""Writes each zone's stock on each day as CSV."""

from collections.abc import Sequence
from pathlib import Path

from app.export.tables import write_csv
from app.flight.sites.stock import Stock, classes_in
from detector.errors import UserError


def check_stock_suffix(out: Path) -> None:
    if out.suffix.lower() != ".csv":
        raise UserError(f"A site's stock is written as a .csv file, which {out.name} is not.")


def write_stock(stocks: Sequence[Stock], out: Path) -> None:
    """Writes a row for each zone and day. What was not seen or counted is empty, not zero."""
    classes = classes_in(stocks)
    columns = "zone", "day", *classes, "all", "seen_percent", "remarks", "flights"
    rows = (
        (
            each.zone,
            each.day.isoformat(),
            *map(each.count, classes),
            each.total,
            each.seen_percent,
            "; ".join(each.remarks),
            "; ".join(each.flights),
        )
        for each in stocks
    )
    write_csv(out, columns, rows)
