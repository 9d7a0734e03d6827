import msgspec
import pytest

from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.labels import Label
from app.home.model_import import add_model
from app.home.model_library import find_model, installed_models, locate_model, remember_model
from app.retraining.runs import Budget
from app.retraining.sources import open_sources
from app.retraining.starting import start_retraining
from detector.models.card import read_card
from detector.models.checkpoint import Model, save_model
from tests.support.flights import numbered_pictures, write_timed_video
from tests.support.models import tiny_model


@pytest.fixture
def install(tmp_path):
    def add(name, parent="starter", seed=0, **changes):
        model = tiny_model(("car", "frklift"), seed)
        card = msgspec.structs.replace(model.card, parent=parent, **changes)
        save_model(Model(model.network, card), path := tmp_path / f"{name}.safetensors")
        return add_model(path)

    return add


@pytest.fixture
def examined(skytally, install, tmp_path):
    install("yard")
    video = write_timed_video(tmp_path / "a.mp4", numbered_pictures(3), [0, 0.1, 0.2])
    assert skytally("analyze", video, "--out", tmp_path / "f", "--model", "yard").status == 0
    return tmp_path / "f"


def test_a_renamed_model_stays_in_use_and_is_found_by_its_flights_and_children(
    skytally, install, examined
):
    remember_model(old := find_model("yard"))
    child = install("child", parent="yard", seed=1)
    for was, name in (("yard", "Depot"), ("Depot", "north depot")):
        assert skytally("models", "rename", was, name).status == 0
    assert find_model().stem == "north depot" and not old.exists()
    assert locate_model("yard", str(old)) == find_model()
    assert skytally("analyze", "--out", examined, "--again").status == 0
    remember_model(child)
    assert skytally("models", "rollback").status == 0 and find_model().stem == "north depot"
    assert install("yard", seed=2).stem == "yard-2"
    assert skytally("models", "rename", "north depot", "yard").status == 0


def test_a_removed_models_flights_open_and_its_child_rolls_back_past_it(
    skytally, install, examined
):
    remember_model(install("child", parent="yard", seed=1))
    assert skytally("models", "remove", "yard").status == 0 and "yard" not in installed_models()
    assert skytally("analyze", "--out", examined).status == 0
    assert "not an installed model" in skytally("analyze", "--out", examined, "--again").err
    assert skytally("models", "remove", "child").status == 0 and find_model().stem == "starter"


def test_a_renamed_class_takes_its_labels_with_it(skytally, examined):
    with Review(examined) as review:
        Corrections(review).draw(0, Label((10, 10, 40, 40), "frklift"))
    assert skytally("models", "rename", "yard", "forklift", "--class", "Frklift").status == 0
    card = read_card(find_model("yard"))
    assert open_sources([examined], [], card, None, print).classes == ("car", "forklift")
    assert skytally("analyze", "--out", examined, "--model", "yard").status == 0
    with Review(examined) as review:
        assert review.totals()["forklift"] and "frklift" not in review.sightings.classes


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("rename", "starter", "mine"), "not a model that you added"),
        (("remove", "starter-fast"), "not a model that you added"),
        (("rename", "yard", "Starter"), "Another model is or was called"),
        (("rename", "yard", "../yard"), "cannot hold"),
        (("rename", "yard", "x" * 61), "1 to 60"),
        (("rename", "yard"), "Give the new name"),
        (("rename", "yard", "Car", "--class", "frklift"), "called Car already"),
        (("rename", "yard", "boat", "--class", "ship"), "has no class ship"),
        (("rename", "yard", "thing", "--class", "car"), "checks each car"),
        (("remove", "busy"), "Run 1 is teaching busy"),
    ],
)
def test_refusals_name_the_cause_and_change_nothing(
    skytally, install, starter, tmp_path, arguments, cause
):
    install("yard", calibration=starter.card.calibration)
    start_retraining([tmp_path], install("busy", seed=1), Budget())
    before = {name: read_card(path) for name, path in installed_models().items()}
    assert cause in skytally("models", *arguments).err
    assert {name: read_card(path) for name, path in installed_models().items()} == before
