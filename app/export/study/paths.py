"""Writes the path of everything that moved as GeoJSON."""

from collections.abc import Sequence

import msgspec

from app.export.request import Request
from app.export.study.contents import requested_study
from app.flight.counts.movements import Movement
from app.flight.review.review import Review
from app.flight.store.spans import intersect
from app.flight.traffic.study import GroundPath, Study
from app.system.threads.progress import OnProgress, part_of
from detector.atomic import write_atomically
from detector.errors import UserError

_LOCAL_METRES = {
    "type": "name",
    "properties": {"name": 'LOCAL_CS["Metres at the site",UNIT["metre",1]]'},
}
"""GeoJSON's older way to name coordinates, so that GIS tools do not take them for degrees."""


def write_paths(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    study = requested_study(reviews, request, part_of(progress, 0, 0.8))
    paths = list(study.paths())
    is_local = _check_coordinates(paths, len(reviews))
    turns = {(each.entry.flight, each.entry.sighting): each for each in study.whole.movements}
    features = []
    for done, path in enumerate(paths):
        progress(0.8 + 0.2 * done / len(paths))
        features.append(_feature(study, path, turns.get((path.flight, path.sighting))))
    watched = [
        [review.flight.facts.clock(time_s) for time_s in span]
        for review in reviews
        if review.examination
        for span in intersect(review.examination.spans(), [(request.from_s, request.to_s)])
    ]
    crs = {"crs": _LOCAL_METRES} if is_local else {}
    collection = {"type": "FeatureCollection", **crs, "watched": watched, "features": features}
    write_atomically(request.out, msgspec.json.encode(collection))


def _check_coordinates(paths: Sequence[GroundPath], flight_count: int) -> bool:
    """Refuses paths that have no common coordinates. Returns whether they are in local metres."""
    if not paths:
        raise UserError("There are no paths, because nothing that counts was seen to move.")
    if unscaled := [each.flight.facts.name for each in paths if each.metres is None]:
        raise UserError(
            f"The paths of {unscaled[0]} have no positions and no scale. Add its telemetry, or "
            "give a known distance to have them in metres."
        )
    unplaced = [each.flight.facts.name for each in paths if each.lon_lat is None]
    if unplaced and flight_count > 1:
        raise UserError(
            f"The paths of {unplaced[0]} have no positions, so they cannot share a file with "
            "another flight's. Export it by itself, to have them in metres."
        )
    return bool(unplaced)


def _feature(study: Study, path: GroundPath, movement: Movement | None) -> dict[str, object]:
    assert path.metres is not None
    points = path.metres.round(2) if path.lon_lat is None else path.lon_lat.round(7)
    facts, junction = path.flight.facts, study.junction
    seconds = facts.true_s(path.times_s)
    ends = (movement.origin, movement.destination) if movement else None
    return {
        "type": "Feature",
        "geometry": {"type": "LineString", "coordinates": points.tolist()},
        "properties": {
            "flight": facts.name,
            "sighting": path.sighting,
            "class": path.study_class,
            "start": facts.clock(float(path.times_s[0])).isoformat(timespec="milliseconds"),
            "clock_estimated": facts.clock_guessed,
            "from": ends and ends[0],
            "to": ends and ends[1],
            "turn": junction.turn(*ends) if junction and ends else None,
            "times_s": (seconds - seconds[0]).round(2).tolist(),
        },
    }
