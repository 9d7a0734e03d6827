"""Writes the report, a printable HTML file that needs no other, from resources/report.html."""

import base64
from collections.abc import Sequence
from contextlib import suppress

import jinja2
import numpy as np

from app.export.blurring import PeopleBlur
from app.export.colours import class_rgb
from app.export.drawing import Canvas
from app.export.intervals import count_by_interval
from app.export.report_map import map_section
from app.export.request import Request
from app.export.tables import rows_in_range, seen_in_range
from app.flight.review.activity import most_in_view
from app.flight.review.remarks import method_text, position_remarks, size_warning
from app.flight.review.review import Review
from app.flight.store.pictures import crop_of, thumbnail_of
from app.flight.store.segments import MissingFootage
from app.flight.store.spans import Span, clock_text
from app.home.paths import RESOURCES
from app.system.threads.progress import OnProgress
from app.video.files import SAME_TIME_S
from detector.atomic import write_atomically

MOST_CROPS = 600
_PLOT_BINS = 200
_PICTURE_PX = 1000


def write_report(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters |= {"clock": clock_text, "jpeg": lambda jpeg: base64.b64encode(jpeg).decode()}
    most_crops = MOST_CROPS // len(reviews)
    sections = [_section(review, request, most_crops, progress) for review in reviews]
    counts = count_by_interval(reviews, request, progress)
    page = pages.from_string((RESOURCES / "report.html").read_text("utf-8")).render(
        flights=sections, counts=counts, interval_min=request.interval_min
    )
    progress(1)
    write_atomically(request.out, page.encode())


def _section(
    review: Review, request: Request, most_crops: int, progress: OnProgress
) -> dict[str, object]:
    assert review.examination
    span = request.from_s, min(request.to_s, review.flight.duration_s)
    sightings, rows = review.sightings, rows_in_range(review, request)
    confirmed = np.array([sightings.decision(row).standing == "confirmed" for row in rows], bool)
    pictured = rows[np.lexsort((-sightings.records["score"][rows], ~confirmed))[:most_crops]]
    times_s = [
        *sightings.records["best_s"][pictured],
        *(e.time_s for e in review.lines_and_zones.values()),
    ]
    shown = [(time_s, time_s + SAME_TIME_S) for time_s in times_s]
    blur = PeopleBlur(review, shown, progress) if request.blur_people else None
    crops = _blurred_crops(review, pictured, blur, progress) if blur else {}
    most = most_in_view(review, np.linspace(*span, _PLOT_BINS + 1))
    method, dismissed = review.examination.method, sightings.listed(review.box_filter, "dismissed")
    doubts = review.doubles.among(np.isin(range(len(sightings.records)), rows), review.box_filter)
    distinct, sure = doubts.by_class, sightings.count(rows[confirmed])
    return {
        "facts": review.flight.facts,
        "span": span,
        "files": [each.name for each in review.flight.segments],
        "cut_short": [each.name for each in review.flight.segments if each.cut_short],
        "model": method.name,
        "live": method.live,
        "filter": review.box_filter,
        "dismissed": len(np.intersect1d(dismissed, seen_in_range(review, request))),
        "classes": [
            {"name": name, "rgb": class_rgb(i), "distinct": distinct[name], "confirmed": sure[name]}
            | {"in_view": most[i].tolist()}
            for i, name in enumerate(sightings.classes)
            if name in distinct
        ],
        "unchecked": len(doubts.pairs),
        "provisional": review.is_provisional,
        "peak": max(int(most.max(initial=0)), 1),
        "gaps": _inside(review.gaps(), span),
        "first_pass": review.is_first_pass,
        "unexamined": [] if review.is_first_pass else _inside(review.unexamined(), span),
        "bookmarks": sorted(
            (each.time_s, each.text)
            for each in review.bookmarks.values()
            if span[0] <= each.time_s <= span[1]
        ),
        "line_and_zone_pictures": _line_and_zone_pictures(review, blur),
        "map": map_section(review, rows, span),
        "map_method": method_text(review.flight.facts.setup),
        "map_remarks": position_remarks(review, rows),
        "too_small": size_warning(review, method),
        "count": len(rows),
        "sightings": [
            {
                "number": sightings.number(row),
                "class": sightings.class_name(row),
                "score": sightings.records["score"][row],
                "time_s": sightings.records["best_s"][row],
                "decision": sightings.decision(row),
                "crop": crops[row] if blur else review.crop(row),
                "position": review.position(row),
            }
            for row in np.sort(pictured)
        ],
    }


def _inside(spans: Sequence[Span], window: Span) -> list[Span]:
    cut = [(max(start_s, window[0]), min(end_s, window[1])) for start_s, end_s in spans]
    return [(start_s, end_s) for start_s, end_s in cut if start_s < end_s]


def _blurred_crops(
    review: Review, rows: np.ndarray, blur: PeopleBlur, progress: OnProgress
) -> dict[int, bytes]:
    """Cuts the crops afresh from blurred footage, since a car's can show a person beside it."""
    records, crops = review.sightings.records, dict[int, bytes]()
    with review.flight.footage() as footage:
        for time_s in np.unique(records["best_s"][rows]).tolist():
            progress(len(crops) / len(rows))
            pixels = footage.shot_at(time_s).pixels.copy()
            blur.apply(pixels, time_s)
            for row in rows[records["best_s"][rows] == time_s].tolist():
                crops[row] = crop_of(pixels, records["best_xyxy"][row])
    return crops


def _line_and_zone_pictures(review: Review, blur: PeopleBlur | None) -> list[bytes]:
    """Returns as few frames as show every line and zone, or none if the video is missing."""
    pictures, left = [], list(review.lines_and_zones.values())
    with suppress(MissingFootage), review.flight.footage() as footage:
        while left:
            time_s = left.pop(0).time_s
            if frame := review.frame_near(time_s):
                lines_and_zones = review.overlay(frame).lines_and_zones
                shot = footage.shot_at(time_s)
                pixels = shot.pixels.copy()
                if blur:
                    blur.apply(pixels, shot.time_s)
                Canvas(pixels).lines_and_zones(lines_and_zones)
                pictures.append(thumbnail_of(pixels, _PICTURE_PX))
                shown = {each.name for each in lines_and_zones if each.is_within(frame.size)}
                left = [e for e in left if e.name not in shown and e.time_s != time_s]
    return pictures
