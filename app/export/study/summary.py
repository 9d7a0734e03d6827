"""Describes a study's first page, and the page that says how it was made."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import cv2
import numpy as np

from app.export.blurring import PeopleBlur
from app.export.drawing import Canvas
from app.export.licences import ModelTerms
from app.export.report.blocks import Block, Cell, Figure, Heading, Picture, Style, Table, Text
from app.export.study.cells import start_cell, total, watched_cell
from app.export.study.lines import line_names
from app.flight.counts.site_view import paths_on, steadied_picture, with_paths
from app.flight.counts.snapshot import reference_frame
from app.flight.counts.views import known_distance
from app.flight.review.review import Review
from app.flight.store.flight import Details
from app.flight.store.segments import MissingFootage
from app.flight.traffic.periods import NO_PEAK_HOUR
from app.flight.traffic.study import Study
from app.system.threads.progress import OnProgress, part_of
from app.video.files import SAME_TIME_S
from detector.images import encoded
from detector.labels.synonyms import usual_name


def opening(study: Study, reviews: Sequence[Review]) -> Iterator[Block]:
    """Yields when and how the study was made, and all that limits its use."""
    whole, details = study.whole, reviews[0].flight.facts.details or Details()
    models = dict.fromkeys(ModelTerms.of(e.examination.method) for e in reviews if e.examination)
    given = {"Job": details.incident, "Operator": details.operator}
    given["Aircraft"] = details.aircraft
    rows: list[list[Cell]] = [
        _row("From", Figure(whole.start, Style.TO_THE_SECOND), f"{whole.start:%A, UTC%z}"),
        _row("To", Figure(whole.end, Style.TO_THE_SECOND), _flights(study)),
    ]
    rows += [[Text(name, "quiet"), Text(value)] for name, value in given.items() if value]
    rows += [row for each in models for row in each.rows]
    yield Table((), rows)
    warnings = [*(each.warning for each in models), *_warnings(study, reviews)]
    yield from (Text(each, "warning") for each in warnings if each)


def key_figures(study: Study) -> Iterator[Block]:
    rows = [*_volumes(study), *_checks(study)] if line_names(study) else [_corrections(study)]
    yield Heading("Key figures")
    yield Table((), rows)


def method(study: Study, reviews: Sequence[Review]) -> Iterator[Block]:
    yield Text(
        "A model found and followed each road user in a drone's pictures. The lines and zones stay "
        "on the ground while the drone moves, and the operator can correct any crossing."
    )
    if remarks := " ".join(_class_remarks(study, reviews)):
        yield Text(remarks)
    for review in reviews:
        if known := known_distance(review):
            name = review.flight.facts.name
            yield Text(f"Speeds in {name} rest on a distance that was given as {known.metres:g} m.")
    if study.junction:
        yield Text(f"The compass sides of the approaches are from {study.junction.north_from}.")
    if line_names(study):
        yield Heading("Accuracy")
        yield Text(" ".join(study.audit.sentences()))
    yield Heading("Flights")
    rows: list[list[Cell]] = []
    for review in reviews:
        facts, examination = review.flight.facts, review.examination
        times = (study.local(facts.clock(each)) for each in (0, review.flight.duration_s))
        model = Text(examination.method.name if examination else "")
        clocks = [Figure(each, Style.TO_THE_SECOND) for each in times]
        threshold = Figure(review.box_filter.threshold, Style.PERCENT)
        rows.append([Text(facts.name), model, *clocks, threshold])
    yield Table(("Flight", "Model", "Began", "Ended", "Threshold"), rows, 3)


def site_picture(review: Review, progress: OnProgress, *, blur_people: bool) -> Iterator[Block]:
    """Yields a picture of one flight's lines, zones and paths, or nothing without its video."""
    if not (frame := reference_frame(review)):
        return
    with suppress(MissingFootage):
        pixels = steadied_picture(review, frame, part_of(progress, 0, 0.4))
        if blur_people:  # only those who never moved are left in it, so one frame finds them
            span = frame.time_s, frame.time_s + SAME_TIME_S
            pixels = np.asarray(cv2.resize(pixels, frame.size), np.uint8)
            PeopleBlur(review, [span], lambda share: progress(0.4)).apply(pixels, frame.time_s)
        pixels = with_paths(pixels, paths_on(review, frame, part_of(progress, 0.4, 1)), frame.size)
        to_picture = np.diag([pixels.shape[1] / frame.size[0]] * 2 + [1])
        shapes = [e.moved(to_picture, frame.time_s) for e in review.overlay(frame).lines_and_zones]
        Canvas(pixels).lines_and_zones(list(filter(None, shapes)))
        yield Heading("The site")
        yield Picture(encoded(pixels, "JPEG", quality=85), "The lines, zones and paths")
        yield Text(f"The lines, zones and paths of {review.flight.facts.name}.", "quiet")


def _class_remarks(study: Study, reviews: Sequence[Review]) -> Iterator[str]:
    """Says what the classes take in, and which road users no model looked for."""
    methods = [each.examination.method for each in reviews if each.examination]
    sought = {usual_name(name) for method in methods for name in method.classes}
    if "car" in sought and "van" not in study.classes:
        yield "No van was told apart. Any are under “car”."
    if "bike" in study.classes:
        yield "A “bike” is a bicycle or a motorbike that could not be told apart."
    for name, words in {"bike": "Bicycles and motorbikes", "person": "People"}.items():
        if "car" in sought and name not in sought:
            yield f"{words} were not counted, as the model does not find them."


def _warnings(study: Study, reviews: Sequence[Review]) -> Iterator[str]:
    if study.is_clock_estimated:
        yield "The time of day is estimated from a file's date, so the intervals may be shifted."
    for review in reviews:
        name, examination = review.flight.facts.name, review.examination
        if review.is_provisional or (examination and examination.method.live):
            yield f"The counts of {name} are provisional, as it has not been examined in full."
        if hidden := review.box_filter.hidden:
            yield f"These classes are left out of {name}: {', '.join(sorted(hidden))}."
    for shape in study.lines_and_zones:
        if (watched := study.whole.watched(shape.name)).is_missing:
            yield f"{shape.name} has no count: {watched}."


def _volumes(study: Study) -> Iterator[list[Cell]]:
    whole, watched = study.whole, study.whole.volume_watched
    volume, what = total(whole.vehicles.total(), watched, "strong"), "that crossed the line"
    if study.junction:
        what = "through the junction"
        if whole.unfinished and not watched.is_missing:
            what += f"; {len(whole.unfinished)} more entered, but were not seen to leave"
        if whole.unpaired_exits and not watched.is_missing:
            what += f"; {len(whole.unpaired_exits)} more left, but were not seen to enter"
    elif len(line_names(study)) > 1:
        what = "at all lines together, so one that crossed two counts twice"
    yield _row("Vehicles", volume, what)
    caveat = "" if watched.is_whole or watched.is_missing else "; the total is of that alone"
    if caveat and study.junction and (others := len(whole.movements) - whole.entered_in_full_view):
        caveat = f"; the total includes {others} that entered while an approach was out of view"
    yield _row("Watched", watched_cell(watched), f"{watched}{caveat}")
    heavy = Figure(None if watched.is_missing else whole.heavy_share, Style.FINE_PERCENT)
    yield _row("Heavy share", heavy, "trucks and buses out of motor vehicles, if told apart")
    if not (peak := study.peak_hour):
        yield _row("Peak hour", Figure(None), NO_PEAK_HOUR)
        return
    yield _row("Peak hour", start_cell(study, peak.period), f"to {peak.period.end:%H:%M}")
    how = "as counted"
    if peak.is_estimated:
        how = (
            f"estimated: {peak.period.vehicles.total()} were counted, {peak.period.volume_watched}"
        )
    yield _row("Its vehicles", Figure(peak.volume, tone="strong"), how)
    factor = Figure(round(peak.factor, 3), Style.HUNDREDTHS)
    yield _row("Peak-hour factor", factor, "the hour, over four times its busiest quarter")


def _checks(study: Study) -> Iterator[list[Cell]]:
    audit = study.audit
    share, what = audit.accuracy, "from a random sample"
    if not share:
        share, what = audit.precision, "of counted crossings; misses were not measured"
    if any(each.is_outdated for each in audit.flights):
        what += ", checked before the examination, threshold or lines changed"
    elif audit.lines_moved:
        what += (
            f"; the checks of {', '.join(audit.lines_moved)} are left out, as the line has moved"
        )
    if audit.flights_unchecked:
        what += f"; {audit.flights_unchecked} of the {len(audit.flights)} flights had no check"
    if study.corrections:
        what += "; corrections made after the audit do not raise it"
    if share:
        interval = f"{share.interval}, {what}"
        yield _row("Accuracy", Figure(share.value, Style.FINE_PERCENT), interval)
    else:
        yield _row("Accuracy", Figure(None), "no random sample of the crossings was checked")
    yield _corrections(study)
    yield _row("Doubtful", Figure(len(study.doubtful)), "crossings that nobody has checked")


def _corrections(study: Study) -> list[Cell]:
    changes = {name: study.corrections[name] for name in ("added", "removed", "reclassified")}
    each_kind = ", ".join(f"{count} {name}" for name, count in changes.items())
    if study.turns_given:
        each_kind += f"; turns given by hand: {study.turns_given}"
    return _row("Corrected", Figure(sum(changes.values())), f"crossings, by a person: {each_kind}")


def _flights(study: Study) -> str:
    if len(study.flights) > 1:
        return f"in {len(study.flights)} flights"
    return f"in the flight {study.flights[0].flight.facts.name}"


def _row(name: str, value: Cell, remark: str) -> list[Cell]:
    return [Text(name, "quiet"), value, Text(remark)]
