import cv2
import msgspec
import numpy as np
import pytest

from app.home.model_library import find_model, forget_model, remember_model
from app.retraining.evaluation import record_ruling
from app.retraining.promotion import answer, conclude, earlier_sources, model_before
from app.retraining.runs import Budget, Change, Point, Run, readable_runs
from app.retraining.starting import start_longer, start_retraining
from app.retraining.training_set import TrainingSet
from app.retraining.wording import advice
from detector.boxes import Labels
from detector.errors import UserError
from detector.labels.dataset import LabelledImage
from detector.models.card import read_card
from detector.models.checkpoint import Model, save_model
from detector.training.scoring.gate import Decision, Difference
from detector.training.scoring.scores import Figures, Scores
from detector.verification.calibration import TaughtClass, Weights
from detector.verification.exemplars import Exemplars
from tests.support.models import tiny_model


def undecided(source, questions, classes=("car",)):
    run, model = start_retraining([source], find_model(), Budget()), tiny_model(classes)
    card = msgspec.structs.replace(model.card, parent=find_model().stem)
    save_model(Model(model.network, card), run.candidate)
    changes = [Change(b"", name, is_new, None, asked=True) for name, is_new, _ in questions]
    run.change(state="undecided", changes=tuple(changes))
    for index, (_, _, reply) in enumerate(questions):
        answer(run, index, reply)
    return run


FOUND, DROPPED, FALSE = ("boat", True, True), ("car", False, False), ("boat", True, False)
LOST, UNCLEAR = ("person", False, True), ("boat", True, None)


@pytest.mark.parametrize(
    ("questions", "state"),
    [
        ([FOUND, FOUND, DROPPED, FALSE], "promoted"),
        ([FOUND, FOUND, FALSE, FALSE], "refused"),
        ([FOUND] * 3 + [UNCLEAR] * 9, "refused"),
        ([FOUND] * 9 + [LOST] * 3, "refused"),
    ],
)
def test_the_operators_answers_decide(tmp_path, questions, state):
    before = find_model().stem
    assert conclude(undecided(tmp_path, questions)).state == state
    assert find_model().stem == ("retrained-1" if state == "promoted" else before)


@pytest.mark.parametrize(
    ("about_it", "state"),
    [
        ([FOUND, FOUND], "promoted"),
        ([FOUND, UNCLEAR], "refused"),
        ([FALSE, FALSE], "refused"),
        ([FOUND, FOUND, FALSE], "refused"),
    ],
)
def test_answers_about_other_classes_do_not_pass_an_added_one(tmp_path, about_it, state):
    record = conclude(undecided(tmp_path, [*about_it, *[DROPPED] * 6], ("car", "boat")))
    assert record.state == state
    assert f"About boat it was right in {about_it.count(FOUND)} of" in record.reason


def ruled(source, class_names, outcome="ask", after=None, classes=("car", "boat")):
    """Returns the record of a run that adds boats, whose models disagree on those boxes."""
    run, picture = undecided(source, [], classes), source / "frame.png"
    cv2.imwrite(str(picture), np.zeros((32, 32, 3), np.uint8))
    held_out = [LabelledImage(picture, (32, 32), Labels.of([]), "")]
    box = np.array([8, 8, 24, 24], np.float32)
    differences = [Difference(0, box, name, True, None) for name in class_names]
    open_classes = frozenset({"boat", *class_names} if outcome == "ask" else ())
    ruling = Decision(outcome, "", None, after, differences, open_classes, "no evidence")
    return record_ruling(run, TrainingSet(classes, held_out=held_out), ruling)


def test_an_added_class_gets_half_of_the_questions(tmp_path):
    asked = ruled(tmp_path, ["bike", "boat", "bus", "car", "person"] * 8).changes
    assert (len(asked), sum(each.class_name == "boat" for each in asked)) == (12, 6)


def test_nothing_is_asked_if_the_added_class_cannot_be_tested(tmp_path):
    record = ruled(tmp_path, ["boat", *["car"] * 5])
    assert record.state == "refused" and "too few boat boxes" in record.reason
    assert "another flight" in advice(record, "")


@pytest.mark.parametrize(
    ("boats", "recall", "state"), [(9, 1, "refused"), (10, 0, "refused"), (10, 1, "promoted")]
)
def test_good_scores_pass_an_added_class_only_if_they_measure_it(tmp_path, boats, recall, state):
    cars, boat = Figures(40, *[1] * 8), Figures(boats, *[recall] * 8)
    after = Scores(cars, {"car": cars, "boat": boat}, {}, {}, 0.4, 3)
    assert ruled(tmp_path, ["car"] * 5, "better", after).state == state


@pytest.mark.parametrize(("reply", "state"), [(True, "promoted"), (False, "refused")])
def test_a_model_that_is_better_at_cars_is_still_asked_about_its_few_boats(tmp_path, reply, state):
    record = ruled(tmp_path, ["boat", "boat", *["car"] * 5], "better")
    assert record.state == "undecided"
    assert [each.class_name for each in record.changes] == ["boat", "boat"]
    (run,) = readable_runs()
    for index in range(2):
        answer(run, index, reply)
    assert conclude(run).state == state


@pytest.mark.parametrize(("docks", "state"), [(1, "promoted"), (2, "undecided")])
def test_a_measured_added_class_does_not_vouch_for_another_that_is_shown(tmp_path, docks, state):
    measured = Figures(40, *[1] * 8)
    after = Scores(measured, {"car": measured, "boat": measured}, {}, {}, 0.4, 3)
    shown = [*["boat"] * 5, *["dock"] * docks]
    record = ruled(tmp_path, shown, "better", after, ("car", "boat", "dock"))
    assert record.state == state
    assert {each.class_name for each in record.changes if each.asked} <= {"dock"}


def test_a_model_chosen_meanwhile_stays_in_use(tmp_path):
    remember_model(find_model("starter"))
    run = undecided(tmp_path, [FOUND] * 4)
    remember_model(find_model("starter-fast"))
    assert "waits in Models" in conclude(run).reason and find_model().stem == "starter-fast"


def test_a_model_replays_its_own_lineage_only(tmp_path):
    first, refused, second = (tmp_path / name for name in "abc")
    for source, question in ((first, FOUND), (refused, FALSE), (second, FOUND)):
        source.mkdir()
        conclude(undecided(source, [question] * 4))
    assert earlier_sources(find_model("retrained-3")) == [second, first]
    assert earlier_sources(find_model("starter")) == []


def test_curves_and_the_list_of_runs_survive_a_crash():
    damaged, run = Run.create(sources=()), Run.create(sources=())
    (damaged.folder / "run.json").write_text("{")
    for minutes in (0.1, 0.2, 0.3):
        run.add_point(Point(minutes, loss=1))
    with (run.folder / "curves.jsonl").open("a") as file:
        file.write('\n{"minut')
    run.add_point(Point(0.25, loss=2))
    assert [point.minutes for point in run.points()] == [0.1, 0.2, 0.25]
    assert list(readable_runs()) == [run]


def test_answers_about_a_taught_class_become_examples_and_set_its_threshold(tmp_path, starter):
    run, model = start_retraining([tmp_path], find_model(), Budget()), tiny_model(("boat",))
    taught = TaughtClass(Exemplars("", (bytes(384),), (bytes(384),)), Weights(1, 1, 0))
    calibration = msgspec.structs.replace(starter.card.calibration, taught={"boat": taught})
    card = msgspec.structs.replace(model.card, calibration=calibration, threshold=0.5)
    save_model(Model(model.network, card), run.candidate)
    replies = {0.95: True, 0.9: True, 0.85: True, 0.8: False, 0.7: False, 0.6: False}
    changes = [
        Change(b"", "boat", True, reply, True, True, score, bytes([1] * 384))
        for score, reply in replies.items()
    ]
    run.change(state="undecided", changes=tuple(changes))
    assert "no longer show 2 fainter" in conclude(run).reason
    installed = read_card(find_model("retrained-1")).calibration
    assert installed.probability("boat", 0.75, 0) == pytest.approx(0.5, abs=0.01)
    exemplars = installed.taught["boat"].exemplars
    assert (len(exemplars.real), len(exemplars.false)) == (4, 4)


def test_a_starved_run_blames_the_time_and_a_harmful_one_the_labels(tmp_path):
    run = undecided(tmp_path, [FALSE] * 4)
    conclude(run)
    assert advice(run.change(cause="no better", learnt_share=0.2), "Go on.").endswith("Go on.")
    assert "Check that your boxes" in advice(run.change(cause="worse"), "Go on.")
    assert "Correct some frames" in advice(run.change(cause="no better", learnt_share=1), "Go on.")


def test_training_longer_goes_on_from_the_last_model_and_is_judged_against_the_one_in_use(tmp_path):
    with pytest.raises(UserError, match="none to train longer"):
        start_longer(None, Budget())
    conclude(refused := undecided(tmp_path, [FALSE] * 4))
    longer = start_longer(None, Budget())
    assert (longer.read().head_start, longer.read().parent) == (1, refused.read().parent)
    with pytest.raises(UserError, match="Run 2 goes on from this one"):
        refused.remove()
    conclude(undecided(tmp_path, [FOUND] * 4))
    record = start_longer(3, Budget()).read()
    assert (record.head_start, record.parent) == (0, str(find_model("retrained-3")))


def test_a_removed_run_leaves_its_model_and_what_that_replays(tmp_path):
    conclude(run := undecided(tmp_path, [FOUND] * 4))
    run.remove()
    assert run.read().removed and not run.candidate.exists()
    assert earlier_sources(find_model("retrained-1")) == [tmp_path]


@pytest.mark.parametrize(("chosen", "before"), [(False, None), (True, "starter")])
def test_rolling_back_returns_to_the_defaults_if_no_model_was_chosen(tmp_path, chosen, before):
    remember_model(find_model("starter")) if chosen else forget_model()
    conclude(undecided(tmp_path, [FOUND] * 4))
    assert model_before(find_model("retrained-1")) == (before and find_model(before))
