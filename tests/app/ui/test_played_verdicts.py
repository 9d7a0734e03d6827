from tests.support.window import press


def test_answers_on_a_played_file_are_kept_and_waiting_alerts_are_spoken_of(
    window, session, until, junction_video, monkeypatch
):
    alerts, questions = window.live.alerts, []
    alerts.queue.watch("car", True)
    session.open(str(junction_video))
    until(lambda: len(alerts.queue.waiting) >= 3)
    alerts.decide("confirmed")
    alerts.decide("dismissed")
    monkeypatch.setattr("app.ui.main_window.confirm", lambda _, text, __: questions.append(text))
    assert not window.close() and "unanswered" in questions[0]

    session.open(str(junction_video))
    assert "unanswered" in window.banner.messages[0] and not alerts.queue.waiting
    until(lambda: window.controller.library.summaries and window.live.controls.examine.isVisible())
    examined = []
    monkeypatch.setattr(
        "app.ui.flights.controller.examine_flight", lambda folder, *_: examined.append(folder)
    )
    press(window, "Examine in Flights")
    until(lambda: window.flights.page and examined)
    flight = window.flights.page.flight
    standings = [each.standing for each in flight.review.sightings.decisions.values()]
    assert sorted(standings) == ["confirmed", "dismissed"] and examined == [flight.folder]
    notes = [each.note for each in flight.review.sightings.decisions.values() if each.note]
    assert len(notes) == 1 and notes[0].endswith(" in Live.")
