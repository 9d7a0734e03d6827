import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_iou

from detector.boxes import areas, clipped, intersections, ious, points_inside

places, sides = st.integers(-20, 40), st.integers(1, 40)
box = st.tuples(places, places, sides, sides).map(lambda b: (*b[:2], b[0] + b[2], b[1] + b[3]))
boxes = st.lists(box, max_size=4).map(lambda rows: np.array(rows, np.float32).reshape(-1, 4))


@given(boxes, boxes)
def test_overlap_is_torchvisions_from_either_side(a, b):
    assert np.allclose(ious(a, b), box_iou(torch.from_numpy(a), torch.from_numpy(b)))
    assert np.array_equal(ious(a, b), ious(b, a).T)


@given(boxes, box)
def test_clipping_keeps_exactly_the_part_in_the_window(xyxy, window):
    inside = clipped(xyxy, window)
    assert np.array_equal(areas(inside), intersections(xyxy, np.array([window]))[:, 0])
    assert np.array_equal(clipped(inside, window), inside) and inside.dtype == np.float32


@given(boxes, st.lists(st.tuples(places, places), max_size=6))
def test_the_sweep_finds_the_points_that_comparing_all_would(xyxy, points):
    points = np.array(points).reshape(-1, 2) + 0.5
    within = ((points > xyxy[:, None, :2]) & (points < xyxy[:, None, 2:])).all(axis=2)
    assert sorted(zip(*points_inside(xyxy, points), strict=True)) == [
        *map(tuple, np.argwhere(within))
    ]
