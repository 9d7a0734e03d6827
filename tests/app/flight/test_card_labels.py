import cv2
import numpy as np
import pytest

from app.flight.ingest.card_copies import carry_edits
from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.labels import Label
from tests.support.flights import make_flight, write_timed_video
from tests.support.props import ground_with


def flight_of(folder, scale, lead_px):
    """A crate moves 5 pixels a frame. `lead_px` stands for a clock that is a little out."""
    ground, (scene, (box,), _) = ground_with()[0], ground_with(crates=1)
    left, top, right, bottom = box
    pictures = [ground.copy() for _ in range(10)]
    for number, picture in enumerate(pictures):
        x = left + 5 * number + lead_px
        picture[top:bottom, x : x + right - left] = scene[top:bottom, left:right]
    pictures = [cv2.resize(each, None, None, scale, scale) for each in pictures]
    video = write_timed_video(folder.with_suffix(".mp4"), pictures, np.arange(10) / 10)
    return make_flight(folder, [video]), np.array(box, float)


def test_a_corrected_box_goes_over_once_and_lands_on_its_moving_object(tmp_path):
    (folder, box), (card_folder, _) = (
        flight_of(tmp_path / "a", 1, 0),
        flight_of(tmp_path / "b", 2, 10),
    )
    box[::2] += 25
    with Review(folder) as live, Review(card_folder) as card:
        corrections = Corrections(live)
        corrections.draw(0.5, Label(tuple(box.tolist()), "crate"))
        corrections.mark_complete(0.5, ("crate",))
        starts_s = {card.flight.segments[0].fingerprint: 0.0}
        assert [carry_edits(live, card, starts_s, lambda _: None) for _ in range(2)] == [1, 0]
        (frame,) = Corrections(card).frames.values()
        assert frame.labels[0].xyxy == pytest.approx(2 * (box + np.array([10, 0, 10, 0])), abs=4)
        assert card.totals() == {"crate": 1} and not frame.complete_for
