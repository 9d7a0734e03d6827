import numpy as np

from app.simulation.flight import SimulatedFlight
from app.simulation.traffic import CLASSES
from detector.boxes import ious
from detector.inference.predictor import Predictor


def test_a_seed_fixes_the_flight():
    first, again, other = (SimulatedFlight(seed).frame_at(4).pixels for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_nobody_collides_and_the_view_is_never_empty():
    flight = SimulatedFlight()
    for time_s in range(0, 300, 7):
        truth = flight.frame_at(time_s).truth.xyxy
        assert len(truth) >= 5
        assert np.triu(ious(truth, truth), 1).max() < 0.5


def test_the_starter_finds_nine_in_ten_of_the_demos_objects(starter):
    flight, predictor = SimulatedFlight(), Predictor(starter)
    hits = objects = shown = 0
    for time_s in range(0, 100, 10):
        frame = flight.frame_at(time_s)
        (found,) = predictor.predict([frame.pixels])
        true_names = np.array(CLASSES)[frame.truth.class_ids]
        same_class = true_names[:, None] == np.array(starter.card.classes)[found.class_ids]
        hits += ((ious(frame.truth.xyxy, found.xyxy) >= 0.5) & same_class).any(axis=1).sum()
        objects += len(frame.truth)
        shown += len(found)
    assert hits >= 0.9 * objects and shown <= 1.2 * objects
