"""Verdicts and drawn boxes, under models that disagree about what is one object."""

import base64
import csv
import io
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from app.cli import main
from app.flight.labelling.corrections import Corrections
from app.flight.review.map_data import map_data_of
from app.flight.review.review import Review
from app.flight.store.edits import Anchor, Verdict
from app.flight.store.labels import Label, as_box
from app.simulation.flight import Camera, SimulatedFlight
from app.telemetry.wgs84 import offset_m
from detector.boxes import Detections
from tests.support.flights import examine_with, make_flight
from tests.support.walkers import LEFT, RIGHT, detections_for, write_walkers_video

FIRST, RIGHT_ONE, SECOND = range(3)
"""The rows that the broken model gives. The first and second are both the left walker."""


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_walkers_video(tmp_path_factory.mktemp("walkers"))


@pytest.fixture
def examined_by(video, tmp_path):
    reviews = []

    def examined(model, **options):
        folder = make_flight(tmp_path / model, [video], detections_for(model, **options))
        reviews.append(Review(folder))
        return reviews[-1]

    yield examined
    for review in reviews:
        review.close()


def switch(review, model, **options):
    examine_with(review.flight.folder, detections_for(model, **options))
    review.reload()


def export(review, out, *options):
    assert main(["export", str(review.flight.folder), str(out), *options]) == 0
    return out


def detail(pixels, box):
    """The strongest edge around a box, which blurring takes away."""
    left, top, right, bottom = map(int, box)
    area = np.asarray(pixels, int)[top - 2 : bottom + 2, left - 2 : right + 2]
    return np.abs(np.diff(area, axis=0)).max()


@pytest.mark.parametrize("engine", [{}, {"engine": 1}], ids=["today's", "the first engine's"])
@pytest.mark.parametrize("model", ["steady", "faint", "blind"])
@pytest.mark.parametrize(
    ("verdicts", "count"),
    [("confirmed dismissed", 1), ("dismissed confirmed", 1), ("confirmed confirmed", 2)],
)
def test_confirmations_survive_a_model_that_joins_or_misses_them(
    examined_by, engine, model, verdicts, count
):
    review = examined_by("broken", **engine)
    assert review.totals() == {"person": 3}
    for row, standing in zip((FIRST, SECOND), verdicts.split(), strict=True):
        review.decide(row, standing)
    review.decide(RIGHT_ONE, "dismissed")
    switch(review, model, **engine)
    assert review.totals() == {"person": count}


def test_a_verdict_can_be_changed_under_another_model_and_stays_changed(examined_by):
    review = examined_by("broken")
    review.decide(RIGHT_ONE, "confirmed", "dog")
    switch(review, "steady")
    review.decide(review.row_at(Anchor(0, RIGHT, "")), "dismissed")
    for model in ("blind", "broken"):
        switch(review, model)
        assert "dog" not in review.totals()


def test_the_first_engines_two_anchors_on_one_sighting_are_one_object(examined_by):
    review = examined_by("broken", engine=1)
    for time_s in (1, 2):
        review.edit(Verdict(Anchor(time_s, RIGHT, "dog"), "confirmed"))
    switch(review, "blind")
    assert review.totals() == {"dog": 1}


def test_a_drawn_box_counts_once_and_reaches_the_table_the_picture_and_the_blur(
    examined_by, tmp_path
):
    review = examined_by("blind")
    corrections = Corrections(review)
    for time_s in (1.0, 5.0):
        corrections.draw(time_s, Label(RIGHT, "person"))
    with export(review, tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["class"], row["verdict"], row["last_s"]) == ("person", "confirmed", "6.5")
    review.reload()
    assert review.in_view(review.overlay(review.frame_near(3))) == {"person": 1}

    options = "--from", "3", "--clean"
    plain = Image.open(export(review, tmp_path / "a.png", *options))
    hidden = Image.open(export(review, tmp_path / "b.png", *options, "--blur-people"))
    assert detail(hidden, RIGHT) < detail(plain, RIGHT) / 3
    assert detail(hidden, LEFT) == detail(plain, LEFT)

    switch(review, "steady")
    assert review.totals() == {"person": 2}  # and not the right one twice
    review.decide(review.row_at(Anchor(1, RIGHT, "")), "dismissed")
    assert review.totals() == {"person": 1}


def test_drawing_follows_undo_and_overrules_an_earlier_dismissal(examined_by):
    review = examined_by("broken")
    review.decide(RIGHT_ONE, "dismissed")
    corrections = Corrections(review)
    corrections.draw(1.0, Label((99, 19, 117, 45), "kayak"))
    assert review.totals() == {"person": 2, "kayak": 1}
    corrections.undo()
    assert review.totals() == {"person": 2}


def test_a_rider_drawn_on_a_confirmed_object_is_another_object(examined_by):
    review = examined_by("broken")
    review.decide(RIGHT_ONE, "confirmed")
    Corrections(review).draw(
        review.sightings.anchor(RIGHT_ONE).time_s, Label((103, 24, 113, 38), "dog")
    )
    assert review.totals() == {"person": 3, "dog": 1}


def test_correcting_the_models_boxes_adds_nothing_to_the_count(examined_by):
    review = examined_by("broken")
    review.decide(RIGHT_ONE, "confirmed")
    corrections = Corrections(review)
    for time_s in (1.0, 5.5):
        for shown in corrections.shown(time_s):
            larger = tuple(np.add(shown.label.xyxy, (0, 0, 2, 2)).tolist())
            corrections.draw(time_s, Label(larger, "person"), instead_of=shown)
    assert review.totals() == {"person": 3}
    switch(review, "blind")
    assert review.totals() == {"person": 3}


def test_a_confirmed_person_stays_blurred_under_a_model_that_misses_them(examined_by, tmp_path):
    review = examined_by("broken")
    review.decide(RIGHT_ONE, "confirmed")
    switch(review, "blind")
    options = "--from", "5", "--clean"
    plain = Image.open(export(review, tmp_path / "a.png", *options))
    hidden = Image.open(export(review, tmp_path / "b.png", *options, "--blur-people"))
    assert detail(hidden, RIGHT) < detail(plain, RIGHT) / 3


def test_a_report_blurs_its_crops_and_is_not_written_if_it_cannot(video, tmp_path):
    def redness(report):
        (text,) = re.findall(r'<figure><img alt="" src="[^,]+,([^"]+)"', report.read_text("utf-8"))
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(text))), int)
        return (pixels[..., 0] - pixels[..., 1] > 190).sum()

    own = shutil.copy(video, tmp_path / "own.mp4")
    with Review(make_flight(tmp_path / "f", [own], detections_for("blind"))) as review:
        Corrections(review).draw(1.0, Label(RIGHT, "person"))
        plain = redness(export(review, tmp_path / "a.html"))
        assert redness(export(review, tmp_path / "b.html", "--blur-people")) < plain / 3
        own.unlink()
        assert redness(export(review, tmp_path / "c.html")) == plain
    assert main(["export", str(tmp_path / "f"), str(tmp_path / "d.html"), "--blur-people"])
    assert not (tmp_path / "d.html").exists()


def test_a_drawn_box_has_the_position_that_the_models_box_would(tilted):
    with Review(tilted) as review:
        row = int(np.argmax(review.sightings.records["clarity"]))
        seen, expected = review.sightings.clearest_view(row), review.position(row)
        nothing = replace(detections_for("blind"), find=lambda *_: Detections.empty())
        examine_with(tilted, nothing)
        review.reload()
        Corrections(review).draw(seen.time_s, Label(as_box(seen.xyxy), "tent"))
        assert map_data_of(review, np.flatnonzero(review.counted)).rows.tolist() == [0]
        position = review.position(0)
    assert abs(offset_m(expected.lat, expected.lon, position.lat, position.lon)) < position.error_m


def test_boxes_on_the_same_ground_in_overlapping_stills_are_one_object(tmp_path):
    scene = SimulatedFlight(1, (480, 272), lambda t: Camera(60 + 8 * t, 56, 0.3 * t, 48))
    scene.actors = [actor for actor in scene.actors if not actor.speed_m_s]
    frames = [scene.frame_at(number) for number in range(2)]
    paths = [tmp_path / f"{number}.jpg" for number in range(2)]
    for frame, path in zip(frames, paths, strict=True):
        Image.fromarray(frame.pixels).save(path, quality=95)
    in_both = sorted(set(frames[0].actor_ids) & set(frames[1].actor_ids))[1:4]
    with Review(make_flight(tmp_path / "f", paths, detections_for("blind"))) as review:
        corrections = Corrections(review)
        for frame, still in zip(frames, review.flight.segments, strict=True):
            for xyxy in frame.truth.xyxy[np.isin(frame.actor_ids, in_both)]:
                corrections.draw(still.start_s, Label(as_box(xyxy), "car"))
        assert len(review.drawn) == 6 and review.totals() == {"car": 3}
