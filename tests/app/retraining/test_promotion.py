import msgspec
import pytest

from app.home.model_library import find_model, remember_model
from app.retraining.promotion import answer, conclude, earlier_sources
from app.retraining.runs import Budget, Change, Point, Run, readable_runs
from app.retraining.starting import start_retraining
from detector.models.checkpoint import Model, save_model
from tests.support.models import tiny_model


def undecided(source, questions):
    run, model = start_retraining([source], find_model(), Budget()), tiny_model()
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
