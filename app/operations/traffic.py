"""Makes the traffic study of stored flights."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from app.flight.counts.measurements import Measurements
from app.flight.counts.shared_footage import check_no_shared_files, check_no_shared_video
from app.flight.review.review import Review
from app.flight.traffic.study import Study, measure, study_reviews
from app.system.threads.progress import Progress


def measure_folder(folder: Path, progress: Progress) -> Measurements:
    """Does the slow part of one flight's study, which a correction does not have to repeat."""
    with Review(folder) as review:
        return measure(review, progress.begin("Counting at lines and zones"))


def study_flights(folders: Sequence[Path], progress: Progress, interval_min: int = 15) -> Study:
    """Returns the study of whole flights. It raises if any footage would count twice."""
    counting = progress.begin("Counting at lines and zones")
    with ExitStack() as stack:
        reviews = [stack.enter_context(Review(folder)) for folder in folders]
        check_no_shared_files([each.flight for each in reviews])
        check_no_shared_video([each.flight for each in reviews], counting)
        return study_reviews(reviews, counting, interval_min=interval_min)
