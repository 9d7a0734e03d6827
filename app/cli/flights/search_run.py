"""Carries out `skytally search`."""

import argparse
from pathlib import Path

from app.cli.output import ProgressLines, print_json, say
from app.export.map_files import check_search_suffix
from app.flight.maps.search_status import SearchStatus
from app.flight.maps.search_text import figures_of, find_place, find_title, sentences_of, spot_in
from app.flight.maps.searches import Search, all_searches, opened, read_search, refreshed
from app.flight.store.flight import SearchRef
from app.geo.area_files import read_area
from app.geo.position import position_fields
from app.geo.shapes import M2_PER_HECTARE
from app.operations import searches
from app.system.threads.progress import Progress
from detector.errors import UserError


def change_and_print(args: argparse.Namespace) -> int:
    _check(args)
    if args.name is None:
        _list(args.json)
        return 0
    progress, ref = Progress(ProgressLines()), searches.find_search(args.name)
    if not (ref or args.area or args.add):
        raise UserError(f"There is no search called {args.name}. Begin it with --area or --add.")
    ref = ref or searches.create_search(args.name)
    if args.delete:
        searches.delete_search(ref, progress)
        if args.json:
            print_json({"deleted": ref.name})
        else:
            print(f"Deleted {ref.name}")
        return 0
    for folder in args.remove:
        searches.take_out_flight(ref, _id_in(ref, folder))
    if args.area and (note := searches.import_area(ref, args.area)):
        say(note)
    for folder in args.add:
        searches.add_flight(ref, folder, progress)
    if args.export:
        path, notice = searches.export_search(ref, args.export, progress)
        say(f"Wrote {path}")
        if notice:
            say(notice)
    search = refreshed(ref, progress.begin(f"Adding up {ref.name}"))
    (_print_as_json if args.json else _print)(search, SearchStatus.of(search))
    return 0


def _check(args: argparse.Namespace) -> None:
    """Refuses what it can before anything has been changed."""
    changes = args.area or args.add or args.remove or args.export
    if args.name is None and (changes or args.delete):
        raise UserError("Name the search first, as in `skytally search Ridge --add FLIGHT`.")
    if args.delete and changes:
        raise UserError("Give --delete by itself.")
    if args.export:
        check_search_suffix(args.export)
        if args.export.exists() and not args.overwrite:
            raise UserError(f"{args.export} exists. Choose another name, or add --overwrite.")
    if args.area:
        read_area(args.area)
    for folder in args.add:
        opened(folder).close()


def _id_in(ref: SearchRef, folder: Path) -> str:
    for each in read_search(ref).flights:
        if Path(each.folder) == folder.resolve():
            return each.id
    raise UserError(f"{folder} is not in {ref.name}. `skytally search NAME` lists its flights.")


def _list(as_json: bool) -> None:
    names = [each.ref.name for each in all_searches()]
    if as_json:
        print_json({"searches": names})
    else:
        print("\n".join(names) or "There are no searches. Begin one with NAME --area FILE.")


def _print(search: Search, status: SearchStatus | None) -> None:
    print(search.ref.name)
    for each in search.flights:
        print(f"  {each.name}  ({each.folder})")
    for find in search.finds:
        print(f"  Confirmed: {find_title(find)}: {find_place(find)}")
    if not status:
        print("It has no area, and no flight of it has searched any ground with a known position.")
        return
    for label, value in figures_of(status):
        print(f"{label:40}{value}")
    print("", *sentences_of(status), sep="\n")


def _print_as_json(search: Search, status: SearchStatus | None) -> None:
    def hectares(area_m2: float) -> float:
        return round(area_m2 / M2_PER_HECTARE, 4)

    result: dict[str, object] = {
        "name": search.ref.name,
        "flights": [{"name": each.name, "folder": each.folder} for each in search.flights],
        "finds": [
            {"flight": each.flight, "sighting": each.number, "class": each.class_name}
            | position_fields(each.position)
            for each in search.finds
        ],
    }
    if status:
        probability = status.probability
        result |= {
            "area_ha": hectares(status.area.area) if status.area else None,
            "seen_ha": hectares(status.seen.area),
            "too_coarse_ha": hectares(status.too_coarse.area),
            "by_pixels": [
                {"least_px": band.least_px, "ha": hectares(band.ground.area)}
                for band in status.bands
            ],
            "gaps": [
                {"ha": hectares(gap.area)} | spot_in(gap, status.origin)._asdict()
                for gap in status.gaps
            ],
            "probability_in_the_open": None if probability is None else round(probability, 3),
            "notes": sentences_of(status),
        }
    print_json(result)
