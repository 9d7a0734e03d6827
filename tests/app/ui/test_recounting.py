"""The window's line and zone counts follow the edits that change which boxes are counted."""

from app.counting.lines_and_zones import LineOrZone
from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.labels import Label
from app.system.threads.progress import Progress
from app.ui.flights.counts.open_study import OpenStudy
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.review_buffer import open_review
from tests.support.flights import make_flight
from tests.support.walkers import detections_for, write_walkers_video


def test_a_drawn_object_is_in_its_zone_again_when_its_merge_is_undone(window, until, tmp_path):
    video = write_walkers_video(tmp_path)
    folder = make_flight(tmp_path / "flight", [video], detections_for("steady"))
    with Review(folder) as review:
        Corrections(review).draw(1.0, Label((60, 60, 76, 84), "person"))
        review.propagate_drawn(lambda share: None)
        review.edit(LineOrZone("yard", 0, ((45, 50), (95, 50), (95, 94), (45, 94))))
        review.merge(0, 2)
        assert review.totals() == {"person": 2}
    flight = OpenFlight(window.controller, folder, open_review(folder, Progress()))
    try:
        state = OpenStudy(flight, flight)
        state.set_active(True)
        until(lambda: state.study)
        measurements = state.study.flights[0].measurements
        flight.undo()
        until(lambda: state.study.flights[0].measurements is not measurements)
        assert flight.review.totals() == {"person": 3}
        assert len(state.study.whole.visits("yard")) == 1
    finally:
        flight.close()
