"""Adds the finds that the operator points at, in a picture or on the map, and removes them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from app.flight.review.pointing import view_of_ground
from app.flight.review.review import Review
from app.flight.store.edits import MAP_ERROR_M, AddedSighting, Removal
from app.flight.store.footage import Shot
from app.flight.store.labels import Box, as_box
from app.flight.store.pictures import crop_of
from app.geo.position import Position
from app.geo.projection import NoPositionReason
from app.geo.resolution import pixels_per_metre, usual_length_m
from app.geo.terrain import Ground
from app.telemetry.wgs84 import LatLon

_SHARE_OF_LENGTH = 0.7  # a larger box could take in a neighbour
_SHARE_OF_PICTURE = 1 / 60  # of its longer side, where the scale is not known
_LEAST_SIDE_PX, _MOST_SHARE_OF_PICTURE = 12, 1 / 4
_POINTING_PX = 4  # how far from its mark a click may land


def box_around(
    point: ArrayLike,
    size: tuple[int, int],
    pose: np.ndarray | None,
    ground: Ground,
    class_name: str,
) -> Box:
    """Returns a square about a point in a picture, of the size that such an object would have.
    `pose` is an array of one POSE, if there is one."""
    middle, side_px = np.asarray(point, float), math.nan
    if pose is not None:
        px_per_m = pixels_per_metre(pose, size, ground, middle[None])[0]
        side_px = _SHARE_OF_LENGTH * usual_length_m(class_name) * px_per_m
    side_px = side_px if math.isfinite(side_px) else _SHARE_OF_PICTURE * max(size)
    side_px = max(min(side_px, _MOST_SHARE_OF_PICTURE * min(size)), _LEAST_SIDE_PX)
    # Near an edge it shrinks on both sides, since its middle is what the operator pointed at.
    half_px = np.minimum(side_px / 2, np.minimum(middle, size - middle)).clip(min=1)
    return as_box([*(middle - half_px), *(middle + half_px)])


def position_on_map(point: LatLon, px_per_m: float, time_s: float) -> Position:
    """Returns the position of a click on the map. Zooming out widens its radius."""
    error_m = float(round(math.hypot(MAP_ERROR_M, _POINTING_PX / px_per_m)))
    return Position(*point, error_m, NoPositionReason.NONE, time_s, moving=False)


def add_in_picture(review: Review, shot: Shot, point: ArrayLike, class_name: str) -> AddedSighting:
    pose = review.positions.camera_poses.at(np.array([shot.time_s]))
    xyxy = box_around(point, shot.size, pose, review.flight.geodata.ground, class_name)
    crop = b"" if shot.from_proxy else crop_of(shot.pixels, np.array(xyxy))
    review.edit(find := AddedSighting(shot.time_s, class_name, xyxy), crop)
    return find


def add_on_map(review: Review, position: Position, class_name: str) -> AddedSighting:
    """Adds a find at the time of the picture that shows its ground best, if one does."""
    assert position.error_m
    point, error_m = LatLon(position.lat, position.lon), position.error_m
    view = view_of_ground(review.flight, review.positions.camera_poses, point, error_m)
    time_s = view[0] if view else position.time_s
    review.edit(find := AddedSighting(time_s, class_name, position=point, error_m=error_m))
    return find


def remove_find(review: Review, row: int) -> None:
    """Removes what the operator added of a sighting. Any part that the model found stays."""
    for box in review.sightings.added_finds(row):
        review.edit(Removal(box.edit_id))
