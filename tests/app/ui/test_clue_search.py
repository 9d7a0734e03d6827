"""Picking a colour, searching for it and making a person of the clue, by keyboard."""

from app.ui.flights.clues import ClueDialog
from tests.support.hands import KEYS, Hands
from tests.support.window import drop

RED_CAR = (345, 196)


def test_a_colour_from_the_picture_is_found_and_its_clue_becomes_a_person(
    window, until, flight, qtbot, monkeypatch
):
    hands = Hands(qtbot, monkeypatch)
    window.activateWindow()
    drop(window, flight)
    until(lambda: window.isActiveWindow() and window.flights.page)
    until(lambda: window.flights.page.flight.frame)
    opened = window.flights.page.flight
    totals = opened.review.totals()

    def answer(dialog):
        assert (dialog.rare.isChecked(), dialog.hot.isChecked()) == (True, False)
        for switch in (dialog.rare, dialog.movers):
            switch.click()
        hands.click(dialog.picture, RED_CAR)
        return True

    monkeypatch.setattr(ClueDialog, "exec", answer)
    hands.keys("k")
    until(lambda: opened.review.sightings.is_clue.any())
    (colour,) = opened.review.flight.facts.clue_request.colours
    red, green, blue = bytes.fromhex(colour[1:])
    assert red > 2 * max(green, blue)
    assert opened.review.totals() == totals

    hands.keys("k", modifier=KEYS.ShiftModifier)
    until(lambda: window.flights.currentWidget() is window.flights.crops)
    hands.keys("1")  # the best is the coat of a person whom the model has counted already
    until(lambda: opened.review.sightings.decisions and not opened.is_behind)
    assert [each.class_name for each in opened.review.sightings.decisions.values()] == ["person"]
    assert opened.review.totals() == totals
