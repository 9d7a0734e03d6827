"""Steps that could cost the operator work without their noticing."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from app.flight.maps.searches import read_search
from app.flight.review.review import Review
from app.operations.searches import add_flight, create_search
from app.retraining.runs import Change
from app.system.threads.progress import Progress
from app.tracking.tracks import LINK
from app.ui.search import search_dialog
from app.ui.train.questions import Questions
from tests.support.flights import rows_of
from tests.support.window import press


def test_a_flight_leaves_its_search_for_another_only_if_the_operator_agrees(
    workspace, flight, until, monkeypatch
):
    first, second, asked = create_search("Lakeside"), create_search("Ridge"), []
    add_flight(first, flight, Progress())
    (member,) = read_search(first).flights
    dialog = search_dialog.SearchDialog(workspace, workspace.controller, second)
    for agrees in (False, True):
        monkeypatch.setattr(
            search_dialog, "confirm", lambda _, text, __, a=agrees: asked.append(text) or a
        )
        dialog.flights.ticked.emit(member.id, Path(member.folder), True)
        until(lambda: not workspace.controller.jobs.pending)
        assert bool(read_search(first).flights) != agrees
    assert len(asked) == 2 and "is in Lakeside" in asked[0]
    dialog.reject()


def test_undo_says_so_when_it_takes_a_find_away(open_page, flight, until):
    with Review(flight) as review:
        faintest = int(review.sightings.records["score"].argmin())
        review.decide(faintest, "confirmed")
        review.flight.change(threshold=0.6)
    shown, news = open_page(flight).flight, []
    shown.controller.news = SimpleNamespace(emit=news.append)
    shown.undo()
    until(lambda: news)
    assert news[0].startswith("That bus no longer counts.")


def test_going_back_over_questions_asks_each_again_in_turn(qtbot):
    record = SimpleNamespace(changes=[Change(b"", "boat", True, None, asked=True)] * 4)

    def answer(run, index, is_object):
        record.changes[index] = Change(b"", "boat", True, is_object, asked=True, answered=True)
        questions.show_run(run, record)

    qtbot.addWidget(questions := Questions(SimpleNamespace(answer=answer)))
    questions.show()
    questions.show_run("a run", record)
    for text in (*["Cannot tell  (S)"] * 3, *["Back"] * 3):
        press(questions, text)
    assert questions.count.text() == "4 LEFT. YOU SAID: CANNOT TELL"
    for _ in range(3):
        press(questions, "Yes  (Y)")
    assert [each.is_object for each in record.changes] == [True, True, True, None]
    assert (questions.current, questions.count.text()) == (3, "1 LEFT")


def test_review_all_is_listed_again_when_finishing_has_joined_its_crops(
    workspace, open_page, flight, until
):
    with Review(flight) as review:
        review.flight.database.rows("UPDATE examinations SET finished = 0")
        open_page(flight).crops_requested.emit("")
        assert len(workspace.crops.rows) == 6
        tracks, cars = review.examination.tracks(), rows_of(review, "car")[:2]
        joined = np.isin(tracks["id"], review.sightings.records["id"][cars])
        tracks["sighting"][joined] = tracks["sighting"][joined].min()
        review.examination.save_links(np.zeros(0, LINK), tracks)
        review.examination.finish()
    workspace.controller.flight_changed.emit(flight)
    until(lambda: workspace.page.flight.review.totals()["car"] == 3)
    assert len(set(workspace.crops.rows)) == len(workspace.crops.rows) == 5
