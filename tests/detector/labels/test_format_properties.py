import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detector.errors import UserError
from detector.labels.conversion import convert
from detector.labels.formats import read_dataset
from tests.support.label_files import FORMS, boxes_of, lay_out
from tests.support.mangling import mangled

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SAMPLES = {name: (files, next(iter(files))) for name, files in FORMS.items()} | {
    "vedai": ({"straße.txt": "40.0 20.0 0.0 1 1 0 20 60 60 20 10 10 30 30\n"}, "straße.txt"),
    "tags": (FORMS["voc"] | {"tags.csv": "image,tag,video\nstraße.jpg,night,1\n"}, "tags.csv"),
    "yaml": (FORMS["yolo"] | {"data.yaml": "train: images\nnames: {0: bus, 1: car}"}, "data.yaml"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_refused_or_gives_only_boxes_in_the_picture(name, tmp_path):
    files, damaged = SAMPLES[name]
    lay_out(tmp_path, files)

    @settings(max_examples=25)
    @given(mangled(files[damaged]))
    def check(text):
        (tmp_path / damaged).write_bytes(text.encode())
        try:
            dataset = read_dataset(tmp_path)
        except UserError as error:
            assert str(tmp_path) in str(error)
            return
        assert dataset.images or dataset.problems
        for image in dataset.images:
            low, high = image.labels.xyxy[:, :2], image.labels.xyxy[:, 2:]
            assert np.all((low >= 0) & (low < high) & (high <= image.size))
            assert set(image.labels.class_ids) <= set(range(len(dataset.classes)))

    check()


@pytest.mark.parametrize(
    ("name", "sound", "spoilt"),
    [
        ("coco", "40", '"inf"'),
        ("labelme", "60", '"inf"'),
        ("labelme", "null", "[" * 5000),
        ("tags", "night", "x" * 140_000),
        ("yaml", "0", "[" * 600),
    ],
    ids=lambda value: value[:8],
)
def test_what_the_libraries_pass_or_choke_on_is_named(name, sound, spoilt, tmp_path):
    files, damaged = SAMPLES[name]
    lay_out(tmp_path, files | {damaged: files[damaged].replace(sound, spoilt)})
    try:
        problems = [each.text for each in read_dataset(tmp_path).problems if each.serious]
    except UserError as error:
        problems = [str(error)]
    assert str(tmp_path / damaged) in problems[0]


@settings(max_examples=8)
@given(st.lists(st.tuples(*[st.integers(1, 50)] * 4, st.integers(1, 10)), min_size=1, max_size=4))
def test_any_boxes_survive_each_conversion(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("round")
    text = "".join(f"{x},{y},{w},{h},1,{kind},0,0\n" for x, y, w, h, kind in rows)
    first = read_dataset(lay_out(folder / "first", {"annotations/straße.txt": text}))
    for name in ("yolo", "voc", "coco"):
        convert(first, name, folder / name)
        assert boxes_of(read_dataset(folder / name)) == boxes_of(first)
