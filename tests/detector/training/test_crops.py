from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detector.boxes import Labels, areas
from detector.labels.dataset import Dataset, LabelledImage
from detector.labels.formats import read_dataset
from detector.labels.subsets import with_distance
from detector.training.data.augmentation import degraded, rotated
from detector.training.data.crops import cut_crop, grid, mosaic
from detector.training.data.sampler import CropSampler
from detector.training.plan import Plan

BOXES = [(30, 20, 50, 36), (150, 90, 170, 106), (100, 40, 120, 56)]


def cutter(rng, ignored=()):
    pixels = np.zeros((130, 200, 3), np.uint8)
    for left, top, right, bottom in BOXES:
        pixels[top:bottom, left:right] = 255
    labels = Labels.of([(box, 0) for box in BOXES])
    image = LabelledImage(Path(), (200, 130), labels, "", Labels.of(ignored))
    return lambda size: cut_crop(
        image, pixels, size, rng.uniform(0.5, 1.3), np.ones(1, np.float32), rng
    )


def painted(labels, grow):
    mask = np.zeros((96, 96), bool)
    for left, top, right, bottom in (labels.xyxy + np.array([-1, -1, 1, 1]) * grow).round().clip(0):
        mask[int(top) : int(bottom), int(left) : int(right)] = True
    return mask


@pytest.mark.parametrize("as_mosaic", [False, True])
def test_boxes_follow_their_pixels_and_no_object_becomes_background(as_mosaic):
    rng = np.random.default_rng(0)
    cut, boxes = cutter(rng), 0
    for _ in range(150):
        crop = mosaic(cut, 96, rng) if as_mosaic else cut((96, 96))
        crop = rotated(crop, rng) if rng.random() < 0.5 else crop
        assert (crop.pixels[painted(crop.labels, -1.5)].mean(axis=1) > 150).all()
        marked = painted(Labels.join([crop.labels, crop.ignored]), 1.5)
        assert (crop.pixels[~marked].mean(axis=1) < 185).all()
        boxes += len(crop.labels)
    assert boxes > 100


def test_objects_keep_within_the_zoom_and_mostly_near_their_own_size(tmp_path):
    Image.new("RGB", (40, 40)).save(path := tmp_path / "a.png")
    image = LabelledImage(path, (40, 40), Labels.of([((10, 10, 30, 30), 0)]), "")
    plan = Plan(batch_size=300, mosaic_share=0, least_zoom=0.25, most_zoom=2)
    sampler = CropSampler([Dataset(tmp_path, "voc", ("a",), (image,))], [None], 96, 1, plan)
    zooms = np.sqrt([areas(crop.labels.xyxy)[0] for crop in sampler.crops(0, 0)]) / 20
    assert 0.24 < zooms.min() < 0.35 and 1.6 < zooms.max() < 2.05 and 0.75 < np.median(zooms) < 1


def test_a_degraded_crop_differs_but_shows_the_same_things():
    rng = np.random.default_rng(0)
    crop = cutter(rng)((96, 96))
    copies = [degraded(crop, rng).pixels for _ in range(20)]
    assert sum(np.array_equal(each, crop.pixels) for each in copies) < 4
    assert all(np.corrcoef(each.ravel(), crop.pixels.ravel())[0, 1] > 0.9 for each in copies)


def test_a_grid_puts_each_pieces_boxes_on_its_pixels():
    cut, sizes = cutter(np.random.default_rng(0)), []
    crop = grid(lambda size: sizes.append(size) or cut(size), 192)
    assert sizes == [(64, 64)] * 9 and len(crop.labels) > 5
    for left, top, right, bottom in crop.labels.xyxy.round().astype(int):
        assert np.median(crop.pixels[top:bottom, left:right]) > 150


def test_an_unlabelled_class_stays_unlabelled_in_its_piece_of_a_mosaic():
    rng = np.random.default_rng(0)
    cuts = iter([cutter(rng, [((0, 0, 200, 130), 1)]), *[cutter(rng)] * 3])
    crop = mosaic(lambda size: next(cuts)(size), 96, rng)
    mask = painted(crop.ignored[crop.ignored.class_ids == 1], 0)
    assert mask[:25, :25].all() and not mask[70:].any() and not mask[:, 70:].any()


def test_a_step_gives_the_same_crops_whatever_came_before(dataset):
    first, second = (CropSampler([read_dataset(dataset)], [None], 64, 1, Plan()) for _ in range(2))
    earlier = first.crops(4, 0)
    for a, b, c in zip(first.crops(5, 0), second.crops(5, 0), earlier, strict=True):
        assert np.array_equal(a.pixels, b.pixels) and not np.array_equal(a.pixels, c.pixels)


@pytest.mark.parametrize(
    ("plan", "progress", "far_share"),
    [
        ({}, 0.9, 0.1),
        ({"balance": True}, 0, 0.5),
        ({"far_share": 0.2}, 0.7, 0.1),
        ({"far_share": 0.2}, 0.8, 1),
    ],
)
def test_how_often_far_pictures_are_drawn(tmp_path, plan, progress, far_share):
    Image.new("RGB", (40, 40)).save(path := tmp_path / "a.png")
    boxes = [((10, 10, 20, 20), 1)] + [((5, 5, 35, 35), 0)] * 9
    images = tuple(LabelledImage(path, (40, 40), Labels.of([box]), "") for box in boxes)
    source = with_distance(Dataset(tmp_path, "voc", ("near", "far"), images), far_px=24)
    sampler = CropSampler([source], [None], 64, 1, Plan(mosaic_share=0, **plan))
    drawn = [
        crop.labels.class_ids[0] for step in range(150) for crop in sampler.crops(step, progress)
    ]
    assert np.mean(drawn) == pytest.approx(far_share, abs=0.08)


def test_inverted_crops_swap_light_and_dark_and_keep_their_boxes(dataset):
    usual, inverted = (
        CropSampler([read_dataset(dataset)], [None], 64, 1, Plan(invert_share=share)).crops(0, 0)[0]
        for share in (0, 1)
    )
    assert np.array_equal(inverted.pixels, 255 - usual.pixels)
    assert np.array_equal(inverted.labels.xyxy, usual.labels.xyxy)
