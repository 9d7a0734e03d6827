"""A crossroads whose results are written directly, with vehicles that drive at a known speed."""

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.review.review import Review
from app.flight.traffic.study import study_reviews
from app.operations import traffic as operations
from app.operations.counting import save_lines_and_zones
from app.system.threads.progress import Progress
from tests.support.stored_flights import car, store_flight

FPS, SPEED_PX_S = 5, 50
ARMS = (
    LineOrZone("Mill Road", 0, ((280, 100), (360, 100))),
    LineOrZone("Station Road", 0, ((400, 140), (400, 220))),
    LineOrZone("Church Lane", 0, ((280, 260), (360, 260))),
    LineOrZone("High Street", 0, ((240, 220), (240, 140))),
)
TOP, RIGHT, BOTTOM, LEFT = (each.name for each in ARMS)
_OUTWARD = {TOP: -1j, RIGHT: 1, BOTTOM: 1j, LEFT: -1}
_CENTRE, _START_PX, _LANE_PX = 320 + 180j, 155, 15


def drive(track, origin, destination, start_s, seen=(0, 99), side=1):
    """It crosses its first line after 1.5 s. It is `seen` between those seconds of its journey, and
    keeps right, or left with a `side` of -1."""
    inward, outward = -_OUTWARD[origin], _OUTWARD[destination]
    lane_in, lane_out = (1j * each * _LANE_PX * side for each in (inward, outward))
    corners = [lane_in, lane_out] if inward.real * outward.real + inward.imag * outward.imag else []
    points = [lane_in - inward * _START_PX, *(corners or [lane_in + lane_out])]
    points = np.array([*points, lane_out + outward * _START_PX]) + _CENTRE
    marks_s = np.r_[0, np.abs(np.diff(points)).cumsum()] / SPEED_PX_S

    def boxes_at(time_s):
        if not seen[0] <= time_s - start_s <= min(seen[1], marks_s[-1]):
            return []
        point = np.interp(time_s - start_s, marks_s, points)
        return [car(track, point.real, point.imag)]

    return boxes_at


def traffic(*vehicles):
    return lambda time_s: [box for each in vehicles for box in each(time_s)]


def store_junction(folder, duration_s, *vehicles, shapes=ARMS, fps=FPS, **options):
    store_flight(folder, duration_s, fps, traffic(*vehicles), **options)
    with Review(folder) as review:
        save_lines_and_zones(review, [(0, each) for each in shapes])
    return folder


def study_of(review):
    return study_reviews([review])


def study_flights(*folders):
    return operations.study_flights(folders, Progress())


def line_id(review, name):
    return next(i for i, each in review.lines_and_zones.items() if each.name == name)
