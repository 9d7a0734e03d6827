"""Writes CSV for spreadsheets, and MOTChallenge rows for tracking tools."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from app.export.intervals import count_by_interval
from app.export.request import Request
from app.flight.review.activity import is_in_span
from app.flight.review.overlay import shown_boxes
from app.flight.review.review import Review
from app.geo.position import position_fields
from app.registration.homography import sides
from app.system.threads.progress import OnProgress
from app.video.files import SAME_TIME_S
from detector.atomic import replacing

_SIGHTING_COLUMNS = (
    "flight", "sighting", "class", "score", "verdict", "note", "clock", "clock_estimated",
    "time_s", "first_s", "last_s", "file", "x1", "y1", "x2", "y2",
    "lat", "lon", "error_m", "position_of", "position_note", "position_s", "kind",
)  # fmt: skip
_COUNT_COLUMNS = (
    "kind", "name", "direction", "class", "start", "end", "clock_estimated", "count", "watched_s",
    "flights", "seen_percent", "in_view_percent", "too_sparse",
)  # fmt: skip
_MOT_ROW = "%d,%d,%.1f,%.1f,%.1f,%.1f,%.3f,-1,-1,-1\n"
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # and their full-width twins


def seen_in_range(review: Review, request: Request) -> np.ndarray:
    """Returns the rows of the sightings that were in view in the range, counted or not."""
    sightings = review.sightings
    first_s, last_s = sightings.track_spans.T
    seen = is_in_span(review.flight.segments, first_s, last_s, (request.from_s, request.to_s))
    return np.unique(sightings.track_rows[seen])


def rows_in_range(review: Review, request: Request) -> np.ndarray:
    """Returns the rows of the sightings that count, and of the clues, that were in view in the
    range."""
    rows = seen_in_range(review, request)
    return rows[review.shown[rows]]


def write_sightings(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    def rows_of(review: Review) -> Iterable[Sequence[object]]:
        facts, sightings = review.flight.facts, review.sightings
        for row in rows_in_range(review, request):
            record, decision = sightings.records[row], sightings.decision(row)
            has_box = sightings.has_box(row)
            progress(record["first_s"] / review.flight.duration_s)
            yield (
                facts.name,
                sightings.number(row),
                sightings.class_name(row),
                round(record["score"], 3),
                decision.standing,
                decision.note,
                facts.clock(record["best_s"]).isoformat(" ", "seconds"),
                _yes_or_no(facts.clock_guessed),
                *(round(record[name], 3) for name in ("best_s", "first_s", "last_s")),
                review.flight.segment_at(record["best_s"]).name,
                *(round(side, 1) if has_box else None for side in record["best_xyxy"].tolist()),
                *position_fields(position := review.position(row)).values(),
                position and position.time_s,
                review.kind(row),
            )

    write_csv(request.out, _SIGHTING_COLUMNS, (row for each in reviews for row in rows_of(each)))


def write_counts(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    guessed = {each.flight.facts.name for each in reviews if each.flight.facts.clock_guessed}
    rows = (
        (
            *each.category,
            each.start.isoformat(" ", "seconds"),
            each.end.isoformat(" ", "seconds"),
            _yes_or_no(bool(guessed & set(each.flights))),
            each.figure,
            round(each.watched.watched_s, 1),
            "; ".join(each.flights),
            each.watched.seen_percent,
            each.watched.mean_percent,
            _yes_or_no(each.watched.too_sparse),
        )
        for each in count_by_interval(reviews, request, progress)
    )
    write_csv(request.out, _COUNT_COLUMNS, rows)


def write_mot_rows(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    """Writes a row for each box in each frame. Its id and its score are the sighting's."""
    (review,) = reviews
    sightings, counted = review.sightings, review.counted
    numbers = sightings.records["sighting"]
    with replacing(request.out) as partial, partial.open("w", encoding="ascii", newline="") as file:
        for frame in review.every_frame(request.from_s, request.to_s - SAME_TIME_S):
            progress(frame.time_s / review.flight.duration_s)
            if not (len(frame.boxes) or sightings.drawn):
                continue
            boxes, rows = shown_boxes(frame, sightings, counted)
            columns = numbers[rows], *boxes.xyxy[:, :2].T, *sides(boxes.xyxy).T, boxes.scores
            for values in zip(*(column.tolist() for column in columns), strict=True):
                file.write(_MOT_ROW % (frame.number, *values))


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # Without the byte order mark, Excel misreads every name that is not ASCII.
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        writer.writerows([_as_text(c) if isinstance(c, str) else c for c in row] for row in rows)


def _as_text(cell: str) -> str:
    """Marks a cell as text if a spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"
