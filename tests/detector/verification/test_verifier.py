import numpy as np
import pytest
from msgspec.structs import replace

from app.simulation import traffic
from app.simulation.flight import SimulatedFlight
from detector.boxes import Detections, intersections
from detector.errors import UserError
from detector.verification import network
from detector.verification.calibration import ClassWeights
from detector.verification.crops import CROP_PX, crop_around
from detector.verification.odds import log_odds
from detector.verification.verifier import Verifier
from tests.support.verifying import CALIBRATION, CLASSES, painted, stand_in

BOX = (40, 30, 60, 60)


def boxes(*rows):
    xyxy = np.array([box for _, box in rows], np.float32)
    class_ids = np.array([CLASSES.index(name) for name, _ in rows])
    return Detections(xyxy, class_ids, np.full(len(rows), 0.5, np.float32))


def judged(kind, *rows, px_per_m=np.nan, classes=CLASSES):
    found, picture = boxes(*rows), painted((120, 90), (kind, rows[0][1]))
    every = np.arange(len(found))
    return Verifier(classes, CALIBRATION).judge(
        picture, found, every, np.full(len(found), px_per_m)
    )


@pytest.fixture
def by_colour(monkeypatch):
    return stand_in(monkeypatch)


@pytest.mark.parametrize(
    ("shown", "proposed", "class_name", "kind"),
    [
        ("person", "bike", "person", ""),
        ("van", "car", "car", "van"),
        ("van", "truck", "car", "van"),
        ("truck", "car", "truck", ""),
    ],
)
def test_it_names_the_class_and_the_kind(by_colour, shown, proposed, class_name, kind):
    (answer,) = judged(shown, (proposed, BOX))
    assert answer[:2] == (class_name, kind) and answer.probability > 0.9


def test_a_rare_class_needs_more_evidence_unless_the_detector_proposed_it(by_colour):
    def named(proposed, weights):
        verifier = Verifier(CLASSES, replace(CALIBRATION, classes=weights))
        picture = painted((120, 90), ("truck", BOX))
        return verifier.judge(picture, boxes((proposed, BOX)), np.array([0]))[0]

    sceptical = ClassWeights(detector=2, verifier=0.5, truck=-2)
    doubted, plain = named("car", sceptical), named("car", ClassWeights())
    assert (doubted.class_name, plain.class_name) == ("car", "truck")
    assert doubted.probability == plain.probability  # it is as surely a vehicle
    assert named("truck", sceptical).class_name == "truck"


def test_it_doubts_bare_ground(by_colour):
    assert judged("nothing", ("person", BOX))[0].probability < 0.05


def test_a_second_box_on_a_person_does_not_become_a_second_person(by_colour):
    person, bike = judged("person", ("person", BOX), ("bike", (38, 40, 62, 60)))
    assert (person.class_name, bike.class_name) == ("person", "bike")
    assert person.probability > 0.9 and bike.probability < 0.1


def test_it_answers_in_the_models_own_classes(by_colour):
    (bus,) = judged("bus", ("car", BOX))  # which the model lacks, but it is still a vehicle
    assert bus.class_name == "car" and bus.probability > 0.9
    (person,) = judged("person", ("bike", BOX), classes=("Pedestrians", *CLASSES[1:]))
    assert person.class_name == "Pedestrians"


def test_it_leaves_the_score_of_a_class_that_it_does_not_know():
    class_ids, scores = np.array([0, CLASSES.index("forklift")]), np.array([0.6, 0.6])
    result = Verifier(CLASSES, CALIBRATION).probabilities(class_ids, scores, np.array([-9.0, -9.0]))
    assert result[0] < 0.01 and result[1] == 0.6


def test_an_impossible_size_counts_against_a_box_and_least_against_a_person(by_colour):
    def lost(kind, name, px_per_m, box=BOX):
        (known,), (unknown,) = (judged(kind, (name, box), px_per_m=s) for s in (px_per_m, np.nan))
        return log_odds(unknown.probability) - log_odds(known.probability)

    assert lost("van", "car", 30 / 5) < 0.7
    assert lost("van", "car", 30 / 0.2) > 2.5
    assert lost("person", "person", 30 / 40) < lost("van", "car", 30 / 0.2)
    assert lost("van", "car", 30 / 0.8, box=(0, 30, 20, 60)) == pytest.approx(0)  # the edge cut it


@pytest.mark.parametrize(
    "box", [(0, 0, 1, 1), (-5, -5, 200, 200), (119, 89, 125, 95), (9, 9, 9, 9)]
)
def test_any_box_gives_a_whole_crop(box):
    crop = crop_around(painted((120, 90)), np.array(box, np.float32))
    assert crop.shape == (CROP_PX, CROP_PX, 3) and (crop == 120).all()


def test_the_bundled_network_tells_simulated_cars_from_ground():
    frame = SimulatedFlight().frame_at(0)
    cars = frame.truth.xyxy[frame.truth.class_ids == traffic.CLASSES.index("car")][:6]
    moved = cars + np.float32([0, 90, 0, 90])
    ground = moved[~intersections(moved, frame.truth.xyxy).any(axis=1)]
    found = boxes(*(("car", box) for box in (*cars, *ground)))
    verifier = Verifier(CLASSES, CALIBRATION)
    answers = verifier.judge(frame.pixels, found, np.arange(len(found)))
    probabilities = np.array([each.probability for each in answers])
    assert len(ground) and probabilities[: len(cars)].min() > 0.5 > np.median(
        probabilities[len(cars) :]
    )
    assert np.linalg.norm(answers[0].embedding) == pytest.approx(1, abs=0.01)
    (alone,) = verifier.judge(frame.pixels, found, np.array([1]))
    assert alone.probability == answers[1].probability


def test_a_damaged_network_is_named(tmp_path, monkeypatch):
    (cut := tmp_path / "verifier.onnx").write_bytes(network.NETWORK_FILE.read_bytes()[:1000])
    monkeypatch.setattr(network, "NETWORK_FILE", cut)
    monkeypatch.setattr(network, "_session", network._session.__wrapped__)
    with pytest.raises(UserError, match=r"verifier\.onnx is damaged"):
        judged("person", ("person", BOX))
