import numpy as np
import pytest

from detector.boxes import Detections
from detector.inference.size_consensus import weighed_by_size

CLASSES = ("car", "bus", "forklift")


def scores_of(*objects):
    """Each is x, y, length, class and score. Returns their new scores, in the same order."""
    table = np.array(objects, np.float32)
    xyxy = np.hstack([table[:, :2], table[:, :2] + table[:, 2:3] * np.float32([1, 0.5])])
    found = Detections(xyxy, table[:, 3].astype(int), table[:, 4])
    weighed = weighed_by_size(found[np.argsort(-found.scores)], CLASSES, (2000, 1000))
    assert (np.diff(weighed.scores) <= 0).all()
    return [weighed.scores[(weighed.xyxy == box).all(axis=1)].item() for box in xyxy]


def test_benches_and_a_roof_yield_to_one_sure_car_but_a_bus_does_not():
    benches = [(300 + 30 * number, 500, 14, 0, 0.62) for number in range(8)]
    car, bus, roof, bench, *_ = scores_of(
        (100, 500, 50, 0, 0.9), (700, 500, 130, 1, 0.7), (1000, 400, 400, 1, 0.7), *benches
    )
    assert (car, bus) == pytest.approx((0.9, 0.7)) and max(roof, bench) < 0.3


def test_far_cars_in_a_tilted_view_vouch_for_each_other():
    far = [(100 * number, 50, 15, 0, 0.8) for number in range(1, 5)]
    near = [(200 * number, 900, 90, 0, 0.9) for number in range(1, 5)]
    assert scores_of(*far, *near) == pytest.approx([0.8] * 4 + [0.9] * 4)


def test_a_cut_car_another_class_and_a_picture_without_a_sure_vehicle_keep_their_scores():
    kept = scores_of((100, 500, 50, 0, 0.9), (0, 500, 12, 0, 0.6), (300, 500, 10, 2, 0.8))
    assert kept == pytest.approx([0.9, 0.6, 0.8])
    assert scores_of((100, 500, 50, 0, 0.5), (300, 500, 9, 0, 0.4)) == pytest.approx([0.5, 0.4])
