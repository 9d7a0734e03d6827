from pathlib import Path

from detector.boxes import Labels
from detector.labels.dataset import Dataset, LabelledImage
from detector.labels.splits import hold_out


def dataset_of(flights):
    images = [LabelledImage(Path(str(i)), (9, 9), Labels.of(), f) for i, f in enumerate(flights)]
    return Dataset(Path(), "voc", (), tuple(images))


def test_no_flight_is_on_both_sides():
    kept, held = hold_out(dataset_of("abcdefghij" * 5), 0.2)
    assert (len(kept.images), len(held.images)) == (40, 10)
    assert not {i.flight for i in kept.images} & {i.flight for i in held.images}


def test_a_flight_is_not_cut_to_meet_the_share():
    _, held = hold_out(dataset_of("a" * 10 + "b" * 6), 0.1)
    assert [image.flight for image in held.images] == ["b"] * 6


def test_a_stray_picture_is_not_the_whole_held_out_part():
    assert len(hold_out(dataset_of("b" + "a" * 99), 0.1)[1].images) == 10


def test_one_flight_gives_up_its_end():
    _, held = hold_out(dataset_of("a" * 10), 0.2)
    assert [image.path.name for image in held.images] == ["8", "9"]


def test_something_is_always_left_to_train_on():
    assert len(hold_out(dataset_of("a"), 0.9)[0].images) == 1
    assert len(hold_out(dataset_of("abc"), 0)[0].images) == 3
