import json
import pickle

import pytest
import safetensors.torch
import torch
from safetensors import safe_open

from detector.errors import UserError
from detector.models.card import read_card
from detector.models.checkpoint import load_model, save_model
from tests.support.models import tiny_model


def rewrite(path, change):
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    weights = safetensors.torch.load(path.read_bytes())
    path.write_bytes(safetensors.torch.save(weights, metadata | change(metadata)))


@pytest.mark.parametrize("head", ["points", "anchors"])
def test_a_file_alone_restores_the_model(tmp_path, head):
    model, path = (
        tiny_model(("Stapler 药", "b"), head=head),
        tmp_path / "Flüge 药品 1" / "m.safetensors",
    )
    save_model(model, path)
    loaded, x = load_model(path), torch.rand(1, 3, 64, 64)
    assert loaded.card == model.card == read_card(path)
    assert torch.allclose(loaded.network(x)[0], model.network(x)[0], atol=1e-3)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: b"", "cut short"),
        (lambda data: data[:-999] + bytes([data[-999] ^ 1]) + data[-998:], "checksum"),
        (lambda data: safetensors.torch.save({"a": torch.ones(1)}), "not a Skytally model"),
    ],
)
def test_damage_is_named(tiny_file, damage, cause):
    tiny_file.write_bytes(damage(tiny_file.read_bytes()))
    with pytest.raises(UserError, match=cause):
        load_model(tiny_file)


def test_a_newer_format_is_refused(tiny_file):
    rewrite(tiny_file, lambda _: {"skytally_format": "2"})
    with pytest.raises(UserError, match="Update Skytally"):
        load_model(tiny_file)


@pytest.mark.parametrize(
    "change", [{"neck_channels": 10**6}, {"backbone": "x"}, {"window_px": 0}, {"anchors": []}]
)
def test_a_card_that_does_not_fit_is_refused(tiny_file, change):
    def edit(metadata):
        card = json.loads(metadata["card"])
        card["architecture"] |= change
        return {"card": json.dumps(card)}

    rewrite(tiny_file, edit)
    with pytest.raises(UserError, match="damaged"):
        load_model(tiny_file)


@pytest.mark.parametrize("name", ["model.pt", "model.safetensors"])
def test_a_pickle_never_runs(tmp_path, name):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / name).write_bytes(pickle.dumps(Touches()))
    with pytest.raises(UserError):
        load_model(tmp_path / name)
    assert not (tmp_path / "ran").exists()
