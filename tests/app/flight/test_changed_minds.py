"""What the operator drew or judged, after a later change of class or of examination."""

import numpy as np
import pytest
from PIL import Image

from app.export.formats import ExportFormat
from app.export.request import Request
from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.edits import Anchor, Verdict
from app.flight.store.labels import Label
from app.operations.exports import export
from tests.support.flights import examine_with, make_flight
from tests.support.walkers import LEFT, RIGHT, detections_for, write_walkers_video


@pytest.fixture
def review(tmp_path):
    video = write_walkers_video(tmp_path)
    with Review(make_flight(tmp_path / "flight", [video], detections_for("blind"))) as review:
        yield review


@pytest.mark.parametrize(("how", "time_s"), [("drawn", 3), ("alerted", 1)])
def test_an_object_that_turns_out_to_be_a_person_is_blurred(review, tmp_path, how, time_s):
    if how == "drawn":
        Corrections(review).draw(1.0, Label(RIGHT, "dog"))
    else:
        review.edit(Verdict(Anchor(1.0, RIGHT, "dog"), "confirmed"))
    review.decide(0, "confirmed", "person")
    assert review.totals() == {"person": 1}

    def sharpest_edge(blur):
        out, options = tmp_path / f"{blur}.png", {"layers": frozenset(), "blur_people": blur}
        export(Request(ExportFormat.SNAPSHOT, (review.flight.folder,), out, time_s, **options))
        around_right = np.asarray(Image.open(out), int)[18:46, 98:118]
        return np.abs(np.diff(around_right, axis=0)).max()

    assert sharpest_edge(blur=True) < sharpest_edge(blur=False) / 3


def test_two_drawn_objects_stay_two_however_often_the_first_model_is_run_again(review):
    for time_s in (1.0, 6.0):
        Corrections(review).draw(time_s, Label(LEFT, "person"))
    examine_with(review.flight.folder, detections_for("steady"))  # one track lies under both
    for _ in range(4):
        examine_with(review.flight.folder, detections_for("blind"), again=True)
        review.reload()
        assert review.totals() == {"person": 2}
    assert len(review.flight.examinations()) == 4  # replaced results do not pile up
