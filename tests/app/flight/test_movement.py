"""Which sightings are marked as moving. Each case is one track's boxes, with no pictures."""

import numpy as np
import pytest

from app.flight.geolocation.track_locator import TrackLocator
from app.flight.geolocation.track_views import sampled_views
from app.flight.store.examination import BOX, ExaminedFrame
from app.geo.camera_poses import CameraPoses, CameraSetup
from app.geo.position_fusion import ESTIMATE, SEPARATE_ERROR_RADII, fuse
from app.geo.terrain import FlatGround
from app.registration.keyframe_graph import UNREGISTERED, FramePose, Keyframe, KeyframeGraph
from app.telemetry.samples import blank
from app.telemetry.timeline import Source, Telemetry
from app.telemetry.wgs84 import moved, offset_m
from app.tracking.tracks import TRACK

ORIGIN, SIZE, HEIGHT_M, THRESHOLD = (47.0, 8.0), (1280, 720), 60, 0.45
PX_PER_M = 24 * 1.25 * SIZE[0] / 43.27 / HEIGHT_M
TIMES_S = np.arange(0, 12, 0.25)
CAR_M, PERSON_M = (4.4, 1.9), (0.7, 0.7)


def estimate_of(east_m, scores=0.8, *, gps_m=0, keyframe_id=0, sides_m=CAR_M):
    """Of one track that is at `east_m` in the picture at each of TIMES_S, while GPS has
    the aircraft `gps_m` east of where it began."""
    samples = blank(len(TIMES_S))
    samples["time_s"], samples["height_m"], samples["focal_35mm"] = TIMES_S, HEIGHT_M, 24
    samples["pitch_deg"], samples["yaw_deg"] = -90, 0
    samples["lat"], samples["lon"] = moved(*ORIGIN, gps_m + 0j * TIMES_S)
    boxes, half_px = np.zeros(len(TIMES_S), BOX), np.multiply(sides_m, PX_PER_M / 2)
    centres = np.divide(SIZE, 2) + np.outer(np.broadcast_to(east_m, len(boxes)), (PX_PER_M, 0))
    centres += np.random.default_rng(0).normal(0, 0.05, centres.shape) * half_px
    boxes["xyxy"] = np.hstack([centres - half_px, centres + half_px]).clip(0, SIZE * 2)
    boxes["score"], boxes["track"] = scores, 1
    frames = [
        ExaminedFrame(t, t, 0, SIZE, FramePose(keyframe_id), boxes[[i]])
        for i, t in enumerate(TIMES_S)
    ]
    tracks, graph = np.ones(1, TRACK), KeyframeGraph()
    tracks["best_s"] = TIMES_S[boxes["score"].argmax()]
    graph.add(Keyframe(0, SIZE, {}))
    camera_poses = CameraPoses(Telemetry([(Source(name=""), samples)]), CameraSetup())
    locator, clear_views = (
        TrackLocator(camera_poses, FlatGround()),
        sampled_views(frames, tracks, THRESHOLD),
    )
    estimates = locator.locate(tracks, sampled_views(frames, tracks), print)
    locator.clear_false_movement(estimates, tracks, clear_views, graph, print)
    return estimates[0]


@pytest.mark.parametrize("keyframe_id", [0, UNREGISTERED])
@pytest.mark.parametrize("faint", [TIMES_S < 9, TIMES_S > 4], ids=["before", "after"])
def test_faint_false_boxes_in_a_parked_cars_track_do_not_move_it(faint, keyframe_id):
    hops_m = np.random.default_rng(1).uniform(-35, 0, len(TIMES_S))
    estimate = estimate_of(
        np.where(faint, hops_m, 20), np.where(faint, 0.25, 0.8), keyframe_id=keyframe_id
    )
    assert not estimate["moving"] and estimate["error_m"] - estimate["bias_m"] < 7
    assert abs(offset_m(*ORIGIN, estimate["lat"], estimate["lon"]) - 20) < 0.3


def test_drifting_telemetry_widens_a_parked_cars_radius_and_does_not_move_it():
    steady, drifting = estimate_of(5), estimate_of(5, gps_m=TIMES_S)
    assert not drifting["moving"] and drifting["error_m"] > max(6, steady["error_m"])


def test_a_lorry_that_is_mostly_beyond_the_frames_edge_is_not_moving():
    flown_m, edge_m = np.where(TIMES_S < 11, 0, 20), SIZE[0] / 2 / PX_PER_M
    estimate = estimate_of(
        edge_m + 8.6 - flown_m, gps_m=flown_m, keyframe_id=UNREGISTERED, sides_m=(18, 2.6)
    )
    assert not estimate["moving"]


@pytest.mark.parametrize(
    "track",
    [
        {"east_m": TIMES_S},
        {"east_m": (TIMES_S - 8).clip(min=0) * 5},
        {"east_m": 3 * TIMES_S, "scores": np.where(TIMES_S == 6, 0.8, 0.25)},
        {"east_m": 2 * TIMES_S, "scores": np.where(abs(TIMES_S - 6) < 0.6, 0.8, 0.25)},
        {"east_m": TIMES_S, "scores": np.where(TIMES_S < 2, 0.8, 0.25), "sides_m": PERSON_M},
        {"east_m": 0, "gps_m": TIMES_S, "keyframe_id": UNREGISTERED},
        {"east_m": 0, "gps_m": 5 * TIMES_S},
    ],
    ids=["creeps", "drives off", "clear once", "clear briefly", "walks", "followed", "on a ship"],
)
def test_what_moves_is_marked(track):
    assert estimate_of(**track)["moving"]


@pytest.mark.parametrize(
    ("apart_m", "faint_and_moving", "moving"),
    [(8, False, False), (3, True, False), (30, False, True)],
)
def test_a_sighting_of_two_tracks(apart_m, faint_and_moving, moving):
    tracks, second = np.zeros(2, ESTIMATE), np.array([False, faint_and_moving])
    tracks["lat"], tracks["lon"] = moved(*ORIGIN, np.array([0j, apart_m]))
    tracks["error_m"], tracks["size_m"], tracks["moving"] = 5, 3, second
    (estimate,) = fuse(tracks, np.zeros(2, int), np.arange(2), second, SEPARATE_ERROR_RADII)
    assert estimate["moving"] == moving
    assert moving or estimate["error_m"] > apart_m / 2 + 1
