from types import SimpleNamespace

import pytest

from app.home.model_library import find_model
from detector.inference.openvino_runtime import gains_from_int8
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.formats import read_dataset
from detector.models.checkpoint import load_model, save_model
from detector.training import quantization

pytestmark = pytest.mark.skipif(not gains_from_int8(), reason="this processor runs in fp32")


@pytest.fixture
def unproven(tmp_path, dataset, monkeypatch):
    monkeypatch.setattr(quantization, "_LEAST_BOXES", 1)
    model = load_model(find_model("starter-fast"))
    model.network.train().eval()
    save_model(model, path := tmp_path / "m.safetensors")
    assert not load_model(path).network.int8_ranges
    images = apply_rules(read_dataset(dataset), ClassRules(), model.card.classes).images
    return SimpleNamespace(path=path, images=images)


def test_ranges_are_kept_where_they_cost_little(unproven, monkeypatch):
    monkeypatch.setattr(quantization, "MOST_AP50_LOSS", 0.05)  # six pictures score coarsely
    assert quantization.calibrate_int8(unproven.path, unproven.images, unproven.images)
    assert load_model(unproven.path).network.int8_ranges


def test_a_model_that_suffers_or_cannot_be_scored_stays_as_it_is(unproven, monkeypatch):
    before = unproven.path.read_bytes()
    assert not quantization.calibrate_int8(unproven.path, unproven.images, [])
    monkeypatch.setattr(quantization, "_LEAST_RANGE", 1e4)
    assert not quantization.calibrate_int8(unproven.path, unproven.images, unproven.images)
    assert unproven.path.read_bytes() == before
