import math

import cv2
import numpy as np
import pytest

from app.simulation import traffic
from app.simulation.flight import SimulatedFlight
from detector.boxes import Detections, intersections, ious
from detector.inference.predictor import Predictor
from detector.inference.pyramid import closest_scale, merge_levels, pyramid_scales, scale_for
from detector.inference.stills import find_objects, still_scale

HD, UHD = (1920, 1080), (3840, 2160)


def boxes(*rows):
    table = np.array(rows, np.float32)
    return Detections(table[:, :4], table[:, 4].astype(int), table[:, 5])


def test_the_scale_follows_the_ground_sample_distance():
    assert [scale_for(px_per_m, HD) for px_per_m in (200, 60, 31, 5)] == [1 / 3, 0.5, 1, 1.5]
    assert scale_for(math.nan, HD) == closest_scale(HD) == 1.5
    assert scale_for(5, UHD) == still_scale(UHD) == 1
    assert still_scale(UHD, 500) == 0.5


def test_the_coarser_levels_add_an_eighth_to_the_work():
    scales = pyramid_scales(UHD, 1)
    assert len(scales) == 4 and sum(scale**2 for scale in scales) < 1.125
    assert pyramid_scales((200, 100), 1) == [1]


@pytest.mark.parametrize("part_class", ["car", "truck"])
def test_a_part_yields_to_a_surer_whole_of_its_family(part_class):
    classes = ("car", "truck", "person")
    bonnet, neighbour, driver = (
        (110, 110, 130, 150, classes.index(part_class), 0.5),
        (300, 0, 310, 20, 0, 0.4),
        (120, 200, 150, 230, 2, 0.3),
    )
    whole, speck = (100, 100, 200, 400, 0, 0.8), (400, 0, 420, 40, 0, 0.9)
    levels = [boxes(bonnet, neighbour, driver), boxes(whole, speck)]
    merged = merge_levels(levels, [1, 1 / 3], classes)
    assert merged.scores.tolist() == pytest.approx([0.8, 0.4, 0.3])


@pytest.mark.parametrize("length_px", [16, 120, 600])
def test_a_car_of_any_size_gets_one_good_box(starter, length_px):
    frame = SimulatedFlight(size=(1920, 1080)).frame_at(0)
    cars = frame.truth.xyxy[frame.truth.class_ids == traffic.CLASSES.index("car")]
    car = min(cars, key=lambda box: np.abs((box[:2] + box[2:]) / 2 - (960, 540)).sum())
    zoom, side_px = length_px / (car[2:] - car[:2]).max(), max(round(1.5 * length_px), 192)
    shift = side_px / 2 - zoom * (car[:2] + car[2:]) / 2
    smooth = cv2.GaussianBlur(frame.pixels, (0, 0), 0.3 / min(zoom, 1))
    picture = cv2.warpAffine(smooth, np.c_[zoom * np.eye(2), shift], (side_px, side_px))
    truth = (car * zoom + np.tile(shift, 2)).astype(np.float32)[None]
    found = find_objects(Predictor(starter, "cpu"), picture).boxes
    on_it = found[intersections(found.xyxy, truth)[:, 0] > 0.1 * length_px**2]
    assert len(on_it) == 1 and ious(on_it.xyxy, truth)[0, 0] > 0.5


@pytest.mark.parametrize("scale", [0.7, 1.5])
def test_boxes_are_in_the_frames_own_pixels_at_any_scale(starter, scale):
    frame = SimulatedFlight(size=(768, 432)).frame_at(0)
    cars = frame.truth.xyxy[frame.truth.class_ids == traffic.CLASSES.index("car")]
    (found,) = Predictor(starter, "cpu").predict([frame.pixels], 0.3, [scale])
    assert np.median(ious(cars, found.xyxy).max(axis=1)) > 0.7
