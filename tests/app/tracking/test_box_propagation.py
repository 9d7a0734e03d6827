import cv2
import numpy as np

from app.simulation.flight import SimulatedFlight
from app.tracking.box_propagation import BoxPropagator
from detector.boxes import Detections
from tests.support.footage import share_found, simulated_frames

FRAMES = simulated_frames(25, (960, 540))


def as_found(frame):
    return Detections(
        frame.truth.xyxy, frame.truth.class_ids, np.ones(len(frame.truth), np.float32)
    )


def test_a_late_result_lands_on_its_objects_and_stays_there():
    propagator = BoxPropagator()
    for number, frame in enumerate(FRAMES):
        propagator.advance(number, frame.pixels)
        if number == 12:
            propagator.correct(0, FRAMES[0].pixels, as_found(FRAMES[0]))
    truth = FRAMES[-1].truth.xyxy
    assert share_found(FRAMES[0].truth.xyxy, truth) < 0.2
    assert share_found(propagator.boxes.xyxy, truth) > 0.85


def test_boxes_on_the_frame_shown_are_exact():
    propagator = BoxPropagator()
    propagator.advance(7, FRAMES[0].pixels)
    propagator.correct(7, FRAMES[0].pixels, as_found(FRAMES[0]))
    assert np.array_equal(propagator.boxes.xyxy, FRAMES[0].truth.xyxy)


def carried_onto(pixels):
    propagator = BoxPropagator()
    propagator.advance(0, FRAMES[0].pixels)
    propagator.correct(0, FRAMES[0].pixels, as_found(FRAMES[0]))
    propagator.advance(1, pixels)
    return propagator.boxes


def test_after_a_cut_nothing_is_known():
    elsewhere = SimulatedFlight(seed=5).frame_at(33).pixels
    for pixels in (elsewhere, np.zeros_like(elsewhere), FRAMES[0].pixels[:300].copy()):
        assert carried_onto(pixels) is None


def test_a_jump_in_exposure_is_no_cut():
    boxes = carried_onto(FRAMES[1].pixels.clip(0, 220) + 35)
    assert share_found(FRAMES[1].truth.xyxy, boxes.xyxy, 0.7) > 0.9


def test_boxes_keep_up_with_a_fast_yaw():
    propagator, first = BoxPropagator(), FRAMES[0]
    for number in range(0, 30, 2):  # every other frame is dropped, the examined one among them
        turn = cv2.getRotationMatrix2D((480, 270), 2.0 * (number + 1), 1)
        propagator.advance(number + 1, cv2.warpAffine(first.pixels, turn, (960, 540)))
    propagator.correct(0, first.pixels, as_found(first))
    true = (first.truth.xyxy[:, :2] + first.truth.xyxy[:, 2:]) / 2 @ turn[:, :2].T + turn[:, 2]
    centres = (propagator.boxes.xyxy[:, :2] + propagator.boxes.xyxy[:, 2:]) / 2
    assert len(centres) > 10
    assert np.linalg.norm(centres[:, None] - true, axis=2).min(axis=1).max() < 8
