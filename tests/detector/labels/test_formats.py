import json
import re

import numpy as np
import pytest

from detector.boxes import EVERY_CLASS
from detector.errors import UserError
from detector.images import read_picture
from detector.labels.formats import read_dataset
from detector.labels.subsets import with_distance
from tests.support.label_files import COCO, CVAT, FORMS, LABELME, VOC, boxes_of, lay_out

CAR = {"straße": [("car", 20, 10, 60, 30)]}
NAMES = {"classes.txt": "bus\ncar"}


def problems_of(dataset, serious):
    return "\n".join(problem.text for problem in dataset.problems if problem.serious == serious)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"), str.rstrip]
)
def test_every_form_gives_the_same_box_however_it_was_saved(tmp_path, form, save):
    files = {name: save(text) for name, text in FORMS[form].items()}
    dataset = read_dataset(lay_out(tmp_path / "Flüge 药品 1", files))
    assert (dataset.format, dataset.problems, boxes_of(dataset)) == (form, (), CAR)


@pytest.mark.parametrize(
    "files",
    [
        NAMES | {"straße.txt": "1 0.1 0.1 0.3 0.15 0.25 0.3"},
        {"a.xml": re.sub("<box.*", '<polygon label="car" points="20,10;60,15;50,30"/>', CVAT)},
        {
            "a.xml": re.sub(
                "<box.*",
                '<box label="car" xtl="30" ytl="0" xbr="50" ybr="40" rotation="90"/>',
                CVAT,
            )
        },
        {"a.xml": re.sub("<box.*", '<ellipse label="car" cx="40" cy="20" rx="20" ry="10"/>', CVAT)},
        {
            "renamed.json": json.dumps(
                LABELME | {"shapes": [{"label": "car", "points": [[20, 10], [60, 15], [50, 30]]}]}
            )
        },
    ],
)
def test_other_shapes_give_the_box_around_them(tmp_path, files):
    assert boxes_of(read_dataset(lay_out(tmp_path, files))) == CAR


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_on_a_picture_as_stored_turn_with_it(tmp_path, orientation):
    (image,) = read_dataset(lay_out(tmp_path, FORMS["voc"], orientation=orientation)).images
    rows, columns = np.nonzero(read_picture(image.path)[..., 0] > 128)
    assert image.labels.xyxy.tolist() == [
        [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    ]


def test_boxes_follow_a_resized_picture_and_that_is_said(tmp_path):
    dataset = read_dataset(lay_out(tmp_path, FORMS["coco"], size=(100, 50)))
    assert boxes_of(dataset) == {"straße": [("car", 10, 5, 30, 15)]}
    assert "scaled" in problems_of(dataset, serious=False)


def test_visdrone_regions_and_empty_boxes(tmp_path):
    rows = "0,0,9,9,0,0,0,0\n5,5,9,9,1,11,0,0\n5,5,0,9,1,4,0,0\n5,5,9,9,1,1,0,0\n"
    dataset = read_dataset(lay_out(tmp_path, {"straße.txt": rows}))
    assert dataset.images[0].ignored.class_ids.tolist() == [EVERY_CLASS] * 2
    assert dataset.images[0].labels.class_ids.tolist() == [0]
    assert "line 3: left out a box that is empty" in problems_of(dataset, serious=False)


@pytest.mark.parametrize(
    "row", ["20;10;40;20;1;4;0;0", '"20","10","40","20","1","4"', "2E+01,1e1,40,20,1,4,0,0"]
)
def test_visdrone_rows_as_a_spreadsheet_saves_them(tmp_path, row):
    assert boxes_of(read_dataset(lay_out(tmp_path, {"straße.txt": row}))) == CAR


def test_vedai_per_picture_and_combined(tmp_path):
    pictures = ["00000003_co.png", "00000003_ir.png"]
    forms = {
        "00000003.txt": "40.0 20.0 0.0 11 1 0 20 60 60 20 10 10 30 30\n",
        "annotation1024.txt": "00000003 80.0 40.0 0.0 40 120 120 40 20 20 60 60 011 1 0\n",
    }
    for name, row in forms.items():
        dataset = read_dataset(lay_out(tmp_path / name, {name: row}, pictures, (512, 512)))
        assert list(boxes_of(dataset).values()) == [[("pickup", 20, 10, 60, 30)]] * 2
        assert len({image.flight for image in dataset.images}) == 1


def test_an_unlabelled_picture_is_reported_and_an_empty_one_is_kept(tmp_path):
    files = NAMES | {"a.txt": "1 .5 .5 .1 .1", "empty.txt": "", "absent.txt": "0 .5 .5 .1 .1"}
    dataset = read_dataset(lay_out(tmp_path, files, ["a.jpg", "empty.jpg", "unseen.jpg"]))
    assert [image.path.stem for image in dataset.images] == ["a", "empty"]
    assert re.search(r"absent\.txt.*\n.*unseen\.jpg", problems_of(dataset, serious=False))


@pytest.mark.parametrize("layout", ["{kind}/{split}/a", "{split}/{kind}/a"])
def test_ultralytics_and_roboflow_layouts(tmp_path, layout):
    def place(kind, split):
        return layout.format(kind=kind, split=split)

    files = {
        place("labels", s) + ".txt": f"{i} .5 .5 .1 .1" for i, s in enumerate(["train", "valid"])
    }
    files["data.yaml"] = "names:\n  0: no\n  1: car\n"
    lay_out(tmp_path, files, [place("images", split) + ".jpg" for split in ("train", "valid")])
    dataset = read_dataset(tmp_path / "data.yaml")
    assert dataset.classes == ("no", "car")
    assert {i.split: i.labels.class_ids[0] for i in dataset.images} == {"train": 0, "val": 1}
    for kind in ("images", "labels"):
        one_split = read_dataset((tmp_path / place(kind, "valid")).parent)
        assert one_split.box_counts() == {"no": 0, "car": 1}


def test_namesakes_in_other_splits_and_masks_get_no_labels(tmp_path):
    def coco(name):
        image, category = {"id": 7, "file_name": "1.jpg"}, {"id": 3, "name": name}
        return json.dumps(COCO | {"images": [image], "categories": [category]})

    files = {f"annotations/instances_{split}.json": coco(split) for split in ("train", "val")}
    files["annotations/captions_val.json"] = '{"annotations": [{"caption": "A car"}], "images": []}'
    pictures = [f"images/{split}/1.jpg" for split in ("test", "train", "val")]
    dataset = read_dataset(lay_out(tmp_path / "a", files, pictures))
    named = [(i.path.parent.name, dataset.classes[i.labels.class_ids[0]]) for i in dataset.images]
    assert named == [("train", "train"), ("val", "val")] and not problems_of(dataset, serious=True)

    files = {"labels/train/1.txt": "0 .5 .5 .1 .1", "labels/val/1.txt": "1 .5 .5 .1 .1"}
    dataset = read_dataset(lay_out(tmp_path / "b", NAMES | files, ["images/val/1.jpg"]))
    assert dataset.box_counts() == {"bus": 0, "car": 1}

    dataset = read_dataset(
        lay_out(tmp_path / "c", {"xml/a.xml": VOC}, ["Masks/a.png", "images/a.jpg"])
    )
    assert dataset.images[0].path.name == "a.jpg"
    dataset = read_dataset(lay_out(tmp_path / "d", {"xml/a.xml": VOC}, ["b/a.png", "c/a.jpg"]))
    assert "could be for" in problems_of(dataset, serious=True)


def test_a_data_yaml_decides_pictures_splits_and_keypoints(tmp_path):
    files = {
        "project/data.yaml": "path: ../set\ntrain: a.txt\nval: [b.txt]\n"
        "kpt_shape: [1, 2]\nnames: [car]",
        "project/runs/labels/guess.txt": "0 .5 .5 .1 .1",
        "set/a.txt": "./images/one.jpg\n./images/empty.jpg",
        "set/b.txt": "./images/two.jpg",
        "set/labels/one.txt": "0 .2 .2 .2 .2 .9 .9",
        "set/labels/two.txt": "",
    }
    pictures = ["project/runs/guess.jpg", *(f"set/images/{n}.jpg" for n in ("one", "two", "empty"))]
    dataset = read_dataset(lay_out(tmp_path, files, pictures) / "project" / "data.yaml")
    assert boxes_of(dataset) == {"empty": [], "one": CAR["straße"], "two": []}
    assert [image.split for image in dataset.images] == ["train", "train", "val"]
    assert "empty.jpg: has no label file" in problems_of(dataset, serious=False)


def test_a_coco_files_name_holds_its_pictures_out(tmp_path):
    dataset = read_dataset(lay_out(tmp_path, {"instances_val2017.json": json.dumps(COCO)}))
    assert dataset.images[0].split == "val"


def test_videos_splits_and_tags(tmp_path):
    names = ["north_1", "north_2_jpg.rf.9f", "south_1", "x"]
    files = NAMES | {f"{name}.txt": "1 .5 .5 .1 .1" for name in names}
    files["valid.txt"] = "data/obj/south_1.jpg\n"
    files["tags.csv"] = "\ufeffImage;Tag;Video\r\nnorth*;Games;\r\nx.jpg;near;south_#\r\n"
    images = with_distance(
        read_dataset(lay_out(tmp_path, files, [f"{n}.jpg" for n in names])), 24
    ).images
    assert [image.flight for image in images] == ["north_#"] * 2 + ["south_#"] * 2
    assert [image.split for image in images] == ["train", "train", "val", "train"]
    assert [image.subsets for image in images] == [("far", "games")] * 2 + [("far",), ("near",)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"straße.txt": "1,1,5,5,1,4,0,0\n1,1,x,5,1,4,0,0\n\n1,1,5,5,1,12,0,0"},
            "line 2.*\n.*line 4",
        ),
        (NAMES | {"straße.txt": "2 .5 .5 .1 .1"}, "from 0 to 1,"),
        (NAMES | {"straße.txt": "0 50 50 10 10"}, "line 1.*from 0 to 1"),
        (NAMES | {"straße.txt": "0 nan .5 .1 .1"}, "line 1"),
        (NAMES | {"straße.txt": "0 .5 .5 .1 .1 -0.9"}, "line 1: the sixth number"),
        ({"straße.xml": VOC[:50]}, "not readable XML.*line 1"),
        ({"straße.xml": VOC.replace("200", "400")}, "describes a 400x100"),
        ({"straße.xml": VOC.replace("20<", "<")}, "object 1"),
        ({"a.xml": CVAT.replace("<image", "<track/><image")}, "CVAT for images"),
        ({"a.json": json.dumps(COCO | {"categories": []})}, "annotation 1: category 3"),
        ({"a.json": json.dumps(COCO)[:-9]}, "a.json: not readable"),
    ],
)
def test_a_lost_label_is_a_serious_problem_with_its_place(tmp_path, files, cause):
    assert re.search(cause, problems_of(read_dataset(lay_out(tmp_path, files)), serious=True))


def test_no_labels_and_clashing_class_lists_are_refused(tmp_path):
    with pytest.raises(UserError, match="holds no labels"):
        read_dataset(lay_out(tmp_path, {"notes.txt": "Flown in May"}))
    with pytest.raises(UserError, match="one number would mean two things"):
        read_dataset(lay_out(tmp_path, FORMS["yolo"] | {"more/classes.txt": "car\nbus"}))


def test_the_five_real_forms_agree(real_data):
    root = real_data / "label-formats" / "voc-five-ways"
    datasets = [read_dataset(folder) for folder in sorted(root.glob("*_format*"))]
    assert [each.format for each in datasets] == ["coco", "coco", "cvat", "labelme", "voc", "yolo"]
    assert len(datasets[0].images) == 4 and sum(datasets[0].box_counts().values()) == 10
    assert all(boxes_of(each) == boxes_of(datasets[0]) for each in datasets)
    absent = [problems_of(each, serious=False).count("is absent") for each in datasets]
    assert absent[:5] == [96, 96, 96, 0, 0]
    assert boxes_of(read_dataset(root)) == boxes_of(datasets[0])


@pytest.mark.parametrize(
    ("folder", "form", "pictures", "name", "boxes"),
    [
        ("visdrone/train", "visdrone", 346, "car", 8927),
        ("kit", "yolo", 65, "car", 2546),
        ("hit-uav/val", "voc", 239, "Person", 757),
        ("label-formats/vedai", "vedai", 1, "pickup", 2),
        ("label-formats/roboflow", "yolo", 1, "3", 1),
    ],
)
def test_real_datasets(real_data, folder, form, pictures, name, boxes):
    dataset = read_dataset(real_data / folder)
    assert (dataset.format, len(dataset.images), dataset.box_counts()[name]) == (
        form,
        pictures,
        boxes,
    )
    assert not problems_of(dataset, serious=True)
