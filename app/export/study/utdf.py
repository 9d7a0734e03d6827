"""Writes turning counts as a volume file of the Universal Traffic Data Format (UTDF), which signal
timing programs import."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from app.export.request import Request
from app.export.study.cells import local, movements, watched_percent
from app.export.study.contents import requested_study
from app.flight.review.review import Review
from app.system.threads.progress import OnProgress
from detector.atomic import write_atomically
from detector.errors import UserError

_USUAL_COLUMNS = [bound + turn for bound in ("NB", "SB", "EB", "WB") for turn in "LTR"]
_MISSING = "*"
_WATCHED = "WATCHED_PERCENT"


def write_utdf(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    """Any column beyond the usual twelve comes after them, for readers that go by position."""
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
    watched = [each.junction_watched for each in study.bins]
    is_marked = any(not (each.is_whole or each.is_missing) for each in watched)
    rows = [["DATE", "TIME", "INTID", *columns, *[_WATCHED] * is_marked]]
    for period in study.bins:
        start, matrix = local(study, period.start), period.turning_matrix
        counts = Counter({name: sum(matrix[e] for e in own) for name, own in turns.items()})
        known = () if period.junction_watched.is_missing else turns
        cells = [str(counts[name]) if name in known else _MISSING for name in columns]
        cells += [str(watched_percent(period.junction_watched))] * is_marked
        rows.append([f"{start:%m/%d/%Y}", f"{start:%H%M}", str(request.intersection_id), *cells])
    lines = [
        "Turning Movement Count",
        f"{request.interval_min} Minute Counts",
        *map(",".join, rows),
    ]
    write_atomically(request.out, "".join(f"{line}\r\n" for line in lines).encode("ascii"))
