"""Live boxes are those of the count, also while the count lags behind them."""

import msgspec
import numpy as np

from app.live.box_lineage import BoxLineage
from app.live.records import Frame, Result, View
from app.live.running_count import RunningCount
from app.tracking.box_filter import BoxFilter
from tests.support.flights import true_detections
from tests.support.footage import detections

METHOD = true_detections([]).method
PIXELS = np.zeros((120, 320, 3), np.uint8)
WALKER, FLICKER = (50, 50, 60, 70), (200, 50, 210, 70)
PERSON, CAR = 0, 1


class Feed:
    def __init__(self):
        self.count, self.lineage, self.number = RunningCount(METHOD), BoxLineage(), 0

    def show(self, *boxes, counted=True, method=METHOD):
        """The classes of the boxes that are drawn in colour, and how many candidates there are."""
        self.number += 1
        frame, found = Frame(0, self.number, self.number / 10, 0, PIXELS), detections(*boxes)
        self.lineage.add(result := Result(frame, found, method, 0), None)
        if counted:
            self.count.adopt(method)
            self.count.add(result)
        lineage = self.lineage.ancestors_of(np.arange(len(found)))
        view, box_filter = View(frame, found, METHOD.classes, (), lineage), BoxFilter(0.5)
        view, candidates = self.count.snapshot().label(view, box_filter)
        return box_filter.apply(view.detections, view.classes).class_ids.tolist(), len(candidates)


def test_a_box_has_its_sightings_class_score_and_verdict():
    feed = Feed()
    for _ in range(10):
        assert feed.show((WALKER, PERSON, 0.9)) == ([PERSON], 0)
    assert feed.show((FLICKER, CAR, 0.95), (WALKER, CAR, 0.9)) == ([PERSON], 1)
    assert feed.show((WALKER, PERSON, 0.3)) == ([PERSON], 0)
    assert feed.show((WALKER, CAR, 0.9), counted=False) == ([PERSON], 0)
    assert feed.show((FLICKER, CAR, 0.95), (WALKER, CAR, 0.9), counted=False) == ([PERSON], 1)
    assert feed.count.snapshot().count(BoxFilter(0.5))["car"] == 0
    feed.count.decide(1, "dismissed", "person")
    assert feed.show((WALKER, PERSON, 0.9)) == ([], 0)


def test_a_faint_sightings_one_sure_box_is_a_candidate():
    feed = Feed()
    for _ in range(10):
        assert feed.show((WALKER, CAR, 0.25)) == ([], 0)
    assert feed.show((WALKER, CAR, 0.6)) == ([], 1)


def test_another_model_renames_what_has_long_been_in_view():
    feed, other = Feed(), msgspec.structs.replace(METHOD, name="other")
    for _ in range(30):
        feed.show((WALKER, CAR, 0.9))
    feed.show((WALKER, PERSON, 0.9), method=other)
    assert feed.show((WALKER, PERSON, 0.9), method=other) == ([PERSON], 0)
