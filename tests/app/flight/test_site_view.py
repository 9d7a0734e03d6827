"""The site is shown without its traffic, with the paths on its ground, while the drone turns."""

import numpy as np

from app.flight.counts.site_view import paths_on, steadied_picture, typical_frame, with_paths
from app.flight.review.review import Review
from tests.support.flights import rows_of


def test_what_drove_has_a_straight_path_and_is_gone_from_the_picture(flight, junction_frames):
    with Review(flight) as review:
        frame = typical_frame(review)
        paths = paths_on(review, frame, lambda share: None)
        picture = steadied_picture(review, frame, lambda share: None)
        names = [review.sightings.class_name(each.row) for each in paths]
        review.decide(*rows_of(review, "bus"), "dismissed")
        assert len(paths_on(review, frame, lambda share: None)) == 2
    assert 1 < frame.time_s < 5
    assert sorted(names) == ["bus", "car", "car"]
    for points in (each.pixels for each in paths):
        along, across = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        assert across < along / 50

    seen = junction_frames[frame.number - 1]
    difference = np.abs(picture.astype(int) - seen.pixels).max(axis=2)
    changed = [difference[y:b, x:r].mean() > 20 for x, y, r, b in seen.truth.xyxy.astype(int)]
    assert sum(changed) == 3 and len(changed) == 6  # the parked cars and the person stay
    assert np.median(difference) < 8
    assert with_paths(picture, paths, frame.size).shape == (725, 1280, 3)
