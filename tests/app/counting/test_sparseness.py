"""Whether frames are too far apart is judged by how well objects were followed."""

import numpy as np
import pytest

from app.counting.sparseness import is_too_sparse, tally_boxes
from app.registration.homography import centres, extent, sides
from tests.support import roads
from tests.support.counting import Counting


@pytest.fixture(scope="module")
def motorway():
    return roads.simulate(roads.SCENES["motorway"], seed=201, duration_s=40)


@pytest.mark.parametrize(
    ("every", "fps", "expected"),
    [(3, 10, False), (15, 2, False), (15, 30, False), (60, 0.5, True), (60, 30, True)],
)
def test_the_tracks_tell_and_the_timestamps_do_not(motorway, every, fps, expected):
    counting, seen = Counting(1), []
    for number, found in zip(range(20), roads.detected(motorway, every, seed=1), strict=False):
        ids = counting.see_boxes(number / fps, roads.SIZE, found)
        seen.append((ids, np.full(len(ids), number / fps), found.xyxy))
    ids, times_s, xyxy = map(np.concatenate, zip(*seen, strict=True))
    points, sizes = centres(xyxy), extent(sides(xyxy))
    near = roads.LINE.is_near(points, 10 * sizes)
    tallies = tally_boxes(np.unique(times_s), ids, times_s, points, sizes, near, singles=True)
    assert is_too_sparse(tallies) == expected
