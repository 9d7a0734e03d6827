"""Draws the same lines and zones on stored flights, and makes their traffic study."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely
from msgspec.structs import replace

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.measurements import Measurements
from app.flight.counts.shared_footage import check_no_shared_files, check_no_shared_video
from app.flight.counts.snapshot import arms_of
from app.flight.review.review import Review
from app.flight.sites.placing import carry_shapes
from app.flight.store.edits import KnownDistance, Revision
from app.flight.store.examination import ExaminedFrame
from app.flight.store.spans import clock_text
from app.flight.traffic.study import Study, measure, study_reviews
from app.operations.counting import distance_revisions, save_revisions, shape_revisions
from app.operations.site_view import propose_approaches
from app.registration.keyframe_graph import UNREGISTERED
from app.system.threads.progress import Notify, Progress
from detector.errors import UserError

_FRAME_WITHIN_S = 1.0
DISTANCE_NAME = "the known distance"


@dataclass(frozen=True)
class Drawing:
    """Changes to lines and zones, whose points are in the first flight's frame at `time_s`."""

    time_s: float = 0
    shapes: Sequence[LineOrZone] = ()
    distance: KnownDistance | None = None
    sides: Mapping[str, str] = field(default_factory=dict)
    """The compass side of each line of that name."""
    removed: Sequence[str] = ()
    finds_approaches: bool = False
    """Whether to add the lines that the first flight's paths suggest."""


def measure_folder(folder: Path, progress: Progress) -> Measurements:
    """Does the slow part of one flight's study, which a correction does not have to repeat."""
    with Review(folder) as review:
        return measure(review, progress.begin("Counting at lines and zones"))


def study_flights(folders: Sequence[Path], progress: Progress, interval_min: int = 15) -> Study:
    """Returns the study of whole flights. It raises if any footage would count twice."""
    counting = progress.begin("Counting at lines and zones")
    with _examined_flights(folders) as reviews:
        check_no_shared_video([each.flight for each in reviews], counting)
        return study_reviews(reviews, counting, interval_min=interval_min)


def draw_on_flights(
    folders: Sequence[Path], drawing: Drawing, progress: Progress, notify: Notify
) -> None:
    """Makes the changes on each flight's own ground, as one step of undo in each. A shape takes
    the place of any of its name. If one flight cannot take them, none is changed."""
    if not any(
        [drawing.shapes, drawing.distance, drawing.sides, drawing.removed, drawing.finds_approaches]
    ):
        return
    with _examined_flights(folders) as reviews:
        shapes = _placed(reviews[0], drawing, notify)
        if drawing.finds_approaches:
            shapes = [*_approaches(reviews[0], drawing.removed, progress), *shapes]
        names = [each.name for each in shapes]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UserError(f"{twice[0]} is given twice. Each line and zone needs its own name.")
        known = {each.name for review in reviews for each in review.lines_and_zones.values()}
        if unknown := {*drawing.sides, *drawing.removed} - {*known, *names}:
            raise UserError(f"There is no line or zone called {min(unknown)}.")
        shapes, steps = [_in_place_of_namesake(reviews[0], each) for each in shapes], []
        for review in reviews:
            own = shapes if review is reviews[0] else carried(reviews[0], review, shapes, progress)
            steps.append(_revisions(review, own, drawing))
        for review, step in zip(reviews, steps, strict=True):
            save_revisions(review, step)


@contextmanager
def _examined_flights(folders: Sequence[Path]) -> Iterator[list[Review]]:
    with ExitStack() as stack:
        if len({folder.resolve() for folder in folders}) < len(folders):
            raise UserError("A flight is listed twice, and would be counted twice.")
        reviews = [stack.enter_context(Review(folder)) for folder in folders]
        for review in reviews:
            if not review.examination:
                raise UserError(f"{review.flight.facts.name} has not been examined. Do that first.")
        check_no_shared_files([each.flight for each in reviews])
        yield reviews


def _approaches(review: Review, removed: Sequence[str], progress: Progress) -> list[LineOrZone]:
    name = review.flight.facts.name
    if not (lines := propose_approaches(review, progress.begin("Finding the approaches"))):
        raise UserError(
            f"No approaches were found in {name}, as too few vehicles were followed right through. "
            "Draw a line across each arm yourself."
        )
    if kept := {each.name for each in arms_of(review)} - {*removed, *(e.name for e in lines)}:
        raise UserError(
            f"{name} already has the approaches {', '.join(sorted(kept))}. Remove those first."
        )
    return lines


def _placed(review: Review, drawing: Drawing, notify: Notify) -> list[LineOrZone]:
    """Returns the shapes at the time of the frame that they are on. A known distance comes last,
    as a line, since it is carried like one."""
    shapes = list(drawing.shapes)
    if drawing.distance:
        shapes.append(LineOrZone(DISTANCE_NAME, drawing.time_s, drawing.distance.points))
    if not shapes:
        return []
    frame = _frame_at(review, drawing.time_s)
    for shape in shapes:
        if not (shape.is_line or shapely.LinearRing(shape.points).is_simple):
            raise UserError(f"The edge of {shape.name} crosses itself. Give its corners in order.")
        if not shapely.MultiPoint(shape.points).convex_hull.intersects(
            shapely.box(0, 0, *frame.size)
        ):
            width, height = frame.size
            raise UserError(f"The picture is {width}x{height}, and {shape.name} lies outside it.")
    if frame.frame_pose.keyframe_id == UNREGISTERED:
        notify("No steady ground shows in that frame, so what you drew is fixed to the picture.")
    return [replace(each, time_s=frame.time_s) for each in shapes]


def _frame_at(review: Review, time_s: float) -> ExaminedFrame:
    if frame := review.frame_near(time_s) or review.frame_near(time_s, _FRAME_WITHIN_S):
        return frame
    flight = review.flight
    raise UserError(
        f"{flight.facts.name} has no examined frame at {time_s:g} s. It is "
        f"{clock_text(flight.duration_s, 1)} long. Choose another time."
    )


def carried(
    source: Review, target: Review, shapes: Sequence[LineOrZone], progress: Progress
) -> list[LineOrZone]:
    """Returns the shapes on the target's ground, or raises if that is not found. Those that are
    fixed to the picture keep their pixels, if the target shows no steady ground either."""
    if not shapes:
        return []
    frames = [_frame_at(source, each.time_s) for each in shapes]
    first = next(target.pages())[0]
    views = {(each.frame_pose.keyframe_id, each.size) for each in (first, *frames)}
    if views == {(UNREGISTERED, first.size)}:
        return [replace(each, time_s=first.time_s) for each in shapes]
    copies = carry_shapes(source, target, shapes, progress.begin("Finding the same ground"))
    if lost := [shape.name for shape, copy in zip(shapes, copies, strict=True) if not copy]:
        raise UserError(
            f"The ground under {', '.join(lost)} was not recognised in {target.flight.facts.name}, "
            "so that flight is unchanged. Draw it in each flight by itself, under the same name."
        )
    return list(filter(None, copies))


def _revisions(review: Review, shapes: Sequence[LineOrZone], drawing: Drawing) -> list[Revision]:
    """Returns the edits that make one flight's changes, given the shapes on its own ground."""
    distance = []
    if drawing.distance:
        *shapes, ruler = shapes
        start, end = ruler.points
        known = KnownDistance(ruler.time_s, (start, end), drawing.distance.metres)
        distance = distance_revisions(review, known)
    ids = {each.name: line_id for line_id, each in review.lines_and_zones.items()}
    by_name = {each.name: each for each in review.lines_and_zones.values()}
    removed = [ids.pop(name) for name in set(drawing.removed) & set(ids)]
    by_name = {name: by_name[name] for name in ids}
    for shape in shapes:
        by_name[shape.name] = _in_place_of_namesake(review, shape)
    for name, shape in by_name.items():
        if name in drawing.sides:
            by_name[name] = replace(shape, side=drawing.sides[name], approach=True)
        elif shape.side in drawing.sides.values():
            by_name[name] = replace(shape, side="")
    wanted = [(ids.get(name, 0), shape) for name, shape in by_name.items()]
    return [*shape_revisions(review, wanted, removed), *distance]


def _in_place_of_namesake(review: Review, new: LineOrZone) -> LineOrZone:
    """Keeps what the operator has said of a line that is drawn again. Its ends keep their order,
    so that its directions and its corrections do not turn round."""
    old = next((each for each in review.lines_and_zones.values() if each.name == new.name), None)
    if not (old and old.is_line and new.is_line):
        return new
    there = review.carried_to(_frame_at(review, new.time_s), old)
    if there and np.diff(there.along(np.array(new.points)))[0] < 0:
        backwards = new.directions and new.directions[::-1]
        new = replace(new, points=new.points[::-1], directions=backwards)
    directions = old.directions if old.has_named_directions else new.directions
    return replace(
        new, directions=directions, approach=new.approach or old.approach, side=old.side or new.side
    )
