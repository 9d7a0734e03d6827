"""A number that a team may have been told can still be found after another examination."""

from dataclasses import replace

import pytest

from app.cli import main
from app.flight.review.review import Review
from app.flight.store.edits import AddedSighting, Anchor, EditLog, Verdict
from app.operations import former_numbers
from tests.support.flights import examine_with, make_flight
from tests.support.walkers import FRAMES, RIGHT, detections_for, write_walkers_video

FIND = Anchor(1.0, RIGHT, "person")
"""It is #2 to the steady model, and #1 to the blind one."""


@pytest.fixture
def folder(tmp_path):
    return make_flight(tmp_path / "f", [write_walkers_video(tmp_path)], detections_for("steady"))


def confirm(folder, class_name=""):
    with Review(folder) as review:
        review.decide(review.row_at(FIND), "confirmed", class_name)


def number_and_note(folder, anchor=FIND):
    with Review(folder) as review:
        row = review.row_at(anchor)
        return review.sightings.number(row), review.sightings.decision(row).note


def test_each_former_number_joins_the_operators_note_once(folder):
    confirm(folder)
    with Review(folder) as review:
        review.write_note(review.sightings.anchor(review.row_at(FIND)), "Red coat.")
        anchor = review.sightings.anchor(review.row_at(FIND))
    said = []
    examine_with(folder, detections_for("blind"), on_renumbered=said.append)
    assert number_and_note(folder, anchor) == (1, "Red coat. Called #2 earlier.")
    assert len(said) == 1 and "#2 is now #1" in said[0]
    for model in ("steady", "blind"):  # these results are only shown again
        examine_with(folder, detections_for(model))
    assert number_and_note(folder, anchor) == (1, "Red coat. Called #2 earlier. Called #1 earlier.")


def test_a_find_that_keeps_its_number_gets_no_note(folder):
    confirm(folder)
    said = []
    examine_with(folder, detections_for("steady"), again=True, on_renumbered=said.append)
    assert number_and_note(folder) == (2, "") and not said


def test_a_find_that_is_confirmed_during_the_examination_is_noted(folder):
    blind = detections_for("blind")

    def find(pixels, number, lowest, scale):
        if number == FRAMES - 1:
            with Review(folder) as review:
                review.edit(Verdict(FIND, "confirmed"))
        return blind.find(pixels, number, lowest, scale)

    examine_with(folder, replace(blind, find=find))
    assert number_and_note(folder) == (1, "Called #2 earlier.")


def test_a_find_that_was_added_before_any_examination_is_noted(tmp_path):
    folder = make_flight(tmp_path / "f", [write_walkers_video(tmp_path)])
    with Review(folder) as review:
        review.edit(AddedSighting(FIND.time_s, "person", RIGHT))
    examine_with(folder, detections_for("steady"))
    assert number_and_note(folder) == (2, "Called #1 earlier.")


@pytest.mark.parametrize(
    ("class_name", "standing", "most", "notes"),
    [
        ("person", "confirmed", 0, 1),
        ("car", "confirmed", 1, 1),
        ("car", "confirmed", 0, 0),
        ("person", "dismissed", 1, 0),
    ],
)
def test_only_finds_are_noted(folder, monkeypatch, class_name, standing, most, notes):
    monkeypatch.setattr(former_numbers, "MOST_OTHER_FINDS", most)
    confirm(folder, class_name)
    with Review(folder) as review:
        review.decide(review.row_at(FIND), standing)
    examine_with(folder, detections_for("blind"))
    with Review(folder) as review:
        assert len(EditLog(review.flight.database).read()) == 2 + notes


def test_the_command_says_so_and_the_report_has_the_number(folder, tmp_path, capsys):
    confirm(folder, "person")
    boxes, report = tmp_path / "boxes.txt", tmp_path / "report.html"
    boxes.write_text("".join(f"{n + 1},-1,100,20,16,24,0.9\n" for n in range(FRAMES)))
    assert main(["analyze", "--out", str(folder), "--detections", str(boxes)]) == 0
    assert "#2 is now #1" in "".join(capsys.readouterr())
    assert main(["export", str(folder), str(report)]) == 0
    assert "Called #2 earlier." in report.read_text(encoding="utf-8")
