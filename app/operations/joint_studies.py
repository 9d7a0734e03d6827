"""Keeps the lines, zones and scale of flights that are counted together in step."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from msgspec.structs import replace

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.shared_footage import check_no_shared_files
from app.flight.counts.views import known_distance
from app.flight.review.review import Review
from app.flight.store.edits import KnownDistance
from app.operations.copying import copy_lines
from app.operations.counting import distance_revisions, save_revisions, shape_revisions
from app.operations.traffic import DISTANCE_NAME, carried, study_flights
from app.system.threads.progress import Progress


class Layout(NamedTuple):
    """A flight's lines and zones by id, and its known distance."""

    shapes: dict[int, LineOrZone]
    distance: KnownDistance | None

    @classmethod
    def of(cls, review: Review) -> Self:
        return cls(review.lines_and_zones, known_distance(review))


def join_study(folders: Sequence[Path], newcomer: Path, progress: Progress) -> None:
    """Gives a flight the lines and zones of a study's first flight, or the other way round if that
    has none. It raises if their ground differs, or if any footage would count twice."""
    with Review(folders[0]) as first, Review(newcomer) as review:
        check_no_shared_files([first.flight, review.flight])  # before anything is copied
        gives, takes = bool(first.lines_and_zones), bool(review.lines_and_zones)
        names = {each.name for each in review.lines_and_zones.values()}
        lacks = any(each.name not in names for each in first.lines_and_zones.values())
        lacks |= bool(known_distance(first)) and not known_distance(review)
    if gives and lacks:
        copy_lines(folders[0], newcomer, progress)
    for folder in folders if takes and not gives else ():
        copy_lines(newcomer, folder, progress)
    study_flights([*folders, newcomer], progress)


def follow_layout(
    source: Path, target: Path, before: Layout, after: Layout, progress: Progress
) -> bool:
    """Makes in the target the change that was made in the source, as one step of undo. What did not
    move keeps its place, and so its audit. Returns whether anything was saved."""
    changed = {i: shape for i, shape in after.shapes.items() if before.shapes.get(i) != shape}
    with Review(source) as origin, Review(target) as review:
        ids = {shape.name: edit_id for edit_id, shape in review.lines_and_zones.items()}
        own_ids = {i: ids.get(before.shapes.get(i, e).name, 0) for i, e in changed.items()}
        places = {
            i: review.lines_and_zones[own_ids[i]]
            for i, shape in changed.items()
            if own_ids[i] and i in before.shapes and before.shapes[i].geometry == shape.geometry
        }
        moved = {i: shape for i, shape in changed.items() if i not in places}
        if after.distance and after.distance != before.distance:
            moved[0] = LineOrZone(DISTANCE_NAME, after.distance.time_s, after.distance.points)
        places |= zip(moved, carried(origin, review, list(moved.values()), progress), strict=True)
        shapes = [(own_ids[i], _named_as(places[i], shape)) for i, shape in changed.items()]
        gone = [shape.name for i, shape in before.shapes.items() if i not in after.shapes]
        step = shape_revisions(review, shapes, [ids[name] for name in gone if name in ids])
        if after.distance and (ruler := places.get(0)):
            start, end = ruler.points
            known = KnownDistance(ruler.time_s, (start, end), after.distance.metres)
            step += distance_revisions(review, known)
        save_revisions(review, step)
        return bool(step)


def _named_as(place: LineOrZone, shape: LineOrZone) -> LineOrZone:
    directions = shape.with_fixed_directions().directions
    return replace(
        place, name=shape.name, directions=directions, approach=shape.approach, side=shape.side
    )
