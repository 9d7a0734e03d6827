"""Copies lines and zones to another flight over the same ground, as after a change of battery."""

from collections.abc import Sequence
from pathlib import Path

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.views import known_distance
from app.flight.review.review import Review
from app.flight.sites.placing import carry_shapes
from app.flight.store.edits import KnownDistance
from app.operations.counting import save_lines_and_zones, set_known_distance
from app.system.threads.progress import OnProgress, Progress
from detector.errors import UserError

_STAGE = "Finding the same ground"


def copy_lines(source: Path, target: Path, progress: Progress) -> None:
    """Copies the lines and zones whose names the target lacks."""
    with Review(source) as origin, Review(target) as review:
        taken = {each.name for each in review.lines_and_zones.values()}
        shapes = [each for each in origin.lines_and_zones.values() if each.name not in taken]
        _copy(origin, review, shapes, progress.begin(_STAGE))


def copy_known_distance(source: Review, target: Review, progress: OnProgress) -> None:
    """Gives the target the source's known distance, if their pictures match there."""
    if known := known_distance(source):
        ends = LineOrZone("", known.time_s, known.points)
        (copy,) = carry_shapes(source, target, [ends], progress)
        if copy and not copy.by_gps:
            first, last = copy.points
            set_known_distance(target, KnownDistance(copy.time_s, (first, last), known.metres))


def _copy(
    source: Review, target: Review, shapes: Sequence[LineOrZone], progress: OnProgress
) -> None:
    """Saves the copies as one step of undo, and raises if the ground under any is not found."""
    if not (source.examination and target.examination and source.lines_and_zones):
        raise UserError("Both flights must be examined, and the other must have lines or zones.")
    copies = carry_shapes(source, target, shapes, progress)
    copy_known_distance(source, target, progress)
    ids = {shape.name: edit_id for edit_id, shape in target.lines_and_zones.items()}
    save_lines_and_zones(target, [(ids.get(each.name, 0), each) for each in copies if each])
    if lost := [shape.name for shape, copy in zip(shapes, copies, strict=True) if not copy]:
        raise UserError(
            f"The ground under {', '.join(lost)} was not recognised in {target.flight.facts.name}. "
            "Draw it there under the same name."
        )
