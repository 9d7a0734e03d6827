import pytest
from pycocotools.coco import COCO

from detector.errors import UserError
from detector.labels.conversion import convert
from detector.labels.formats import read_dataset
from tests.support.disks import files_limited_to
from tests.support.label_files import VOC, boxes_of, lay_out


@pytest.fixture
def source(tmp_path):
    region = VOC.replace("car", "DontCare")
    files = {
        "train/=a.xml": VOC.replace("car", "Bär &amp; no"),
        "train/region.xml": region,
        "val/b.xml": VOC.replace("20<", "20.25<"),
        "tags.csv": "image,tag,video\nb.jpg,dusk,=cmd\n",
    }
    pictures = ["train/=a.jpg", "train/region.png", "val/b.jpg"]
    return read_dataset(lay_out(tmp_path / "source", files, pictures, orientation=6))


@pytest.mark.parametrize("form", ["yolo", "voc", "coco"])
def test_a_conversion_reads_back_the_same(source, tmp_path, form):
    notes = convert(source, form, tmp_path / "Flüge 药品")
    copy = read_dataset(tmp_path / "Flüge 药品")
    assert (copy.format, copy.problems, boxes_of(copy, 2)) == (form, (), boxes_of(source, 2))
    for new, old in zip(copy.images, source.images, strict=True):
        assert (new.split, new.flight, new.subsets) == (old.split, old.flight, old.subsets)
    regions = sum(len(image.ignored) for image in copy.images)
    assert (regions, len(notes)) == ((0, 1) if form == "yolo" else (1, 0))
    cells = (tmp_path / "Flüge 药品" / "tags.csv").read_text("utf-8").replace("\n", ",").split(",")
    assert not any(cell.startswith("=") for cell in cells)


def test_pycocotools_opens_it(source, tmp_path):
    convert(source, "coco", tmp_path / "out")
    (box,) = COCO(tmp_path / "out" / "annotations" / "instances_val.json").anns.values()
    assert box["bbox"] == [70, 20.25, 20, 39.75] and box["area"] == 795


def test_namesakes_stay_apart(tmp_path):
    files = {"north/a.xml": VOC, "south/a.xml": VOC.replace("car", "bus")}
    convert(
        read_dataset(lay_out(tmp_path / "in", files, ["north/a.jpg", "south/a.png"])),
        "yolo",
        tmp_path / "out",
    )
    assert read_dataset(tmp_path / "out").box_counts() == {"car": 1, "bus": 1}


def test_nothing_is_overwritten_or_left_half_done(source, tmp_path):
    for out, cause in ((source.root, "not empty"), (source.root / "new", "inside the dataset")):
        with pytest.raises(UserError, match=cause):
            convert(source, "voc", out)
    with files_limited_to(100), pytest.raises(UserError, match="Free some space"):
        convert(source, "voc", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["source"]
