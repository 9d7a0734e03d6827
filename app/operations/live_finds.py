"""Makes a find of what the operator points at in a live feed's picture or on its map."""

import numpy as np

from app.flight.store.edits import MAP_ERROR_M, AddedSighting
from app.flight.store.pictures import crop_of
from app.geo.position import Position
from app.geo.terrain import FlatGround
from app.live.alerts import CROP_PX
from app.live.channel import Channel
from app.live.finds import AddedFind, FindView
from app.live.records import View
from app.operations.finds import box_around
from app.telemetry.wgs84 import LatLon


def find_in_picture(channel: Channel, view: View, point: np.ndarray, class_name: str) -> AddedFind:
    locator, frame = channel.locator, view.frame
    size, pose = frame.pixels.shape[1::-1], locator.camera_poses().at(np.array([frame.time_s]))
    xyxy = box_around(point, size, pose, FlatGround(), class_name)
    seen = FindView(frame.time_s, size, np.array(xyxy, np.float32), view.frame_pose)
    return AddedFind(
        feed_id=channel.id,
        class_name=class_name,
        crop=crop_of(frame.pixels, seen.xyxy, CROP_PX),
        position=locator.locate([seen])[0],
        why_unplaced=locator.why_unplaced(frame.time_s),
        edit=AddedSighting(frame.time_s, class_name, xyxy),
        view=seen,
    )


def find_on_map(channel: Channel, position: Position, class_name: str) -> AddedFind:
    spot, error_m = LatLon(position.lat, position.lon), position.error_m or MAP_ERROR_M
    return AddedFind(
        feed_id=channel.id,
        class_name=class_name,
        position=position,
        edit=AddedSighting(position.time_s, class_name, position=spot, error_m=error_m),
    )
