import pytest

from app.home.model_import import add_model
from app.home.model_library import find_model, installed_models, remember_model
from app.home.settings import read_settings
from detector.errors import UserError
from detector.models.card import read_card
from detector.models.checkpoint import save_model
from tests.support.models import tiny_model


def test_the_starter_is_bundled_with_its_card():
    path = find_model()
    card = read_card(path)
    assert path.stat().st_size <= 12_000_000
    assert card.classes == ("person", "car", "truck", "bus", "bike")
    assert "non-commercial" in card.licence and card.limits and card.scores
    assert all(word in " ".join(card.training_data) for word in ("VisDrone", "KIT", "simulated"))


def test_an_added_model_outlives_its_source_and_is_remembered(tiny_file):
    remember_model(add_model(tiny_file))
    tiny_file.unlink()
    assert read_card(find_model()).classes == ("forklift", "pallet")


def test_adding_never_replaces_and_never_doubles(tiny_file):
    first = add_model(tiny_file)
    assert add_model(tiny_file) == first
    save_model(tiny_model(), tiny_file)
    assert add_model(tiny_file).stem == "yard-2"
    assert add_model(tiny_file.rename(tiny_file.with_stem("Starter"))).stem == "Starter-2"
    assert read_card(first).classes == ("forklift", "pallet")


def test_a_damaged_model_is_not_added(tiny_file):
    tiny_file.write_bytes(tiny_file.read_bytes()[:-4] + b"oops")
    with pytest.raises(UserError, match="damaged"):
        add_model(tiny_file)
    assert list(installed_models()) == [
        "starter",
        "starter-fast",
        "starter-open",
        "starter-thermal",
    ]


@pytest.mark.parametrize(("text", "cause"), [('{"format": 99}', "newer"), ("{", "cannot be read")])
def test_settings_that_cannot_be_understood_are_left_untouched(home, text, cause):
    home.mkdir()
    (home / "settings.json").write_text(text)
    for action in (read_settings, lambda: remember_model(find_model("starter"))):
        with pytest.raises(UserError, match=cause):
            action()
    assert (home / "settings.json").read_text() == text


def test_a_sound_copy_is_added_beside_a_damaged_one(tiny_file):
    installed = add_model(tiny_file)
    installed.write_bytes(installed.read_bytes()[:-4] + b"oops")
    assert add_model(tiny_file).stem == "yard-2"
