import re

import pytest

from detector.errors import UserError
from detector.labels.conversion import convert
from detector.labels.formats import read_dataset
from tests.support.label_files import boxes_of, lay_out

PERSON, CAR = ("person", 40, 40, 60, 60), ("car", 130, 20, 170, 40)
BOXES = ("0 0.25 0.5 0.1 0.2", "1 0.75 0.3 0.2 0.2")
CORNERS = ("0 0.2 0.5 0.25 0.4 0.3 0.5 0.25 0.6", "1 0.65 0.2 0.85 0.2 0.85 0.4 0.65 0.4")
TRIANGLES = ("0 0.2 0.4 0.3 0.4 0.25 0.6", "1 0.65 0.2 0.85 0.2 0.7 0.4")


def read_rows(root, *files):
    labels = {f"labels/{number}.txt": rows for number, rows in enumerate(files)}
    pictures = [f"images/{number}.jpg" for number in range(len(files))]
    return read_dataset(lay_out(root, labels | {"classes.txt": "person\ncar"}, pictures))


@pytest.mark.parametrize("shapes", [BOXES, CORNERS, TRIANGLES])
@pytest.mark.parametrize(
    ("endings", "note"),
    [
        (("", ""), None),
        (("0.91", "0.84"), "the confidences,"),
        (("1", "12"), "the track numbers,"),
        (("0.91 1", "0.84 2"), "the confidences and track numbers"),
        (("0.91 0.000", "0.84 -1"), "the confidences and track numbers"),
        (("1 0.91", "2 0.84"), "the confidences and track numbers"),
    ],
)
def test_what_follows_a_shape_is_passed_over_with_one_note(tmp_path, shapes, endings, note):
    rows = "\n".join(f"{shape} {ending}" for shape, ending in zip(shapes, endings, strict=True))
    dataset = read_rows(tmp_path, rows)
    assert boxes_of(dataset) == {"0": [CAR, PERSON]}
    assert len(dataset.problems) == bool(note)
    for problem in dataset.problems:
        assert not problem.serious and f"line 1 and 1 more: passed over {note}" in problem.text


@pytest.mark.parametrize(
    ("others", "box"),
    [
        ([f"{BOXES[1]} 0.8 2"], PERSON),
        ([f"{BOXES[1]} 0.8"], PERSON),
        ([f"{BOXES[0]} 0.8 1", f"{BOXES[0]} 0.7 1"], PERSON),
        ([TRIANGLES[0]], ("person", 20, 20, 182, 100)),
    ],
)
def test_other_files_tell_track_one_from_a_corner_on_the_edge(tmp_path, others, box):
    assert boxes_of(read_rows(tmp_path, f"{BOXES[0]} 0.91 1", *others))["0"] == [box]


@pytest.mark.parametrize(
    ("row", "box"),
    [
        ("0 0.4 0.5 0.6 0.5 0.5 1.0", (80, 50, 120, 100)),
        ("0 0.1 0.5 0.4 0.5 0.2 1", (20, 50, 80, 100)),
        ("0 0.1 0.5 0.4 0.5 0.4 1 0.1 1", (20, 50, 80, 100)),
        ("0 0.4 0.5 0.6 0.5 0.5 0", (80, 0, 120, 50)),
        ("0 0 0 1 0 1 1 0 1", (0, 0, 200, 100)),
    ],
)
def test_a_lone_polygon_may_end_on_the_edge(tmp_path, row, box):
    dataset = read_rows(tmp_path, row)
    assert (boxes_of(dataset), dataset.problems) == ({"0": [("person", *box)]}, ())


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([f"{BOXES[0]} 0.91 1"], "track number 1, or be a polygon"),
        ([f"{BOXES[0]} 0.3", f"{BOXES[1]} 1.4"], "sixth number.*angle"),
        (["0 0.91 0.25 0.5 0.1 0.2", "1 0.84 0.75 0.3 0.2 0.2"], "sixth number.*another order"),
        ([f"{BOXES[0]} 0.25 0.45 2 0.22 0.55 1"], "kpt_shape"),
        ([f"{BOXES[0]} 0.25 0.45 1 0.22 0.55 1"], "kpt_shape"),
        ([f"{BOXES[0]} 0.25 0.45 0.22 0.55"], "kpt_shape"),
        ([f"{BOXES[0]} 0.25 0.45 0.97 0.22 0.55 0.88 0.9"], "kpt_shape"),
        (["0 50 50 10 10 0.9"], "from 0 to 1"),
        (["0 -50 -50 0.1 0.1"], "from 0 to 1"),
    ],
)
def test_a_row_that_is_not_certain_makes_no_box(tmp_path, rows, cause):
    dataset = read_rows(tmp_path, "\n".join(rows))
    assert boxes_of(dataset) == {"0": []} and len(dataset.problems) == len(rows)
    assert all(each.serious and re.search(cause, each.text) for each in dataset.problems)


def test_a_polygon_that_lost_a_number_is_no_prediction(tmp_path):
    dataset = read_rows(tmp_path, CORNERS[0], CORNERS[1].replace(" 0.2", "", 1))
    assert boxes_of(dataset) == {"0": [PERSON], "1": []}
    assert "a y for each x" in dataset.problems[0].text


NUMBERED = {"labels/train/a.txt": "2 .5 .5 .1 .1", "labels/val/b.txt": "0 .5 .5 .1 .1"}
PICTURES = ["images/train/a.jpg", "images/val/b.jpg"]
SPLITS = "train: images/train\nval: images/val\n"


@pytest.mark.parametrize(
    ("files", "classes", "note"),
    [
        ({"data.yaml": f"{SPLITS}nc: 4"}, "0123", "data.yaml: lacks `names`"),
        ({"data.yaml": f"{SPLITS}nc: 3\nnames:"}, "012", "data.yaml: lacks `names`"),
        ({"yard.yml": "nc: 3"}, "012", "yard.yml: lacks `names`"),
        ({"data.yaml": SPLITS}, "012", "go by number"),
        ({}, "012", "go by number"),
        ({"data.yaml": f"{SPLITS}nc: 3", "classes.txt": "x\ny\nz"}, "xyz", ""),
        ({"data.yaml": f"{SPLITS}nc: 2\nnames: [x, y, z]"}, "xyz", "passed over `nc: 2`"),
    ],
)
def test_classes_keep_their_numbers_through_a_conversion(tmp_path, files, classes, note):
    dataset = read_dataset(lay_out(tmp_path / "in", NUMBERED | files, PICTURES))
    assert dataset.classes == tuple(classes)
    assert [note in problem.text for problem in dataset.problems] == [True] * bool(note)
    convert(dataset, "yolo", tmp_path / "out")
    assert [(tmp_path / "out" / name).read_text()[0] for name in NUMBERED] == ["2", "0"]


def test_nc_is_a_limit_and_must_be_a_number(tmp_path):
    lay_out(tmp_path, NUMBERED | {"data.yaml": f"{SPLITS}nc: 2"}, PICTURES)
    assert "from 0 to 1, found '2" in read_dataset(tmp_path).problems[-1].text
    (tmp_path / "data.yaml").write_text(f"{SPLITS}nc: many")
    with pytest.raises(UserError, match="number of classes"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("keys", [("train", "val"), ("Train", "Validation")])
@pytest.mark.parametrize(
    ("prefix", "is_noted"),
    [("", False), ("data/", False), ("./data/", False), ("/old/set/", True), ("D:\\set\\", True)],
)
def test_lists_written_for_another_place(tmp_path, keys, prefix, is_noted):
    files = NUMBERED | {
        "data.yaml": f"path: .\n{keys[0]}: one.txt\n{keys[1]}: two.txt\nnames: [x, y, z]",
        "one.txt": f"{prefix}images/train/a.jpg\n{prefix}images/train/empty.jpg",
        "two.txt": f"{prefix}images/val/b.jpg",
    }
    dataset = read_dataset(lay_out(tmp_path, files, [*PICTURES, "images/train/empty.jpg"]))
    found = [(image.path.stem, image.split, len(image.labels)) for image in dataset.images]
    assert found == [("a", "train", 1), ("empty", "train", 0), ("b", "val", 1)]
    assert any("end of their path" in problem.text for problem in dataset.problems) == is_noted


@pytest.mark.parametrize(
    ("description", "note"),
    [
        ("train: gone\nnames: [x, y, z]", "lead to no label.*absent from gone"),
        ("train: images\nval: images/val\nnames: [x, y, z]", "1 of its val pictures are in an"),
        (f"{SPLITS}names: [x, y, x]", "2 classes are called x"),
    ],
)
def test_what_a_data_yaml_says_in_vain_is_reported(tmp_path, description, note):
    dataset = read_dataset(lay_out(tmp_path, NUMBERED | {"data.yaml": description}, PICTURES))
    (problem,) = dataset.problems
    assert len(dataset.images) == 2 and re.search(note, problem.text)
