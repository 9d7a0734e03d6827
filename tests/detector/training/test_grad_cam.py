import numpy as np

from app.simulation.flight import SimulatedFlight
from detector.inference.predictor import Predictor
from detector.training.grad_cam import grad_cam


def test_the_heat_is_on_the_chosen_detection_and_not_on_its_like(starter):
    picture = SimulatedFlight().frame_at(0).pixels
    (found,) = Predictor(starter, "cpu").predict([picture])
    cars = found[found.class_ids == starter.card.classes.index("car")]
    centres = (cars.xyxy[:, :2] + cars.xyxy[:, 2:]) / 2
    for index in range(4):
        heat = grad_cam(starter, picture, cars.xyxy[index], int(cars.class_ids[index]))
        peak = np.array(np.unravel_index(heat.argmax(), heat.shape))[::-1]
        distances = np.linalg.norm(centres - peak, axis=1)
        assert heat.max() > 0.5 and distances.argmin() == index and distances[index] < 32
