"""Runs `counts`: it saves the changes, makes the study, and prints that as JSON or as tables."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from app.cli.output import ProgressLines, print_json, say
from app.counting.lines_and_zones import ENTERED, LEFT, PRESENT, LineOrZone
from app.flight.counts.coverage import CoverageSummary
from app.flight.counts.crossings import Crossing
from app.flight.store.edits import KnownDistance
from app.flight.traffic.periods import Summary
from app.flight.traffic.study import Study
from app.operations.flights import follow_drawn_boxes
from app.operations.traffic import Drawing, draw_on_flights, study_flights
from app.system.threads.progress import Progress

Row = dict[str, Any]
_TITLES = {"median_km_h": "median km/h", "p85_km_h": "85% km/h", "median_dwell_s": "median s"}


def run(args: argparse.Namespace) -> int:
    progress = Progress(ProgressLines())
    drawing = Drawing(
        args.at,
        [LineOrZone(name, args.at, points) for name, points in [*args.line, *args.zone]],
        args.distance and KnownDistance(args.at, args.distance[1], args.distance[0]),
        dict(args.side),
        args.remove,
        args.find_approaches,
    )
    draw_on_flights(args.flights, drawing, progress, say)
    for folder in args.flights:
        follow_drawn_boxes(folder, progress)
    study = study_flights(args.flights, progress)
    tables = {
        "lines": list(_line_rows(study)),
        "turns": list(_turn_rows(study)),
        "zones": list(_zone_rows(study)),
    }
    if args.json:
        print_json(tables | _figures(study))
    else:
        for title, rows in tables.items():
            if rows:
                print(_table(title, rows), end="\n\n")
        for sentence in _sentences(study):
            print(sentence)
    for warning in _warnings(study):
        say(warning)
    return 0


def _line_rows(study: Study) -> Iterator[Row]:
    """A direction in which nothing passed has one row, with no class."""
    for name in (each.name for each in study.lines_and_zones if each.is_line):
        watched = study.whole.watched(name)
        approach = study.junction and study.junction.approach(name)
        ways = {approach.inbound: "in", approach.outbound: "out"} if approach else {}
        for direction in study.directions(name):
            by_class: dict[str, list[Crossing]] = defaultdict(list)
            for each in study.whole.crossings_of(name, direction):
                by_class[each.class_name].append(each)
            for class_name, crossings in sorted(by_class.items()) or [("", [])]:
                speeds = Summary.of(e.speed_km_h for e in crossings if not watched.too_sparse)
                kinds = Counter(e.kind for e in crossings if e.kind and not watched.too_sparse)
                yield {
                    "name": name,
                    "direction": direction,
                    "junction": ways.get(direction, ""),
                    "class": class_name,
                    "count": _figure(len(crossings), watched),
                    "median_km_h": speeds.median,
                    "p85_km_h": speeds.p85,
                    "kinds": dict(kinds),
                }


def _turn_rows(study: Study) -> Iterator[Row]:
    turns = (turn for each in study.flights for turn in each.turns)
    counts = Counter((each.origin, each.destination, each.class_name) for each in turns)
    sparse = {e.name for e in study.lines_and_zones if study.whole.watched(e.name).too_sparse}
    for (origin, destination, class_name), count in sorted(counts.items()):
        yield {
            "from": origin,
            "to": destination,
            "movement": study.junction.turn(origin, destination) if study.junction else "",
            "class": class_name,
            "count": None if sparse & {origin, destination} else count,
        }


def _zone_rows(study: Study) -> Iterator[Row]:
    """Each flight has its own rows, since what is present in two may be the same objects."""
    for flight, period in study.whole.by_flight():
        for zone in (e.name for e in flight.lines_and_zones.values() if not e.is_line):
            visits, watched = period.visits(zone), period.watched(zone)
            found = Counter((each.class_name, each.direction) for each in period.crossings_of(zone))
            found.update((each.class_name, PRESENT) for each in visits)
            for class_name in sorted({name for name, _ in found}) or [""]:
                dwell = Summary.of(e.dwell_s for e in visits if e.class_name == class_name)
                yield {
                    "name": zone,
                    "flight": flight.facts.name,
                    "class": class_name,
                    **{e: _figure(found[class_name, e], watched) for e in (PRESENT, ENTERED, LEFT)},
                    "median_dwell_s": dwell.median,
                }


def _figures(study: Study) -> Row:
    whole, junction, peak = study.whole, study.junction, study.peak_hour
    watched = {each.name: whole.watched(each.name) for each in study.lines_and_zones}
    return {
        "approaches": [
            {"name": each.name, "side": each.side}
            for each in (junction.approaches if junction else ())
        ],
        "north_from": junction and junction.north_from,
        "scale_from": study.scale_from or None,
        "heavy_share": whole.heavy_share,
        "peak_hour": peak
        and {
            "start": peak.period.start.isoformat(),
            "volume": peak.volume,
            "factor": round(peak.factor, 3),
            "estimated": peak.is_estimated,
        },
        "unfinished": len(whole.unfinished),
        "doubtful": len(study.doubtful),
        "watched_s": {name: round(each.watched_s, 1) for name, each in watched.items()},
        "too_sparse": [name for name, each in watched.items() if each.too_sparse],
    }


def _sentences(study: Study) -> Iterator[str]:
    whole = study.whole
    if junction := study.junction:
        sides = ", ".join(f"{each.name} ({each.side})" for each in junction.approaches)
        yield f"Approaches: {sides}. North is from {junction.north_from}."
    if junction and not whole.junction_watched.is_missing:
        yield (
            f"{len(whole.movements)} vehicles went through, and {len(whole.unfinished)} more "
            "entered but were not seen to leave."
        )
    if whole.heavy_share is not None and not whole.volume_watched.is_missing:
        yield f"Trucks and buses are {whole.heavy_share:.0%} of motor vehicles."
    if peak := study.peak_hour:
        volume = f"{'about ' * peak.is_estimated}{peak.volume} vehicles"
        yield f"Peak hour: from {peak.period.start:%H:%M}, {volume}, factor {peak.factor:.2f}."
    if any(each.speed_km_h is not None for each in whole.crossings):
        yield f"The scale is from {study.scale_from}."
    if study.doubtful:
        yield f"Doubtful crossings, which the window lists for checking: {len(study.doubtful)}."


def _warnings(study: Study) -> Iterator[str]:
    """Says what a number lacks, and why there is none."""
    if not study.lines_and_zones:
        yield "There are no lines or zones yet. Add some with --line or --zone."
    names_by_lack = defaultdict(list)
    for shape in study.lines_and_zones:
        if not (watched := study.whole.watched(shape.name)).is_whole:
            names_by_lack[str(watched)].append(shape.name)
    for lack, names in names_by_lack.items():
        yield f"{', '.join(names)}: {lack}."
    for flight in (each.flight for each in study.flights):
        own = {each.name for each in flight.lines_and_zones.values()}
        if lacking := [each.name for each in study.lines_and_zones if each.name not in own]:
            yield f"{flight.facts.name} has no {', '.join(lacking)}, so it adds nothing there."
        if flight.sightings.is_provisional:
            yield f"The examination of {flight.facts.name} is unfinished. Run `analyze` again."
    if any(each.is_line for each in study.lines_and_zones):
        for name, reason in study.no_speed_reasons:
            yield f"Speeds are missing in {name}, as {reason}."


def _figure(count: int, watched: CoverageSummary) -> int | None:
    return None if watched.too_sparse or not (count or watched.watched_s) else count


def _table(title: str, rows: Sequence[Row]) -> str:
    """Lays rows out in columns, and leaves out those that are empty. A dash means not known."""
    columns = []
    for key in rows[0]:
        values = [_other_kinds(row) if key == "kinds" else row[key] for row in rows]
        if key == "count" or any(each not in (None, "", {}) for each in values):
            cells = [title[:-1] if key == "name" else _TITLES.get(key, key), *map(_cell, values)]
            align = str.ljust if isinstance(values[0], str | dict) else str.rjust
            columns.append([align(cell, max(map(len, cells))) for cell in cells])
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def _other_kinds(row: Row) -> dict[str, int]:
    """Leaves out that a car is of the kind car."""
    return {kind: count for kind, count in row["kinds"].items() if kind != row["class"]}


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{count} {name}" for name, count in value.items())
    return "-" if value is None else str(value)
