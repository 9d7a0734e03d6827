"""Each stated limit is refused by name. The large files are sparse, and so cost nothing."""

import av
import pytest

from app.flight.ingest import mot
from app.video.pictures import MAX_SIDE_PX, FrameConverter
from detector.errors import UserError
from detector.inference.loading import open_model
from detector.labels import builder, text
from detector.labels.formats import read_dataset
from detector.models import card
from detector.models.hugging_face_files import check_folder
from tests.support.label_files import FORMS, lay_out


def grown(path, limit_bytes):
    with path.open("ab") as file:
        file.truncate(limit_bytes + 1)
    return path


def test_a_frame_that_is_too_wide():
    assert FrameConverter()(av.VideoFrame(MAX_SIDE_PX, 2)).shape == (2, MAX_SIDE_PX, 3)
    with pytest.raises(UserError, match="8192 pixels a side"):
        FrameConverter()(av.VideoFrame(MAX_SIDE_PX + 2, 2))


@pytest.mark.parametrize("name", ["big.safetensors", "big.onnx", "big.weights"])
def test_a_model_file_that_is_too_large(name, tmp_path):
    with pytest.raises(UserError, match="over 2 GB"):
        open_model(grown(tmp_path / name, card.MAX_FILE_BYTES))


def test_a_model_folder_that_is_too_large(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    grown(tmp_path / "model.safetensors", card.MAX_FILE_BYTES)
    with pytest.raises(UserError, match="over 2 GB"):
        check_folder(tmp_path)


@pytest.mark.parametrize(
    ("name", "limit_bytes"),
    [("yolo", text.MAX_TEXT_BYTES), *[(n, text.MAX_DOCUMENT_BYTES) for n in ("voc", "coco")]],
)
def test_a_label_file_that_is_too_large(name, limit_bytes, tmp_path):
    grown(lay_out(tmp_path, FORMS[name]) / next(iter(FORMS[name])), limit_bytes)
    problem = read_dataset(tmp_path).problems[0]
    assert problem.serious and f"over {limit_bytes // 10**6} MB" in problem.text


@pytest.mark.parametrize("name", FORMS)
def test_a_picture_with_too_many_boxes(name, tmp_path, monkeypatch):
    monkeypatch.setattr(builder, "MAX_BOXES_A_PICTURE", 0)
    dataset = read_dataset(lay_out(tmp_path, FORMS[name]))
    assert not dataset.images and "over 0 boxes in one picture" in dataset.problems[0].text


def test_too_many_rows_of_boxes(tmp_path):
    path = tmp_path / "boxes.txt"
    path.write_text("1,-1,0,0,9,9,1\n" * (mot.MAX_BOXES_A_FRAME + 1) + "never reached\n")
    with pytest.raises(UserError, match="over 5000 boxes in one frame"):
        mot.MotBoxes(path)
    with pytest.raises(UserError, match="over 200 MB"):
        mot.MotBoxes(grown(path, mot.MAX_FILE_BYTES))
