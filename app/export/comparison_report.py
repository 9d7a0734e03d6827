"""Writes what changed between two flights as a workbook, a PDF or a web page."""

import io
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageOps

from app.export.licences import ModelTerms
from app.export.report.blocks import (
    SIGNATURE,
    Block,
    Card,
    Cards,
    Cell,
    Figure,
    Heading,
    Report,
    Section,
    Style,
    Table,
    Text,
)
from app.export.report.files import is_workbook, save_report
from app.flight.comparing.comparison import (
    DOUBTFUL_PART,
    HEADINGS,
    TITLES,
    Comparison,
    Spot,
    SpotView,
)
from app.flight.store.edits import Outcome
from app.system.threads.progress import OnProgress, part_of

MOST_PICTURES = 600
_PICTURED: tuple[Outcome, ...] = ("left", "arrived", "replaced", "stayed")
_CROP_PX, _GAP_PX, _NO_VIEW = 192, 6, "#e1e4e8"
_MEANING = (
    "“Not seen” is what stands on ground that only one of the flights showed, so it is not known "
    "whether that changed. “Not stock” was moving, or was set aside by the operator. Where one "
    "object took another's place, one left and one arrived."
)


def write_comparison(
    comparison: Comparison, out: Path, progress: OnProgress, site_name: str = ""
) -> None:
    """Writes the form that the suffix of `out` names, whole or not at all."""
    before, after = comparison.before.started, comparison.after.started
    changes = f"Changes at {site_name}" if site_name else "Changes"
    title = f"{changes} from {before:%Y-%m-%d} to {after:%Y-%m-%d}"
    if before.date() == after.date():
        title = f"{changes} on {before:%Y-%m-%d}"
    sections = [Section(title, list(_summary(comparison)), "Summary")]
    if pictures := list(_pictures(comparison, part_of(progress, 0, 0.4))):
        sections.append(Section("Before and after", pictures))
    if is_workbook(out):
        sections.append(Section("Every object", [_log(comparison)]))
    save_report(Report(title, sections), out, part_of(progress, 0.4, 1))


def _summary(comparison: Comparison) -> Iterator[Block]:
    flights = {"Before": comparison.before, "After": comparison.after}
    rows: list[list[Cell]] = []
    for word, each in flights.items():
        started = Figure(each.started, Style.DATE_AND_TIME)
        rows.append([Text(word, "quiet"), started, Text(f"{each.name} (UTC{each.started:%z})")])
    models = dict.fromkeys(ModelTerms.of(each.method) for each in flights.values())
    yield Table((), [*rows, *(row for each in models for row in each.rows)])
    warnings = [*(each.warning for each in models), *comparison.warnings]
    yield from (Text(each, "warning") for each in warnings if each)
    for zone in ("", *comparison.zones):
        yield Heading(f"In {zone}" if zone else "On all of the ground")
        yield _counts(comparison, zone)
    yield Text(_MEANING, "quiet")
    corrected = sum(spot.corrected for spot in comparison.spots)
    doubtful = sum(spot.doubtful and not spot.corrected for spot in comparison.spots)
    yield Text(f"Set by the operator: {corrected}. Doubtful and not checked: {doubtful}.")
    yield SIGNATURE


def _counts(comparison: Comparison, zone: str) -> Table:
    counts = [comparison.counts(heading, zone) for heading in HEADINGS]
    rows: list[list[Cell]] = [
        [Text(name), *(Figure(each.get(name, 0)) for each in counts)]
        for name in comparison.classes(zone)
    ]
    rows.append([Text("All", "strong"), *(Figure(sum(e.values()), tone="strong") for e in counts)])
    if any(parts := comparison.doubtful_counts(zone).values()):
        rows.append([Text(DOUBTFUL_PART, "warning"), *(Figure(e, tone="warning") for e in parts)])
    return Table(("Class", *(TITLES[each] for each in HEADINGS)), rows, len(HEADINGS))


def _pictures(comparison: Comparison, progress: OnProgress) -> Iterator[Block]:
    changes = [
        (number, spot)
        for outcome in _PICTURED
        for number, spot in enumerate(comparison.spots, 1)
        if spot.outcome == outcome and (spot.doubtful or outcome != "stayed")
    ]
    if not changes:
        return
    shown = changes[:MOST_PICTURES]
    text = "Each pair shows one place: before on the left, and after on the right."
    if len(shown) < len(changes):
        text += f" {len(shown)} of {len(changes)} places are shown. The workbook lists them all."
    yield Text(text, "quiet")
    cards: dict[Outcome, list[Card]] = {}
    for done, (number, spot) in enumerate(shown):
        progress(done / len(shown))
        cards.setdefault(spot.outcome, []).append(_card(number, spot))
    for outcome, own in cards.items():
        yield Heading(TITLES[outcome] + ", but doubtful" * (outcome == "stayed"))
        yield Cards(own, columns=3)


def side_by_side(before: SpotView | None, after: SpotView | None) -> bytes:
    """Returns a JPEG of a spot's two crops. A flight that never showed it has a blank."""
    pair = Image.new("RGB", (2 * _CROP_PX + _GAP_PX, _CROP_PX), "white")
    for left, view in ((0, before), (_CROP_PX + _GAP_PX, after)):
        pair.paste(_NO_VIEW, (left, 0, left + _CROP_PX, _CROP_PX))
        if view and view.crop:
            crop = Image.open(io.BytesIO(view.crop))
            pair.paste(ImageOps.pad(crop, (_CROP_PX, _CROP_PX), color=_NO_VIEW), (left, 0))
    pair.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()


def _card(number: int, spot: Spot) -> Card:
    lines = [
        Text(f"{number}. {_classes(spot)}", "strong"),
        Text(", ".join(spot.zones)),
        Text("" if spot.corrected else spot.reason, "quiet"),
        Text(_standing(spot), "warning"),
    ]
    return Card(side_by_side(spot.before, spot.after), [line for line in lines if line.text])


def _log(comparison: Comparison) -> Table:
    headings = "Number", "Outcome", "Class", "Zones", "Check", "Why"
    rows = [
        [
            Figure(number),
            *map(Text, (TITLES[spot.outcome], _classes(spot), ", ".join(spot.zones))),
            *map(Text, (_standing(spot), spot.reason)),
            *(
                Figure(view.sighting) if view and view.sighting else Text("")
                for view in (spot.before, spot.after)
            ),
        ]
        for number, spot in enumerate(comparison.spots, 1)
    ]
    return Table((*headings, "Sighting before", "Sighting after"), rows, 2, is_list=True)


def _classes(spot: Spot) -> str:
    if spot.outcome == "replaced":
        return f"{spot.class_under('left')}, then {spot.class_under('arrived')}"
    return spot.class_under(spot.outcome)


def _standing(spot: Spot) -> str:
    if spot.corrected:
        return "Set by the operator"
    return "Doubtful" if spot.doubtful else ""
