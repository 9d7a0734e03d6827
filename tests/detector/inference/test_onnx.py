import os
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto

from app.simulation.flight import SimulatedFlight
from detector.boxes import ious
from detector.errors import UserError
from detector.images import read_picture
from detector.inference.loading import open_model
from detector.inference.onnx_export import export_onnx
from detector.inference.onnx_layouts import UnknownLayout, decode
from detector.inference.predictor import Predictor
from tests.support.foreign_models import one_box, write_onnx
from tests.support.tools import ROOT


@pytest.mark.parametrize("layout", ["v5", "v8", "end-to-end", "RT-DETR", "older RT-DETR"])
@pytest.mark.parametrize("names", [["boat"], ["boat", "Bär"], ["boat", "Bär", "buoy"]])
def test_each_layout_goes_through_the_tiles(tmp_path, layout, names):
    path = write_onnx(
        tmp_path / "Flüge 药品.ONNX",
        one_box(layout, len(names)),
        names=repr(dict(enumerate(names))),
    )
    model, picture = open_model(path), np.zeros((50, 200, 3), np.uint8)
    picture[0, 64, 0] = 255  # the corner of the second tile
    (found,) = Predictor(model).predict([picture])
    assert found.xyxy.round(3).tolist() == [[74, 20, 94, 28]]
    assert found.scores == pytest.approx([0.6])
    assert model.card.classes[found.class_ids[0]] == names[-1]
    assert model.card.architecture is None and f"with {layout} outputs" in model.card.network


WHITE = np.full((64, 64, 3), 255, np.uint8)


def table(row_count, *rows):
    """These rows, and then padding."""
    return np.pad(np.array(rows, np.float32), ((0, row_count - len(rows)), (0, 0)))


def cells_with(size, corners=False):
    """A v8 output for 96x64 with a box at each cell, as a real network gives."""
    centres = np.array(
        [(x, y) for s in (8, 16, 32) for y in range(s // 2, 64, s) for x in range(s // 2, 96, s)]
    )
    boxes = [centres - size / 2, centres + size / 2] if corners else [centres, centres * 0 + size]
    return np.hstack([*boxes, np.full((126, 2), 0.01)]).T


@pytest.mark.parametrize(
    "form", [{"kind": TensorProto.FLOAT16}, {"planes": (4, 3)}, {"planes": (2, 1)}]
)
@pytest.mark.parametrize("layout", ["v8", "end-to-end", "older RT-DETR"])
def test_half_precision_fixed_batches_and_one_channel(tmp_path, layout, form):
    model = open_model(write_onnx(tmp_path / "a.onnx", one_box(layout), **form))
    assert Predictor(model).predict([WHITE])[0].xyxy.round(1).tolist() == [[10, 20, 30, 28]]


def test_a_model_with_one_channel_is_given_the_brightness(tmp_path):
    model = open_model(write_onnx(tmp_path / "a.onnx", one_box("v8"), planes=(1, 1)))
    green = WHITE * np.array([0, 1, 0], np.uint8)
    assert Predictor(model).predict([green])[0].scores == pytest.approx([0.6 * 0.587], abs=0.002)
    assert model.card.limits == ("It sees every picture in grey.",)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("rtdetr-onnx/class-scores.onnx", [[64, 128, 96, 192], [208, 64, 272, 96]]),
        ("rtdetr-onnx/score-and-class.onnx", [[64, 128, 96, 192], [208, 64, 272, 96]]),
        ("gray-onnx/gray.onnx", [[32, 44, 48, 76]]),
    ],
)
def test_files_with_ultralytics_metadata(file, expected):
    path = ROOT / "tests" / "cases" / file
    (found,) = Predictor(open_model(path)).predict([read_picture(path.with_name("picture.jpg"))])
    assert found.xyxy.round(2).tolist() == expected
    assert found.class_ids.tolist() == [0, 1][: len(expected)]
    assert found.scores == pytest.approx([0.9, 0.8][: len(expected)])


@pytest.mark.parametrize(
    ("output", "metadata", "layout"),
    [
        (cells_with(10), {}, "v8"),
        (cells_with(200), {}, "v8"),
        (table(90, [20, 24, 20, 8, 0.8, 1]), {"names": "['a']"}, "v5"),  # a tiny one: two strides
        (np.zeros((300, 6)), {"names": "['a']"}, "end-to-end"),  # its own NMS left nothing
        (table(126, [10, 20, 30, 28, 0.6, 1]), {"end2end": "True"}, "end-to-end"),
        (table(300, [0.1, 0.1, 0.2, 0.2, 0.9, 0]), {"head": "RTDETRDecoder"}, "RT-DETR"),
        (table(300, [0.5, 0.5, 0.1, 0.1, 0, 0.8]), {}, "older RT-DETR"),
        (one_box("v8"), {"description": "Ultralytics YOLO11n model trained on rtdetr.yaml"}, "v8"),
    ],
)
def test_layouts_of_one_shape_are_told_apart(tmp_path, output, metadata, layout):
    model = open_model(write_onnx(tmp_path / "a.onnx", output, **metadata))
    assert f"with {layout} outputs" in model.card.network


UNCERTAIN = {
    "transposed v8": (one_box("v8").T, "transposed v8"),
    "transposed v8 with one score": (table(126, [10, 20, 30, 28, 0.9, 0]), "transposed v8"),
    "transposed v5": (one_box("v5").T, "none of the v5"),
    "YOLOX": (table(126, [0.3, 0.4, 1.1, 0.7, 0.9, 0.1, 0.8]), "YOLOX"),
    "oriented boxes": (table(126, [20, 24, 20, 8, 0.1, 0.9, 0.5]).T, "none of the v5"),
    "end-to-end oriented boxes": (table(100, [20, 24, 20, 8, 0.9, 1, 0.5]), "none of the v5"),
    "masks or keypoints": (np.ones((4 + 2 + 32, 126)), "none of the v5"),
    "a classifier": (np.array([0.1, 0.9]), "not a table of boxes"),
    "raw feature maps": (np.ones((3, 8, 12, 7)), "not a table of boxes"),
    "normalised v8": (cells_with(10) / 96, "from 0 to 1 where"),
    "normalised v5": (table(378, [0.2, 0.2, 0.1, 0.1, 0.9, 0.1, 0.9]), "from 0 to 1 where"),
    "normalised corners": (table(300, [0.1, 0.1, 0.2, 0.2, 0.9, 1]), "from 0 to 1 where"),
    "v8 with corners": (cells_with(10, corners=True), "gives corners"),
    "end-to-end with sizes": (table(300, [40, 40, 8, 8, 0.9, 1]), "not by their corners"),
    "class before score": (table(300, [10, 20, 30, 28, 1, 0.9]), "none of the v5"),
    "an unnamed class": (table(300, [10, 20, 30, 28, 0.9, 2]), "none of the v5"),
    "v8 logits": (table(126, [20, 24, 20, 8, -6, 0.4]).T, "logits"),
    "RT-DETR logits": (table(300, [0.5, 0.5, 0.1, 0.1, -3.2, 2.1]), "logits"),
    "percentages": (table(300, [10, 20, 30, 28, 90, 1]), "percentages"),
}


@pytest.mark.parametrize("kind", UNCERTAIN)
def test_a_layout_that_is_not_certain_is_refused(tmp_path, kind):
    output, cause = UNCERTAIN[kind]
    with pytest.raises(UserError, match=cause):
        open_model(write_onnx(tmp_path / "a.onnx", output))


@pytest.mark.parametrize(
    ("row", "cause"),
    [([0.1, 0.1, 0.2, 0.2, 0.9, 1], "from 0 to 1"), ([10, 20, 30, 28, 0.9, 7], "class numbers")],
)
def test_what_the_trial_run_did_not_show_is_refused_when_it_shows(row, cause):
    with pytest.raises(UnknownLayout, match=cause):
        decode(table(300, row), "end-to-end", 2, (96, 64))


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"task": "segment"}, "is a segment model"),
        ({"names": "open('ran', 'w')"}, "does not name its classes"),
        ({"names": "['a', 'b', 'c']"}, "none of the v5"),
        ({"head": "RTDETRDecoder"}, "RT-DETR"),
        ({"planes": (1, 4)}, "4 channels"),
        ({"planes": (1, 64), "size": (3, 96)}, "channels first"),
        ({"kind": TensorProto.INT32}, "int32"),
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
