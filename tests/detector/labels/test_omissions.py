"""Whatever a label file holds is either read or mentioned."""

import json

import pytest

from detector.labels.formats import read_dataset
from tests.support.label_files import COCO, CVAT, FORMS, LABELME, VOC, boxes_of, lay_out

CAR = {"straße": [("car", 20, 10, 60, 30)]}


def coco(categories=COCO["categories"], images=COCO["images"], **fields):
    annotations = [COCO["annotations"][0] | fields]
    document = {"images": images, "categories": categories, "annotations": annotations}
    return {"a.json": json.dumps(document)}


def voc(elements):
    return {"straße.xml": VOC.replace("</object>", f"{elements}</object>")}


def labelme(**fields):
    return {"straße.json": json.dumps(LABELME | {"shapes": [LABELME["shapes"][0] | fields]})}


@pytest.mark.parametrize(
    ("categories", "classes"),
    [
        ([(0, "yard ", "none"), (3, "car", "yard"), (4, "bus", "yard")], ("car", "bus")),
        ([(0, "car", "none"), (1, "bus", "car"), (3, "car", "car")], ("bus", "car")),
        ([(0, "yard", "none"), (3, "car", "none")], ("yard", "car")),
        ([(0, "bus", "bus"), (3, "car", "bus")], ("bus", "car")),
        ([(3, "car", "none"), (4, "van", "car")], ("car", "van")),
    ],
)
def test_a_category_that_only_groups_the_others_is_no_class(tmp_path, categories, classes):
    listed = [dict(zip(("id", "name", "supercategory"), each, strict=True)) for each in categories]
    dataset = read_dataset(lay_out(tmp_path, coco(listed)))
    assert (dataset.classes, boxes_of(dataset), dataset.problems) == (classes, CAR, ())


@pytest.mark.parametrize(
    ("files", "unused"),
    [
        (coco(segmentation=[], attributes={"occluded": False, "rotation": 0.0}), ()),
        (coco(segmentation=[[20, 10, 60, 30, 20, 30]]), ("segmentation",)),
        (coco(keypoints=[30, 20, 2], attributes={"paint": "red"}), ("keypoints", "paint")),
        (voc("<pose>Unspecified</pose><truncated>0</truncated>"), ()),
        (voc("<difficult>1</difficult><pose>Left</pose>"), ("difficult", "pose")),
        ({"a.xml": CVAT.replace('"30"/>', '"30"><attribute name="a">b</attribute></box>')}, ("a",)),
        (labelme(flags={"parked": True, "towed": False}, group_id=None), ("parked",)),
        ({"straße.txt": "20,10,40,20,1,4,0,2"}, ("occlusion",)),
        (
            {"data.yaml": "nc: 1\nkpt_shape: [1, 3]", "classes.txt": "car"}
            | {"straße.txt": "0 .2 .2 .2 .2 .2 .2 2"},
            ("keypoints",),
        ),
    ],
)
def test_fields_with_no_bearing_on_a_box_are_named(tmp_path, files, unused):
    dataset = read_dataset(lay_out(tmp_path, files))
    assert (boxes_of(dataset), dataset.unused, dataset.problems) == (CAR, unused, ())


@pytest.mark.parametrize(
    ("files", "note"),
    [
        (coco(score=0.4), "the confidences"),
        (voc("<confidence>0.4</confidence>"), "the confidences"),
        (labelme(score=0.4), "the confidences"),
        ({"straße.txt": "20,10,40,20,0.4,4,-1,-1"}, "the confidences"),
        (voc("<part><name>wheel</name><bndbox/></part>"), "an object's parts"),
        (labelme(group_id=0), "group_id"),
        (FORMS["voc"] | {"val.txt": "gone\nlost.jpg"}, "val.txt, line 1 and 1 more: passed over"),
    ],
)
def test_what_might_have_changed_a_label_is_a_problem(tmp_path, files, note):
    dataset = read_dataset(lay_out(tmp_path, files))
    (problem,) = dataset.problems
    assert boxes_of(dataset) == CAR and note in problem.text and not problem.serious


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (coco(images=[*COCO["images"], {"id": 7, "file_name": "b.jpg"}]), "image 7 is both"),
        (coco([*COCO["categories"], {"id": 3, "name": "bus"}]), "category 3 is both car and bus"),
        (coco(bbox=[0.1, 0.1, 0.2, 0.2]), "run from 0 to 1"),
        (voc("<bndbox/>"), "more than one bndbox"),
        ({"straße.xml": "<camera><iso>100</iso></camera>"}, "not a VOC annotation"),
    ],
)
def test_what_would_make_a_wrong_label_is_a_serious_problem(tmp_path, files, cause):
    dataset = read_dataset(lay_out(tmp_path, files))
    assert not any(boxes_of(dataset).values())
    assert dataset.problems[0].serious and cause in dataset.problems[0].text


TURNED_VOC = """<annotation><object><name>car</name>
<bndbox><xmin>30</xmin><ymin>0</ymin><xmax>50</xmax><ymax>40</ymax></bndbox>
<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>
</object></annotation>"""


@pytest.mark.parametrize(
    "files",
    [
        coco(bbox=[30, 0, 20, 40], attributes={"rotation": 90.0}),
        {"straße.xml": TURNED_VOC},
        {"straße.xml": VOC.replace("<annotation>", '<annotation xmlns="urn:voc">')},
        {"straße.xml": VOC.replace("<object>", "<all><object>").replace("</ann", "</all></ann")},
    ],
)
def test_rotations_namespaces_and_nested_objects_are_read(tmp_path, files):
    dataset = read_dataset(lay_out(tmp_path, files))
    assert (boxes_of(dataset), dataset.problems, dataset.unused) == (CAR, (), ())


def test_cocos_ignore_flag_makes_an_ignored_region(tmp_path):
    (image,) = read_dataset(lay_out(tmp_path, coco(ignore=1))).images
    assert (len(image.labels), image.ignored.xyxy.tolist()) == (0, [[20, 10, 60, 30]])


@pytest.mark.parametrize("pictures", [["straße.jpg"], ["Train/straße.jpg", "Test/straße.jpg"]])
def test_a_cvat_subset_finds_its_picture_and_holds_it_out(tmp_path, pictures):
    files = {"annotations.xml": CVAT.replace('id="0"', 'id="0" subset="Test"')}
    (image,) = read_dataset(lay_out(tmp_path, files, pictures)).images
    assert (image.path, image.split) == (tmp_path / pictures[-1], "test")


def test_vedais_combined_file_may_not_disagree_in_silence(tmp_path):
    files = {
        "00000003.txt": "40.0 20.0 0.0 11 1 0 20 60 60 20 10 10 30 30\n",
        "annotation512.txt": "00000003 40.0 20.0 0.0 20 60 60 20 10 10 30 30 011 1 0\n" * 2,
    }
    dataset = read_dataset(lay_out(tmp_path, files, ["00000003_co.png"], (512, 512)))
    assert "left out 2 box(es) of scene 00000003" in dataset.problems[0].text
