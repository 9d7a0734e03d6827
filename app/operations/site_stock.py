"""Takes a site's stock over the days, and reads the crops behind it."""

import itertools
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from app.export.stock_table import check_stock_suffix, write_stock
from app.flight.counts.counts import trace_lines_and_zones
from app.flight.counts.traces import Trace
from app.flight.review.review import Review
from app.flight.sites.members import opened_member
from app.flight.sites.site_store import Site, SiteFlight, read_site
from app.flight.sites.stock import Stock, StockItem, StockTaker, with_uncounted
from app.flight.sites.stock_cache import StockCache
from app.operations.site_shapes import update_flights
from app.system.threads.progress import OnProgress, Progress
from detector.errors import UserError


@dataclass(frozen=True)
class SiteStock:
    site: Site
    stocks: list[Stock]
    """Each zone's stock on each day that has a flight, by zone and then by day."""
    notes: list[str]
    """What the operator should know, such as which flights are left out."""


def take_stock(site_id: str, progress: Progress) -> SiteStock:
    """Brings a site's flights up to date, and counts each of its zones on each day."""
    notes, site = update_flights(site_id, progress), read_site(site_id)
    zones, stocks = site.zone_names, []
    days = sorted(site.flights, key=lambda each: each.started.date()) if zones else []
    for day, members in itertools.groupby(days, lambda each: each.started.date()):
        report = progress.begin(f"Counting {site.name} on {day}")
        of_day, problems = _stock_of_day(site, list(members), report)
        stocks += of_day
        told = " ".join(notes)
        notes += [f"{problem} It is left out." for problem in problems if problem not in told]
    stocks.sort(key=lambda each: zones.index(each.zone))
    return SiteStock(site, with_uncounted(stocks), notes)


def _stock_of_day(
    site: Site, members: Sequence[SiteFlight], progress: OnProgress
) -> tuple[list[Stock], list[str]]:
    """Returns each zone's stock from one day's flights, and why any of those cannot be used."""
    cache, traced, problems = StockCache(site, members), [], []
    if cached := cache.load():
        return cached, []
    with ExitStack() as stack:
        for member in members:
            try:
                review = stack.enter_context(opened_member(member))
                traced.append((review, _site_traces(site, member, review, progress)))
            except UserError as error:
                problems.append(str(error))
        taker = StockTaker(traced, progress)
        stocks = [taker.stock(members[0].started.date(), zone) for zone in site.zone_names]
    if not (problems or any(each.is_unchecked for each in stocks)):
        cache.save(stocks)
    return stocks, problems


def _site_traces(
    site: Site, member: SiteFlight, review: Review, progress: OnProgress
) -> list[Trace]:
    """Returns the traces of a flight's copies of the site's shapes, under the site's names."""
    traces = dict(zip(review.lines_and_zones, trace_lines_and_zones(review, progress), strict=True))
    named = []
    for each in site.shapes:
        if (given := member.placements.get(each.key)) and (trace := traces.get(given.edit_id)):
            shape = msgspec.structs.replace(trace.line_or_zone, name=each.shape.name)
            named.append(replace(trace, line_or_zone=shape))
    return named


def export_stock(site_id: str, out: Path, progress: Progress) -> Path:
    check_stock_suffix(out)
    write_stock(take_stock(site_id, progress).stocks, out)
    return out


def read_crops(items: Sequence[StockItem], progress: Progress) -> list[bytes]:
    """Returns a JPEG of each object, or nothing for one that its flight no longer has."""
    crops, report = dict[StockItem, bytes](), progress.begin("Reading the crops")
    for folder in {item.folder for item in items}:
        with Review(folder) as review:
            for item in (item for item in items if item.folder == folder):
                report(len(crops) / len(items))
                row = review.sightings.row_of(item.number)
                crops[item] = review.crop(row) if row >= 0 else b""
    return [crops[item] for item in items]
