import numpy as np

from app.live.count_history import HISTORY_S, CountHistory
from app.live.records import Frame, View
from app.tracking.box_filter import BoxFilter
from tests.support.footage import detections

CLASSES = ("person", "car")
FOUND = detections(*(((0, 0, 1, 1), i, score) for i, score in [(0, 0.2), (1, 0.5), (1, 0.9)]))


def view(time_s):
    return View(Frame(0, 0, time_s, 0, np.zeros((1, 1, 3), np.uint8)), FOUND, CLASSES)


def test_counts_follow_the_filter():
    assert BoxFilter(0.5).count(FOUND, CLASSES).tolist() == [0, 2]
    assert BoxFilter(0.1, frozenset({"car"})).count(FOUND, CLASSES).tolist() == [1, 0]


def test_history_is_bounded_follows_the_filter_and_restarts_with_the_clock():
    history = CountHistory()
    for number in range(30 * 300):
        history.add(view(number / 30))
    times, counts = history.series(BoxFilter(0.6))
    assert 400 < len(times) < 500 and HISTORY_S - 1 < times[-1] - times[0] <= HISTORY_S
    assert (counts == [0, 1]).all()
    history.add(view(0))
    assert history.series(BoxFilter(0.1))[1].tolist() == [[1, 2]]
