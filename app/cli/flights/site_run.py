"""Carries out `skytally site`."""

import argparse
from pathlib import Path

from app.cli.output import ProgressLines, print_json, say
from app.export.stock_table import check_stock_suffix, write_stock
from app.flight.sites.site_store import Site, all_sites, site_of
from app.flight.store.flight import Flight
from app.operations import sites
from app.operations.site_stock import SiteStock, take_stock
from app.system.threads.progress import Progress
from detector.errors import UserError


def change_and_print(args: argparse.Namespace) -> int:
    _check(args)
    progress = Progress(ProgressLines())
    if args.find:
        _find(args.find, progress, args.json)
    elif args.name is None:
        names = [each.name for each in all_sites()]
        text = "\n".join(names) or "There are no sites. Begin one with NAME --add FLIGHT."
        _print({"sites": names}, text, args.json)
    elif not (site := sites.site_named(args.name)) and not args.add:
        raise UserError(f"There is no site called {args.name}. Begin it with --add.")
    elif site and args.delete:
        sites.delete_site(site.id)
        _print({"deleted": site.name}, f"Deleted {site.name}", args.json)
    else:
        _change(site or sites.create_site(args.name), args, progress)
    return 0


def _check(args: argparse.Namespace) -> None:
    """Refuses what it can before anything has been changed."""
    changes = args.add or args.remove or args.share or args.export or args.rename is not None
    if args.find and (args.name is not None or changes or args.delete):
        raise UserError("Give --find by itself.")
    if args.name is None and (changes or args.delete):
        raise UserError("Name the site first, as in `skytally site Depot --add FLIGHT`.")
    if args.delete and changes:
        raise UserError("Give --delete by itself.")
    if args.export:
        check_stock_suffix(args.export)
        if args.export.exists() and not args.overwrite:
            raise UserError(f"{args.export} exists. Choose another name, or add --overwrite.")
    for folder in filter(None, [*args.add, args.share]):
        Flight(folder).close()


def _change(site: Site, args: argparse.Namespace, progress: Progress) -> None:
    leaving = [_id_in(site, folder) for folder in args.remove]
    if args.rename is not None:
        sites.rename_site(site.id, args.rename)
    for flight_id in leaving:
        sites.take_out_flight(site.id, flight_id)
    notes = sites.add_flights(site.id, args.add, progress) if args.add else []
    if args.share:
        notes += sites.share_flight(site.id, args.share, progress)
    stock = take_stock(site.id, progress)
    notes = list(dict.fromkeys([*notes, *stock.notes]))
    for note in notes:
        say(note)
    if args.export:
        write_stock(stock.stocks, args.export)
        say(f"Wrote {args.export}")
    _print(_as_json(stock) | {"notes": notes}, _as_text(stock), args.json)


def _find(folder: Path, progress: Progress, as_json: bool) -> None:
    with Flight(folder) as flight:
        facts = flight.facts
    if facts.examination is None:
        raise UserError(f"{facts.name} has not been examined. Do that first.")
    if site := site_of(facts.id):
        _print({"site": site.name, "by": "member"}, f"{facts.name} is in {site.name}.", as_json)
    elif offer := sites.offer_site(folder, progress):
        text = f"By its {offer.by}, {facts.name} is of {offer.site.name}. Put it there with --add."
        _print({"site": offer.site.name, "by": offer.by}, text, as_json)
    else:
        _print({"site": None, "by": None}, f"{facts.name} is of none of the sites.", as_json)


def _id_in(site: Site, folder: Path) -> str:
    for each in site.flights:
        if Path(each.folder) == folder.resolve():
            return each.id
    raise UserError(f"{folder} is not in {site.name}. `skytally site NAME` lists its flights.")


def _print(result: dict[str, object], text: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        print(text)


def _as_text(stock: SiteStock) -> str:
    site = stock.site
    lines = [site.name]
    lines += [f"  {e.started:%Y-%m-%d %H:%M}  {e.name}  ({e.folder})" for e in site.flights]
    if names := [each.shape.name for each in site.shapes if each.shape.is_line]:
        lines.append(f"Lines: {', '.join(names)}")
    for zone in site.zone_names:
        lines.append(f"Stock of {zone}")
        for each in (each for each in stock.stocks if each.zone == zone):
            counts = [f"{count} {name}" for name, count in sorted(each.counts.items())]
            figures = counts or ["nothing found"] * bool(each.seen_share)
            lines.append(f"  {each.day}  {', '.join([*figures, *each.remarks])}")
    return "\n".join(lines)


def _as_json(stock: SiteStock) -> dict[str, object]:
    site = stock.site
    return {
        "name": site.name,
        "flights": [
            {"name": each.name, "folder": each.folder, "day": each.started.date().isoformat()}
            for each in site.flights
        ],
        "lines": [each.shape.name for each in site.shapes if each.shape.is_line],
        "zones": site.zone_names,
        "stock": [
            {
                "zone": each.zone,
                "day": each.day.isoformat(),
                "counts": dict(each.counts) if each.seen_share else None,
                "seen_percent": each.seen_percent,
                "by_gps": each.by_gps,
            }
            for each in stock.stocks
        ],
    }
