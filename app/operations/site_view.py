"""Shows a flight's paths over its site, and proposes counting lines from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from app.counting.approaches import find_arms
from app.counting.junctions import SIDES, make_junction
from app.counting.lines_and_zones import LineOrZone
from app.counting.road_users import is_vehicle
from app.flight.counts.paths import SightingPath
from app.flight.counts.site_view import paths_on, steadied_picture, typical_frame, with_paths
from app.flight.counts.views import View
from app.flight.review.review import Review
from app.flight.store.examination import ExaminedFrame
from app.system.threads.progress import OnProgress, Progress
from detector.errors import UserError
from detector.images import Picture

# A line's name for each of SIDES, where north is known and where it is not.
_ON_THE_COMPASS = (
    "North", "Northeast", "East", "Southeast", "South", "Southwest", "West", "Northwest",
)  # fmt: skip
_IN_THE_PICTURE = (
    "Top", "Top right", "Right", "Bottom right", "Bottom", "Bottom left", "Left", "Top left",
)  # fmt: skip


@dataclass(frozen=True)
class SiteView:
    frame: ExaminedFrame
    """The frame in whose pixels the picture and the lines are."""
    picture: Picture
    path_count: int
    proposed: list[LineOrZone]


def view_site(folder: Path, progress: Progress) -> SiteView:
    """Returns the steadied picture with all the paths, and the lines that they suggest."""
    with Review(folder) as review:
        frame = _frame_of(review)
        paths = paths_on(review, frame, progress.begin("Reading the paths"))
        picture = steadied_picture(review, frame, progress.begin("Steadying the picture"))
        proposed = _lines_for(review, frame, paths)
        return SiteView(frame, with_paths(picture, paths, frame.size), len(paths), proposed)


def propose_approaches(review: Review, progress: OnProgress) -> list[LineOrZone]:
    """Returns a line across each arm of a junction, one across a plain road, or none if the paths
    show neither. It saves nothing, and does not need the video."""
    frame = _frame_of(review)
    return _lines_for(review, frame, paths_on(review, frame, progress))


def _frame_of(review: Review) -> ExaminedFrame:
    if not (frame := typical_frame(review)):
        raise UserError(f"{review.flight.facts.name} has not been examined. Examine it first.")
    return frame


def _lines_for(
    review: Review, frame: ExaminedFrame, paths: Sequence[SightingPath]
) -> list[LineOrZone]:
    driven = [each for each in paths if is_vehicle(review.sightings.class_name(each.row))]
    if not driven:
        return []
    length_px = float(np.median([each.length_px for each in driven]))
    arms = find_arms([each.pixels for each in driven], length_px, frame.size)
    if not 2 <= len(arms) <= len(SIDES):
        return []
    lines = [
        LineOrZone(str(index), frame.time_s, tuple(map(tuple, arm.ends.round(1).tolist())))
        for index, arm in enumerate(arms)
    ]
    plane = View.of(review, frame).plane
    junction = make_junction(dict.fromkeys(lines, True), plane.to_ground, has_north=plane.has_north)
    names, named = _ON_THE_COMPASS if plane.has_north else _IN_THE_PICTURE, []
    for approach in junction.approaches:
        line, name = lines[int(approach.name)], names[SIDES.index(approach.side)]
        named.append(replace(line, name=name, directions=("in", "out"), approach=True))
    if len(named) > 2:
        return named
    ways = f"{named[1].name.lower()}bound", f"{named[0].name.lower()}bound"
    return [LineOrZone("Road", frame.time_s, named[0].points, ways if plane.has_north else None)]
