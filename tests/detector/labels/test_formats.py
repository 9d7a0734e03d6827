import numpy as np
import pytest
from PIL import Image

from detector.boxes import EVERY_CLASS
from detector.errors import UserError
from detector.labels.formats import read_dataset

VOC = """<annotation><size><width>200</width><height>100</height></size>
<object><name>car</name><bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>30</ymax>
</bndbox></object>
</annotation>
"""
FORMS = {
    "visdrone": {"annotations/a.txt": "20,10,40,20,1,4,0,0,\n"},
    "voc": {"Annotations/a.xml": VOC},
    "yolo": {"labels/a.txt": "1 0.2 0.2 0.2 0.2\n", "classes.txt": "bus\ncar\n"},
}


def lay_out(root, files, pictures=("images/a.jpg",)):
    for name in [*files, *pictures]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (root / name).write_bytes(text.encode())
    for name in pictures:
        Image.new("RGB", (200, 100)).save(root / name)
    return root


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"), str.rstrip]
)
def test_every_form_gives_the_same_box_however_it_was_saved(tmp_path, form, save):
    files = {name: save(text) for name, text in FORMS[form].items()}
    dataset = read_dataset(lay_out(tmp_path / "Flüge 药品 1", files, ["images/a.JPG"]))
    (image,) = dataset.images
    assert (dataset.format, dataset.problems) == (form, ())
    assert dataset.classes[image.labels.class_ids[0]] == "car"
    assert np.allclose(image.labels.xyxy, [[20, 10, 60, 30]])


def test_visdrone_regions_and_empty_boxes(tmp_path):
    rows = "0,0,9,9,0,0,0,0\n5,5,9,9,1,11,0,0\n5,5,0,9,1,4,0,0\n5,5,9,9,1,1,0,0\n"
    dataset = read_dataset(lay_out(tmp_path, {"annotations/a.txt": rows}))
    assert dataset.images[0].ignored.class_ids.tolist() == [EVERY_CLASS] * 2
    assert dataset.images[0].labels.class_ids.tolist() == [0]
    assert "1 box(es) that are empty" in dataset.problems[0]


def test_voc_dont_care_is_an_ignored_region(tmp_path):
    (image,) = read_dataset(lay_out(tmp_path, {"a.xml": VOC.replace("car", "DontCare")})).images
    assert (len(image.labels), len(image.ignored)) == (0, 1)


def test_an_unlabelled_picture_is_reported_and_an_empty_one_is_kept(tmp_path):
    files = FORMS["yolo"] | {"labels/empty.txt": "", "labels/absent.txt": ""}
    pictures = ["images/a.jpg", "images/empty.jpg", "images/unseen.jpg"]
    dataset = read_dataset(lay_out(tmp_path, files, pictures))
    assert [image.path.stem for image in dataset.images] == ["a", "empty"]
    assert "absent.txt" in dataset.problems[0] and "unseen.jpg" in dataset.problems[1]


def test_equal_names_in_two_splits_keep_their_own_labels(tmp_path):
    files = {
        "data.yaml": "names:\n  0: no\n  1: car\n",
        "labels/train/a.txt": "0 .5 .5 .1 .1",
        "labels/val/a.txt": "1 .5 .5 .1 .1",
    }
    dataset = read_dataset(lay_out(tmp_path, files, ["images/train/a.jpg", "images/val/a.jpg"]))
    assert dataset.classes == ("no", "car")
    found = {image.path.parent.name: image.labels.class_ids[0] for image in dataset.images}
    assert found == {"train": 0, "val": 1}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.txt": "1,1,5,5,1,4,0,0\n1,1,x,5,1,4,0,0"}, r"a.txt, line 2"),
        ({"a.txt": "1,1,5,5,1,12,0,0"}, "class from 0 to 11"),
        ({"a.txt": "2 .5 .5 .1 .1", "classes.txt": "a\nb"}, "from 0 to 1,"),
        ({"a.txt": "0 50 50 10 10", "classes.txt": "a"}, "between 0 and 1"),
        ({"a.txt": "0 nan .5 .1 .1", "classes.txt": "a"}, "line 1"),
        ({"a.txt": "0 .5 .5 .1 .1"}, "no class names"),
        ({"a.xml": VOC[:50]}, "not readable XML"),
        ({"a.xml": VOC.replace("200", "400")}, "describes a 400x100"),
        ({}, "no picture with a label file"),
    ],
)
def test_bad_labels_are_refused_with_their_place(tmp_path, files, cause):
    with pytest.raises(UserError, match=cause):
        read_dataset(lay_out(tmp_path, files))


@pytest.mark.parametrize(
    ("folder", "form", "pictures", "name", "boxes"),
    [
        ("visdrone/train", "visdrone", 346, "car", 8927),
        ("kit", "yolo", 65, "car", 2546),
    ],
)
def test_real_datasets(real_data, folder, form, pictures, name, boxes):
    dataset = read_dataset(real_data / folder)
    assert (dataset.format, len(dataset.images)) == (form, pictures)
    assert dataset.box_counts()[name] == boxes
