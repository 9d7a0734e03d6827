"""Whatever is done to a flight, in any order, everything that a person made is still there."""

import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.edits import Anchor
from app.flight.store.flight import Flight
from app.flight.store.labels import Label
from app.operations import examination_pass, examining
from app.system.threads.progress import Progress
from detector.errors import Cancelled
from tests.support.flights import fail, make_flight
from tests.support.stored_flights import sightings_of
from tests.support.walkers import FRAMES, MODELS, RATE, detections_for, write_walkers_video

_ROWS = st.integers(0, 9)
_FREE_SPOTS = [(10.0 + 30 * column, 70.0, 22.0 + 30 * column, 90.0) for column in range(4)]


@dataclass
class Made:
    """What the person expects of one object."""

    anchors: list[Anchor]
    standing: str = "unreviewed"
    class_name: str = ""
    notes: list[str] = field(default_factory=list)


class Operator(RuleBasedStateMachine):
    def __init__(self, examined):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.review = Review(shutil.copytree(examined, Path(self.scratch.name, "flight")))
        self.made, self.free_spots, self.shown = [], list(_FREE_SPOTS), "broken"

    def teardown(self):
        self.review.close()
        self.scratch.cleanup()

    def has_sightings(self):
        return len(self.review.sightings.records) > 0

    def choose(self, index):
        row = index % len(self.review.sightings.records)
        for made in self.made:
            if self.review.row_at(made.anchors[0]) == row:
                return row, made
        self.made.append(Made([self.review.sightings.anchor(row)]))
        return row, self.made[-1]

    @precondition(has_sightings)
    @rule(
        index=_ROWS,
        standing=st.sampled_from(["confirmed", "dismissed"]),
        name=st.sampled_from(["", "dog"]),
    )
    def decide(self, index, standing, name):
        row, made = self.choose(index)
        made.standing = standing
        if standing == "confirmed":
            made.class_name = name or self.review.sightings.class_name(row)
        self.review.decide(row, standing, name)

    @precondition(has_sightings)
    @rule(index=_ROWS, text=st.sampled_from(["red jacket", "药品", "waving"]))
    def note(self, index, text):
        row, made = self.choose(index)
        made.notes = [text]
        self.review.write_note(self.review.sightings.anchor(row), text)

    @precondition(lambda self: len(self.review.sightings.records) > 1)
    @rule(index=_ROWS, step=_ROWS)
    def merge(self, index, step):
        step = 1 + step % (len(self.review.sightings.records) - 1)
        (row, made), (other_row, other) = self.choose(index), self.choose(index + step)
        ranks = ["dismissed", "unreviewed", "confirmed"]
        surer, lesser = sorted((made, other), key=lambda each: -ranks.index(each.standing))
        made.standing, made.class_name = surer.standing, surer.class_name or lesser.class_name
        made.anchors, made.notes = made.anchors + other.anchors, made.notes + other.notes
        self.made = [each for each in self.made if each is not other]
        self.review.merge(row, other_row)

    @precondition(lambda self: self.free_spots)
    @rule(frame=st.integers(0, FRAMES - 1), name=st.sampled_from(["person", "kayak"]))
    def draw(self, frame, name):
        box = self.free_spots.pop()
        Corrections(self.review).draw(frame / RATE, Label(box, name))
        self.made.append(Made([Anchor(frame / RATE, box, name)], "confirmed", name))

    @precondition(has_sightings)
    @rule(index=_ROWS)
    def dismiss_and_undo(self, index):
        self.review.decide(index % len(self.review.sightings.records), "dismissed")
        self.review.undo()

    @rule(model=st.sampled_from(list(MODELS)), again=st.booleans())
    def examine(self, model, again):
        self.run(detections_for(model), again)

    @rule(
        model=st.sampled_from(list(MODELS)),
        frame=st.integers(1, FRAMES),
        stop=st.sampled_from([Cancelled, SystemExit]),
    )
    def examine_and_be_killed(self, model, frame, stop):
        detection_source = detections_for(model)

        def find(pixels, number, lowest, scale):
            if number == frame:
                raise stop
            return detection_source.find(pixels, number, lowest, scale)

        self.run(replace(detection_source, find=find), again=True)

    def run(self, detection_source, again):
        folder = self.review.flight.folder
        self.review.close()
        with suppress(Cancelled, SystemExit), Flight(folder) as flight:
            examining.examine(flight, detection_source, Progress(), fail, again=again)
            self.shown = detection_source.method.name
        self.review = Review(folder)

    @invariant()
    def a_whole_result_is_on_show(self):
        assert self.review.examination.method.name == self.shown and not self.review.unexamined()

    @invariant()
    def edits_applied_in_place_give_what_opening_anew_does(self):
        with Review(self.review.flight.folder) as fresh:
            assert sightings_of(self.review) == sightings_of(fresh)

    @invariant()
    def everything_made_is_there(self):
        review, rows = self.review, []
        for made in self.made:
            (row,) = {review.row_at(anchor) for anchor in made.anchors}
            decision = review.sightings.decision(row)
            assert row >= 0 and decision.standing == made.standing
            own_words = re.sub(r" ?Called #\d+ earlier\.", "", decision.note)
            assert [each for each in own_words.split("; ") if each] == made.notes
            assert review.sightings.class_name(row) == made.class_name or not made.class_name
            if made.standing != "unreviewed":
                assert review.counted[row] == (made.standing == "confirmed")
            if made.standing == "confirmed" or made.notes:
                assert row in review.sightings.listed(review.box_filter)
                assert review.crop(row).startswith(b"\xff\xd8")
            rows.append(row)
        assert len(np.unique(rows)) == len(rows)


@pytest.fixture
def examined(tmp_path):
    return make_flight(tmp_path / "f", [write_walkers_video(tmp_path)], detections_for("broken"))


def test_no_sequence_of_work_examinations_and_kills_loses_anything(examined, monkeypatch):
    monkeypatch.setattr(examination_pass, "SAVE_EVERY_S", 0)
    brief = settings(max_examples=settings().max_examples // 12, stateful_step_count=15)
    run_state_machine_as_test(lambda: Operator(examined), settings=brief)
