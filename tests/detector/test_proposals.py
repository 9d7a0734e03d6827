import numpy as np
import pytest

from detector.proposals.grab_cut import box_at
from detector.proposals.query_by_example import Query
from tests.support.props import ground_with


def test_a_click_boxes_the_object_and_plain_ground_gives_no_box():
    picture, crates, discs = ground_with(crates=1, discs=1)
    for box in (*crates, *discs):
        point = np.reshape(box, (2, 2)).mean(axis=0) + 3
        assert box_at(picture, point) == pytest.approx(box, abs=4)
    assert box_at(picture, np.array([450.0, 120])) is None
    assert box_at(np.zeros((8, 8, 3), np.uint8), np.array([0.0, 7])) is None


def test_an_example_finds_its_like_in_another_picture_and_at_another_heading():
    picture, crates, _ = ground_with(crates=1)
    query = Query(picture, np.array(crates[0], np.float32))
    other, crates, _ = ground_with(crates=3, discs=3, seed=1)
    found = query.search(other.transpose(1, 0, 2).copy())
    best = found.xyxy[:3][np.argsort(found.xyxy[:3, 1])]
    assert best == pytest.approx(np.array(crates)[:, [1, 0, 3, 2]], abs=4)
    assert not len(query.search(ground_with(seed=2)[0]))
