from dataclasses import replace

import numpy as np
import pytest

from app.analysis.planning import ADAPTIVE, EVERY_FRAME
from app.flight.review.review import Review
from app.flight.review.spot_views import MOST_VIDEO_VIEWS, Basis, views_of_sighting, views_of_spot
from app.flight.store.examination import Findings
from app.flight.store.pictures import close_up, crop_of, decode_jpeg
from app.operations.looking_harder import plan_harder_look
from app.operations.reviewing import find_lookalikes
from app.registration.homography import centres
from app.system.threads.progress import Progress
from tests.support.flights import examine_with, make_flight, rows_of
from tests.support.oblique import Scene
from tests.support.stored_flights import car, store_embeddings, store_flight


@pytest.fixture
def cars(tmp_path):
    boxes = [car(track, 60 * track, 100) for track in range(1, 10)]
    return store_flight(tmp_path / "f", 1, 5, lambda _: boxes)


def tracks_like(review, track):
    example = review.ref(review.sightings.row_of_track(track))
    found = find_lookalikes(review.flight.folder, [example], review.box_filter, Progress())
    return [each.track for each in found.found], found.uncompared


def test_lookalikes_leave_out_what_is_unlike_judged_noted_or_nearer_to_a_find(cars):
    store_embeddings(cars, {1: 0, 2: 10, 3: -5, 4: 60, 5: 3, 6: 4, 7: -20, 8: -25})
    with Review(cars) as review:
        assert tracks_like(review, 1) == ([5, 6, 3, 2, 7, 8], 1)
        row_of = review.sightings.row_of_track
        review.decide(row_of(5), "dismissed")
        review.write_note(review.sightings.anchor(row_of(6)), "ask the owner")
        review.decide(row_of(8), "confirmed", "person")
        assert tracks_like(review, 1) == ([3, 2], 1)


def test_sightings_without_embeddings_are_compared_by_their_crops(cars):
    rng, box = np.random.default_rng(0), np.array([35, 35, 65, 65], np.float32)
    crops = {}
    for track in (1, 2, 3, 4):
        picture = np.full((100, 100, 3), (70, 120, 50), np.uint8)
        if track % 2:
            picture[37:63, 37:63] = 120 + track
        else:
            picture[:] = rng.integers(0, 255, picture.shape)
        crops[track] = crop_of(picture, box)
    with Review(cars) as review:
        review.examination.save(Findings(crops=crops))
        assert tracks_like(review, 1) == ([3], 5)


@pytest.mark.parametrize("basis", [Basis.MATCHED, Basis.TELEMETRY])
def test_a_still_in_which_nothing_was_boxed_is_among_the_views(tmp_path, monkeypatch, basis):
    if basis is Basis.TELEMETRY:
        monkeypatch.setattr("app.registration.registrar.links_of_still", lambda *_: {})
    route = [(t, 0, north, 40, 0, -90) for t, north in enumerate((0, 9, 18, 200))]
    scene = Scene(route, rate=1, size=(640, 360), cars_m=np.array([(6.0, 9.0)]))
    stills = [scene.write_still(tmp_path / f"{t}.jpg", t) for t in range(4)]
    source = scene.detection_source(range(4))

    def find(pixels, number, *rest):
        return source.find(pixels, number, *rest)[: int(number == 2)]

    with Review(make_flight(tmp_path / "f", stills, replace(source, find=find))) as review:
        views = views_of_sighting(review, 0)
        assert [view[::2] for view in views] == [(1, Basis.BOXED), (0, basis), (2, basis)]
        for view in views:
            true_centre = centres(scene.boxes(view.time_s)[0][0])
            assert np.abs(centres(view.xyxy) - true_centre).max() < 12
        spot = views_of_spot(review, (0, tuple(views[1].xyxy)))
        assert [view.time_s for view in spot] == [0, 1, 2]


def test_looking_harder_at_a_survey_takes_all_of_it(tmp_path):
    """A pass over a range adds only frames that were skipped, and no still ever is."""
    scene = Scene([(0, 0, 0, 40, 0, -90)], size=(320, 180))
    stills, source = [scene.write_still(tmp_path / "0.jpg", 0)], scene.detection_source([0])
    folder = make_flight(tmp_path / "f", stills)
    examine_with(folder, source, planner=ADAPTIVE)
    with Review(folder) as review:
        assert plan_harder_look(review, (0, 0.1)) == EVERY_FRAME


def test_video_gives_a_spread_of_views_that_stay_on_the_ground(review, junction_frames):
    (person,) = rows_of(review, "person")
    assert {view.basis for view in views_of_sighting(review, person)} == {Basis.BOXED}
    views = views_of_spot(review, (0, tuple(junction_frames[0].truth.xyxy[-1])))
    assert len(views) == MOST_VIDEO_VIEWS and views[-1].time_s > 5.5
    for time_s, xyxy, _ in views:
        assert xyxy == pytest.approx(junction_frames[round(10 * time_s)].truth.xyxy[-1], abs=3)


def test_a_close_up_keeps_every_pixel_even_at_the_edge():
    stripes = np.zeros((3000, 4000, 3), np.uint8)
    stripes[:, ::2] = 255
    picture = decode_jpeg(close_up(stripes, np.array([0, 0, 150, 150.0]), (400, 260)))
    assert picture.shape == (260, 400, 3) and picture[130, :100].max() < 10
    assert np.abs(np.diff(picture[130, 150:250, 0].astype(int))).min() > 200
