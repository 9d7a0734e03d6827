from pathlib import Path

import pytest

from detector.boxes import EVERY_CLASS, Labels
from detector.labels.dataset import LabelledImage
from detector.training.evaluation import score
from tests.support.footage import detections

A, B, ELSEWHERE = (0, 0, 10, 10), (20, 0, 30, 10), (50, 50, 60, 60)


def scores_of(found, labels, ignored=()):
    image = LabelledImage(Path(), (999, 999), Labels.of(labels), "", Labels.of(ignored))
    return score([detections(*found)], [image], ["car", "bus"])


def test_a_worked_example():
    scores = scores_of([(A, 0, 0.9), (ELSEWHERE, 0, 0.8), (B, 0, 0.7)], [(A, 0), (B, 0)])
    # Precision is 1 at 51 of the 101 recall points and 2/3 at the others.
    assert scores.ap50 == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert list(scores.classes) == ["car"]


def test_ap_averages_over_ten_overlaps():
    assert scores_of([((0, 0, 10, 7.2), 0, 0.9)], [(A, 0)]).ap == pytest.approx(0.5)


@pytest.mark.parametrize(("region_class", "ap50"), [(EVERY_CLASS, 1), (0, 1), (1, 0.5)])
def test_a_box_in_an_ignored_region_is_no_mistake(region_class, ap50):
    found = [(ELSEWHERE, 0, 0.9), (A, 0, 0.8)]
    scores = scores_of(found, [(A, 0)], [((40, 40, 99, 99), region_class)])
    assert scores.ap50 == pytest.approx(ap50)


def test_a_crowd_is_scored_past_cocos_hundred():
    boxes = [(x, y, x + 8, y + 8) for x in range(0, 200, 10) for y in range(0, 200, 10)]
    assert scores_of([(b, 0, 0.5) for b in boxes], [(b, 0) for b in boxes]).ap == pytest.approx(1)


def test_finding_nothing_scores_zero():
    assert scores_of([], [(A, 0)]).ap50 == 0


def test_the_best_threshold_parts_hits_from_false_alarms():
    wrong = [((x, 50, x + 9, 60), 0, 0.4) for x in range(0, 90, 10)]
    found = [(A, 0, 0.9), (B, 0, 0.6), *wrong, ((0, 20, 10, 30), 0, 0.2)]
    assert 0.4 < scores_of(found, [(A, 0), (B, 0), ((0, 20, 10, 30), 0)]).best_threshold <= 0.6
