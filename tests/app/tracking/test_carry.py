import numpy as np

from app.tracking.carry import BoxCarrier
from detector.boxes import Detections
from tests.support.footage import share_found, simulated_frames

FRAMES = simulated_frames(25, (960, 540))


def as_found(frame):
    return Detections(
        frame.truth.xyxy, frame.truth.class_ids, np.ones(len(frame.truth), np.float32)
    )


def test_a_late_result_lands_on_its_objects_and_stays_there():
    carrier = BoxCarrier()
    for number, frame in enumerate(FRAMES):
        carrier.advance(number, frame.pixels)
        if number == 12:
            carrier.correct(0, FRAMES[0].pixels, as_found(FRAMES[0]))
    truth = FRAMES[-1].truth.xyxy
    assert share_found(FRAMES[0].truth.xyxy, truth) < 0.2
    assert share_found(carrier.boxes.xyxy, truth) > 0.85


def test_boxes_on_the_frame_shown_are_exact():
    carrier = BoxCarrier()
    carrier.advance(7, FRAMES[0].pixels)
    carrier.correct(7, FRAMES[0].pixels, as_found(FRAMES[0]))
    assert np.array_equal(carrier.boxes.xyxy, FRAMES[0].truth.xyxy)


def test_boxes_do_not_outlive_their_picture():
    for other in (np.zeros_like(FRAMES[0].pixels), FRAMES[0].pixels[:300].copy()):
        carrier = BoxCarrier()
        carrier.advance(0, FRAMES[0].pixels)
        carrier.correct(0, FRAMES[0].pixels, as_found(FRAMES[0]))
        carrier.advance(1, other)
        assert len(carrier.boxes) == 0
