"""Surveys of stills over a simulated town, with a detector that finds coloured blobs."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from app.analysis.planning import EVERY_FRAME, Sampling
from app.export.people_search import may_miss_people
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.review.review import Review
from app.flight.store.examination import ENGINE_VERSION, Examination, Method
from app.flight.store.flight import Flight
from app.operations import analyzing
from app.operations.model_choice import ExaminationSettings
from app.simulation import town
from app.system.threads.progress import Progress
from detector.boxes import Detections
from detector.errors import Cancelled
from detector.verification.calibration import Calibration, Weights
from detector.verification.kinds import KINDS
from tests.support.flights import examine_with, make_flight
from tests.support.oblique import STARTED

SIZE = (400, 300)
GROUND = cv2.cvtColor(
    cv2.cvtColor(town.draw_town(np.random.default_rng(0)), cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB
)
RED, GREEN, BLUE = (250, 20, 20), (20, 250, 20), (20, 20, 250)
AS_DETECTED = Weights(detector=1, verifier=0, bias=0)
TWO_STRIPS = [(380, 400, 0), (420, 400, 0), (460, 400, 0), (460, 440, 180), (400, 440, 175)]


@dataclass
class Thing:
    """Its lists have an entry for each still. A place of None is away, and a score of 0 a miss."""

    places: list
    scores: list
    colour: tuple = RED
    radii: tuple = (5, 5)
    class_ids: list = field(default_factory=lambda: [0] * 9)


@dataclass
class FakeSurvey:
    things: list
    cameras: list = field(default_factory=lambda: TWO_STRIPS)

    def write(self, folder):
        for still in range(len(self.cameras)):
            ground = GROUND.copy()
            for thing in filter(lambda thing: thing.places[still], self.things):
                cv2.ellipse(ground, thing.places[still], thing.radii, 0, 0, 360, thing.colour, -1)
            exif, taken = Image.Exif(), STARTED + timedelta(seconds=2 * still)
            exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{taken:%Y:%m:%d %X}"}
            pixels = cv2.warpAffine(ground, self._to_still(still), SIZE)
            Image.fromarray(pixels).save(folder / f"{still}.jpg", exif=exif, quality=95)
        return make_flight(folder / "flight", sorted(folder.glob("*.jpg")))

    def source(self):
        calibration = Calibration(AS_DETECTED, AS_DETECTED, AS_DETECTED)
        names = {"name": "fake", "weights": "fake", "classes": ("person", "car", "truck")}
        method = Method(
            **names, engine=ENGINE_VERSION, calibration=calibration, threshold=0.4, lowest_score=0.2
        )
        return DetectionSource(method, self._find, find_in_mosaic=green_people)

    def _find(self, pixels, number, lowest_score, scale):
        still = number - 1
        seen = [each for each in self.things if each.places[still] and each.scores[still]]
        middles = np.reshape([self._to_still(still) @ (*e.places[still], 1) for e in seen], (-1, 2))
        radii = np.reshape([each.radii for each in seen], (-1, 2))
        return Detections(
            np.hstack([middles - radii, middles + radii]).astype(np.float32),
            np.array([each.class_ids[still] for each in seen], int),
            np.array([each.scores[still] for each in seen], np.float32),
        )

    def _to_still(self, still):
        *middle, angle = self.cameras[still]
        matrix = cv2.getRotationMatrix2D(middle, angle, 1)
        matrix[:, 2] += np.divide(SIZE, 2) - middle
        return matrix


def green_people(pixels, lowest_score):
    is_green = (pixels[..., 1] > 180) & (pixels[..., 0] < 90)
    xywh = cv2.connectedComponentsWithStats(is_green.astype(np.uint8))[2][1:, :4].astype(np.float32)
    xyxy = np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])
    return Detections(xyxy, np.zeros(len(xyxy), int), np.full(len(xyxy), 0.8, np.float32))


@pytest.fixture(autouse=True)
def undecided_verifier(monkeypatch):
    def run_network(crops):
        return np.zeros((len(crops), len(KINDS))), np.ones((len(crops), 4))

    monkeypatch.setattr("detector.verification.verifier.run_network", run_network)


def examined(folder, *things):
    """The class, score and number of views of each sighting, by first time and then by number."""
    survey = FakeSurvey(list(things))
    flight = survey.write(folder)
    examine_with(flight, survey.source(), planner=EVERY_FRAME)
    with Review(flight) as review:
        sightings = review.sightings
        views = np.bincount(sightings.track_rows)
        return [
            (sightings.class_name(row), record["score"], views[row])
            for row, record in enumerate(sightings.records)
        ]


def car(y, places=None, colour=BLUE, **options):
    return Thing(places or [(430, y)] * 5, [0.9] * 5, colour, (18, 7), **options)


def test_neighbouring_cars_count_once_each_whatever_becomes_of_them(tmp_path):
    cars = [1] * 5
    sightings = examined(
        tmp_path,
        car(400, class_ids=cars),
        car(420, class_ids=[1, 2, 1, 1, 2]),
        car(440, [(430, 440)] * 3 + [None] * 2, class_ids=cars),  # which leaves between the strips
        Thing([(426, 400)] * 5, [0, 0.6, 0, 0, 0], BLUE, (13, 7), [2] * 5),  # a part of the first
    )
    counted = [(name, views) for name, score, views in sightings if score >= 0.4]
    assert counted == [("car", 5), ("car", 5), ("car", 3)]


def test_views_vote_but_a_walker_is_not_outvoted_by_the_ground_that_they_left(tmp_path):
    sightings = examined(
        tmp_path,
        Thing([(330, 350)] * 5, [0.7, 0, 0, 0, 0]),
        Thing([(500, 350)] * 5, [0.3] * 5),
        Thing([None, (330, 480), None, None, None], [0.45] * 5),
        Thing([(500, 480)] * 5, [0, 0, 0.3, 0, 0], GREEN),  # whom only a second look finds
    )
    rock, walker, faint, skipped = sorted(sightings, key=lambda sighting: sighting[1])
    assert 0.2 <= rock[1] < 0.3 and rock[2] == 1
    assert faint[1] > 0.5 and faint[2] == 5
    assert walker[1] >= 0.449 and walker[2] == 1
    assert skipped[1] > 0.8 and skipped[2] == 5


def test_a_walker_in_every_still_is_one_person(tmp_path):
    path = [(380 + 25 * still, 420) for still in range(5)]
    ((name, score, views),) = examined(tmp_path, Thing(path, [0.6] * 5))
    assert (name, views) == ("person", 5) and score >= 0.6


def test_a_run_that_is_stopped_after_the_matching_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    survey = FakeSurvey([Thing([(500, 480)] * 3, [0, 0.3, 0], GREEN)], TWO_STRIPS[:3])
    folder = survey.write(tmp_path)

    def stop(*_):
        raise Cancelled

    def stored():
        with Flight(folder) as flight:
            examination = flight.examinations()[-1]
            return examination.tracks().tobytes(), examination.links().tolist()

    with monkeypatch.context() as patch, pytest.raises(Cancelled):
        patch.setattr(Examination, "finish", stop)
        examine_with(folder, survey.source(), planner=EVERY_FRAME)
    before = stored()
    examine_with(folder, survey.source(), planner=EVERY_FRAME)
    assert stored() == before and [link[:2] for link in before[1]] == [(1, 2), (1, 3)]


def test_finished_ground_is_not_searched_again_but_everyone_has_a_box_in_every_still(
    tmp_path, monkeypatch
):
    cameras = [(380 + 20 * still, 400, 0) for still in range(7)]
    people = [Thing([place] * 7, [0] * 7, GREEN) for place in [(430, 380), (690, 450)]]
    survey, windows_px, stop_at = FakeSurvey(people, cameras), [], [6]

    def find(pixels, number, lowest_score, scale):
        if number in stop_at:
            stop_at.clear()
            raise Cancelled
        return green_people(pixels, lowest_score) if scale >= 1 else Detections.empty()

    def find_in_window(pixels, lowest_score):
        windows_px.append(pixels.shape[0] * pixels.shape[1])
        return green_people(pixels, lowest_score)

    folder = survey.write(tmp_path)
    source = replace(survey.source(), find=find, find_in_mosaic=find_in_window)
    with pytest.raises(Cancelled):
        examine_with(folder, source)
    examine_with(folder, source)
    with Review(folder) as review:
        assert review.totals() == {"person": 2}
        assert np.bincount(review.sightings.track_rows).tolist() == [7, 1]
        scales = [frame.scale for frame in review.examination.frames()]
        assert max(scales[3:]) < min(scales[:3]) and may_miss_people(review)
        assert max(windows_px) < 0.4 * SIZE[0] * SIZE[1] * scales[0] ** 2
    monkeypatch.setattr(analyzing, "choose_detection_source", lambda *_: source)
    harder = ExaminationSettings(planner=Sampling(from_s=9))
    analyzing.examine_flight(folder, harder, print, Progress())
    with Review(folder) as review:
        assert np.bincount(review.sightings.track_rows).tolist() == [7, 1]
        assert [frame.scale for frame in review.examination.frames()][4:] == [scales[4], 1.5, 1.5]
