import shutil

import numpy as np
import pytest

from app.flight.ingest.card_copies import carry_edits
from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.edits import AddedSighting, Removal
from app.retraining.flight_examples import FlightExamples
from app.retraining.pseudo_labels import PseudoLabels
from app.retraining.sources import RunSources
from app.telemetry.wgs84 import LatLon, moved
from tests.support.flights import examine_with, make_flight
from tests.support.oblique import TILTED

EMPTY_GROUND = (2, 160, 10, 168)


def around(anchor, side_px):
    middle = np.reshape(anchor.xyxy, (2, 2)).mean(axis=0)
    return tuple(np.r_[middle - side_px / 2, middle + side_px / 2].tolist())


def test_a_find_counts_and_can_be_noted_removed_and_undone(tilted):
    find = AddedSighting(1.0, "person", EMPTY_GROUND, note="Red jacket")
    with Review(tilted) as review:
        before = review.totals()
        review.edit(find)
        row = review.row_at(find.anchor)
        assert review.totals() == before | {"person": 1}
        assert review.sightings.decision(row).note == "Red jacket"
        assert review.position(row).error_m and review.crop(row).startswith(b"\xff\xd8")
        assert row in review.overlay(review.frame_near(1.0)).rows
        review.decide(row, "confirmed", "dog")
        review.write_note(review.sightings.anchor(row), "Blue")
        review.edit(Removal(review.sightings.added_finds(row)[0].edit_id))
        assert review.totals() == before and review.row_at(find.anchor) < 0
        review.undo()
        assert review.totals() == before | {"dog": 1}
        assert review.sightings.decision(review.row_at(find.anchor)).note == "Blue"


def test_a_later_find_leaves_the_numbers_of_earlier_ones(tilted):
    first, second = (AddedSighting(s, "person", position=LatLon(-51.6, s)) for s in (5.0, 1.0))
    with Review(tilted) as review:
        review.edit(first)
        number = review.sightings.number(review.row_at(first.anchor))
        review.edit(second)
        review.write_note(first.anchor, "A note must not move it")
        assert review.sightings.number(row := review.row_at(first.anchor)) == number
        assert review.position(row).text() == "-51.600000, 5.000000 (within 5 m)"
        assert review.totals()["person"] == 2


@pytest.mark.parametrize("standing", ["unreviewed", "confirmed", "dismissed"])
def test_pointing_at_what_the_model_found_counts_it_once(tilted, standing):
    with Review(tilted) as review:
        before, anchor = review.totals(), review.sightings.anchor(2)
        review.decide(2, standing)
        review.edit(find := AddedSighting(anchor.time_s, "car", around(anchor, 2)))
        assert review.totals() == before
        assert review.sightings.decision(review.row_at(find.anchor)).standing == "confirmed"


def test_finds_outlive_examination_and_join_what_it_finds(tilted, tmp_path):
    with Review(tilted) as review:
        cars, anchor, position = review.totals(), review.sightings.anchor(2), review.position(3)
        video = review.flight.segments[0].locate(tilted)
    beside = LatLon(*map(float, moved(position.lat, position.lon, 1.5)))
    finds = [
        AddedSighting(anchor.time_s, "car", around(anchor, 3)),
        AddedSighting(0, "car", position=beside),
        AddedSighting(0, "person", position=LatLon(position.lat, position.lon)),
    ]
    folder = make_flight(tmp_path / "unexamined", [video])
    with Review(folder) as review:
        for find in finds:
            review.edit(find)
        assert review.totals() == {"car": 2, "person": 1}
        assert all(review.position(row).error_m for row in range(3))
    examine_with(folder, TILTED.detection_source())
    with Review(folder) as review:
        assert review.totals() == cars | {"person": 1}
        assert len(review.sightings.listed(review.box_filter, "confirmed")) == 3


def test_a_find_on_the_map_is_pictured_where_its_ground_is(tilted):
    point = LatLon(*np.ravel(TILTED.lat_lon(-25, -12)).tolist())
    with Review(tilted) as review:
        review.edit(find := AddedSighting(0, "person", position=point))
        time_s, xyxy = review.pictured_view(review.row_at(find.anchor))
        middle = np.reshape(xyxy, (2, 2)).mean(axis=0)
        assert middle == pytest.approx(TILTED.pixels_of(time_s, [(-25, -12)])[0], abs=4)
        review.edit(unseen := AddedSighting(0, "person", position=LatLon(0, 0)))
        assert review.crop(review.row_at(unseen.anchor)) == b""


def test_finds_and_their_notes_go_over_to_the_cards_video_once(tilted, tmp_path):
    with Review(shutil.copytree(tilted, tmp_path / "card")) as card, Review(tilted) as live:
        live.edit(AddedSighting(1.0, "person", EMPTY_GROUND))
        live.edit(on_map := AddedSighting(2.0, "person", position=LatLon(-51.6, -69.2)))
        live.write_note(on_map.anchor, "Tent")
        for _ in range(2):
            carry_edits(live, card, {card.flight.segments[0].fingerprint: 0.25}, lambda _: None)
            card.reload()
        notes = sorted(each.note for each in card.sightings.decisions.values())
        assert card.totals()["person"] == 2 and notes == ["", "Tent"]


def test_a_find_whose_verdict_is_taken_away_waits_for_another(tilted):
    with Review(tilted) as review:
        review.edit(find := AddedSighting(1.0, "person", EMPTY_GROUND))
        review.decide(review.row_at(find.anchor), "unreviewed")
        assert review.row_at(find.anchor) in review.sightings.listed(
            review.box_filter, "unreviewed"
        )


def test_undoing_a_carried_verdict_leaves_the_cards_own(tilted, tmp_path):
    with Review(shutil.copytree(tilted, tmp_path / "card")) as card, Review(tilted) as live:
        card.decide(0, "confirmed")
        live.decide_all([0, 1], "dismissed")
        carry_edits(live, card, {card.flight.segments[0].fingerprint: 0.0}, lambda _: None)
        card.undo()
        standings = [card.sightings.decision(row).standing for row in (0, 1)]
        assert standings == ["confirmed", "unreviewed"]


def test_retraining_takes_a_find_for_neither_a_label_nor_empty_ground(tilted, tmp_path):
    with Review(tilted) as review, review.flight.footage() as footage:
        review.edit(AddedSighting(1.0, "person", EMPTY_GROUND))
        sources = RunSources(classes=("person", "car"))
        examples = FlightExamples(Corrections(review), sources, 2, tmp_path)
        image = examples.training_example(footage.shot_at(1.0), PseudoLabels([], []))
        assert not len(image.labels) and image.ignored.xyxy.tolist() == [list(EMPTY_GROUND)]
