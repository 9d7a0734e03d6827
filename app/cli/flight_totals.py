"""Collects and prints the totals that `analyze` and `record` give for a flight."""

from typing import Any

import numpy as np

from app.cli.output import print_json, say
from app.flight.review.activity import most_in_view
from app.flight.review.doubles import CountRange
from app.flight.review.remarks import position_remarks, size_warning
from app.flight.review.review import Review
from app.flight.store.spans import subtract


def flight_totals(review: Review) -> dict[str, Any]:
    """Returns the totals as `--json` gives them, and prints any warnings on stderr."""
    examination, flight, unexamined = review.examination, review.flight, review.unexamined()
    with_boxes, boxes = examination.totals() if examination else (0, 0)
    frames, searched = examination.frame_counts() if examination else (0, 0)
    read = examination.decoded_spans() if examination and unexamined else []
    missed = sum(
        round((end - start) / flight.segment_at(start).frame_s)
        for start, end in subtract(unexamined, read)
    )
    warnings = []
    if examination and flight.geodata.sources:
        small = size_warning(review, examination.method)
        warnings = [
            *([str(small)] if small else []),
            *position_remarks(review, np.flatnonzero(review.counted)),
        ]
    for warning in warnings:
        say(warning)
    most_at_once = most_in_view(review, np.array([0, flight.duration_s]))
    return {
        "flight": str(flight.folder),
        "frames": frames + missed,
        "frames_examined": searched,
        "frames_followed": with_boxes - searched,
        "detections": boxes,
        "distinct": review.totals(),
        "distinct_range": {
            name: [each.low, each.high] for name, each in review.doubts().by_class.items()
        },
        "provisional": review.is_provisional,
        "most_in_view": {
            name: int(most)
            for name, (most,) in zip(review.sightings.classes, most_at_once, strict=True)
            if most
        },
        "clues": int((review.shown & review.sightings.is_clue).sum()),
        "threshold": review.box_filter.threshold,
        "model": examination.method.name if examination else None,
        "gaps": review.gaps(),
        "unexamined": unexamined,
        "warnings": warnings,
    }


def print_totals(totals: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print_json(totals)
        return
    counts = ", ".join(
        f"{CountRange(totals['distinct'].get(name, 0), *bounds)} {name}"
        for name, bounds in totals["distinct_range"].items()
    )
    examined = f"{totals['frames_examined']} of {totals['frames']} frames examined"
    if totals["frames_followed"]:
        examined += ", and objects followed between them"
    remark = "; provisional" if totals["provisional"] else ""
    remark += f"; clues to look at: {totals['clues']}" if totals["clues"] else ""
    print(f"{totals['flight']}: {counts or 'nothing found'}; {examined}{remark}")
