"""Writes turning counts as a volume file of the Universal Traffic Data Format (UTDF), which signal
timing programs import."""

from collections import defaultdict
from collections.abc import Sequence

from app.export.request import Request
from app.export.study.cells import movements, start_cell, watched_percent
from app.export.study.contents import requested_study
from app.flight.review.review import Review
from app.flight.traffic.periods import Period
from app.flight.traffic.study import Study
from app.system.threads.progress import OnProgress
from detector.atomic import write_atomically
from detector.errors import UserError

_USUAL_COLUMNS = [bound + turn for bound in ("NB", "SB", "EB", "WB") for turn in "LTR"]
_MISSING = "*"
_LEAST_WATCHED_PERCENT = 95  # the format cannot say that an interval was only partly watched
_MOST_NAMED = 8


def write_utdf(reviews: Sequence[Review], request: Request, progress: OnProgress) -> str:
    """Any column beyond the usual twelve comes after them, for readers that go by position. Returns
    what to tell the operator about the intervals that were partly watched."""
    study = requested_study(reviews, request, progress)
    if not (junction := study.junction):
        raise UserError(
            "UTDF holds a junction's turns, and these lines form no junction. Draw a line across "
            "each arm, or export the workbook."
        )
    turns = defaultdict(list)
    for origin, way_out, letter in movements(study, junction):
        turns[origin.bound + letter].append((origin.name, way_out.name))
    columns = list(dict.fromkeys([*_USUAL_COLUMNS, *turns]))
    if not any(map(_is_written, study.bins)):
        best = max((each.junction_watched for each in study.bins), key=watched_percent)
        raise UserError(
            f"UTDF holds only intervals that were at least {_LEAST_WATCHED_PERCENT}% watched, and "
            f"no {request.interval_min}-minute one was (the best: {best}). Choose a shorter "
            "interval, or export the workbook, which holds partly watched ones too."
        )
    rows = [["DATE", "TIME", "INTID", *columns]]
    for period in study.bins:
        start, matrix = period.start, period.turning_matrix
        counts = {name: sum(matrix[each] for each in own) for name, own in turns.items()}
        known = counts if _is_written(period) else {}
        cells = [str(known.get(name, _MISSING)) for name in columns]
        rows.append([f"{start:%m/%d/%Y}", f"{start:%H%M}", str(request.intersection_id), *cells])
    lines = [
        "Turning Movement Count",
        f"{request.interval_min} Minute Counts",
        *map(",".join, rows),
    ]
    write_atomically(request.out, "".join(f"{line}\r\n" for line in lines).encode("ascii"))
    return _remarks(study)


def _is_written(period: Period) -> bool:
    return watched_percent(period.junction_watched) >= _LEAST_WATCHED_PERCENT


def _remarks(study: Study) -> str:
    partly = [each for each in study.bins if 0 < watched_percent(each.junction_watched) < 100]
    remarks = []
    if dropped := _listed(study, [each for each in partly if not _is_written(each)]):
        remarks.append(f"Partly watched, and so written as missing ({_MISSING}): {dropped}.")
    if kept := _listed(study, list(filter(_is_written, partly))):
        remarks.append(f"Watched nearly whole, and written as counted: {kept}.")
    return " ".join(remarks)


def _listed(study: Study, periods: Sequence[Period]) -> str:
    names = [
        f"{start_cell(study, each).text} ({watched_percent(each.junction_watched)}%)"
        for each in periods[:_MOST_NAMED]
    ]
    more = len(periods) - len(names)
    return ", ".join(names) + (f" and {more} more" if more else "")
