import os
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto

from app.simulation.flight import SimulatedFlight
from detector.boxes import ious
from detector.errors import UserError
from detector.inference.loading import open_model
from detector.inference.onnx_export import export_onnx
from detector.inference.predictor import Predictor
from tests.support.foreign_models import one_box, write_onnx
from tests.support.tools import ROOT


@pytest.mark.parametrize("layout", ["v5", "v8", "end-to-end"])
@pytest.mark.parametrize("names", [["boat"], ["boat", "Bär"]])
def test_each_layout_goes_through_the_tiles(tmp_path, layout, names):
    path = write_onnx(
        tmp_path / "Flüge 药品.ONNX",
        one_box(layout, len(names)),
        names=repr(dict(enumerate(names))),
    )
    model, picture = open_model(path), np.zeros((50, 200, 3), np.uint8)
    picture[0, 64, 0] = 255  # the corner of the second tile
    (found,) = Predictor(model).predict([picture])
    assert found.xyxy.tolist() == [[74, 20, 94, 28]] and found.scores == pytest.approx([0.6])
    assert model.card.classes[found.class_ids[0]] == names[-1]
    assert model.card.architecture is None and layout in model.card.network


def test_half_precision(tmp_path):
    model = open_model(write_onnx(tmp_path / "a.onnx", one_box("v8"), kind=TensorProto.FLOAT16))
    assert len(Predictor(model).predict([np.full((64, 64, 3), 255, np.uint8)])[0]) == 1


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"task": "segment"}, "is a segment model"),
        ({"names": "open('ran', 'w')"}, "does not name its classes"),
        ({"names": "['a', 'b', 'c']"}, "none of the v5"),
    ],
)
def test_other_onnx_is_refused(tmp_path, monkeypatch, metadata, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=cause):
        open_model(write_onnx(tmp_path / "a.onnx", one_box("v8"), **metadata))
    assert not (tmp_path / "ran").exists()


def test_a_damaged_file(tmp_path):
    (tmp_path / "a.onnx").write_bytes(b"junk")
    with pytest.raises(UserError, match="damaged"):
        open_model(tmp_path / "a.onnx")


def test_an_export_gives_torchs_boxes_at_any_size(starter, tmp_path):
    export_onnx(starter, tmp_path / "a.onnx")
    exported = open_model(tmp_path / "a.onnx")
    assert (exported.card.classes, exported.card.licence) == (
        starter.card.classes,
        starter.card.licence,
    )
    assert str(ROOT).encode() not in (tmp_path / "a.onnx").read_bytes()
    frame = SimulatedFlight().frame_at(0).pixels
    for picture in (frame, frame[200:370, 300:490], np.tile(frame[100:400], (1, 2, 1))):
        ours, theirs = (
            Predictor(each, "cpu").predict([picture])[0] for each in (starter, exported)
        )
        twin = ious(ours.xyxy, theirs.xyxy).argmax(axis=1)
        assert len(ours) == len(theirs) > 0 and (ours.class_ids == theirs.class_ids[twin]).all()
        assert np.abs(ours.xyxy - theirs.xyxy[twin]).max() < 0.01
        assert np.abs(ours.scores - theirs.scores[twin]).max() < 1e-4


def test_usage_reporting_is_off_before_the_runtime_is_imported():
    watch = (
        "import os, sys\n"
        "sys.addaudithook(lambda event, given: event == 'import' and given[0] == 'onnxruntime'"
        " and (print(os.environ['ORT_DISABLE_TELEMETRY'], flush=True), os._exit(0)))\n"
        "import detector.inference.onnx_runtime"
    )
    env = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", watch], cwd=ROOT, env=env).strip() == b"1"
