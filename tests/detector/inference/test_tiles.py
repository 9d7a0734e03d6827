import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import batched_nms, nms

from detector.boxes import Detections, areas, clipped
from detector.inference.cuda_runtime import merge_duplicates_on_device
from detector.inference.merging import merge_duplicates, merge_tiles, suppress_duplicates
from detector.inference.tiling import OVERLAP_PX, PYRAMID_OVERLAP_PX, TILE_PX, Tile, plan_tiles
from tests.support.footage import detections


@given(st.integers(1, 12000))
def test_tiles_cover_the_picture_with_overlap(width):
    tiles = plan_tiles((width, 10), (TILE_PX, TILE_PX))
    assert (tiles[0].left, tiles[-1].right) == (0, width)
    assert all(tile.right - tile.left <= TILE_PX for tile in tiles)
    assert all(a.right - b.left == OVERLAP_PX for a, b in itertools.pairwise(tiles))


@given(st.integers(1, 5000), st.integers(64, 1400))
def test_no_tile_is_larger_than_a_model_takes(width, limit):
    tiles = plan_tiles((width, 10), (limit, limit))
    assert tiles[-1].right == width and all(tile.right - tile.left <= limit for tile in tiles)
    assert all(a.right > b.left for a, b in itertools.pairwise(tiles))


@given(st.integers(0, 1500), st.integers(0, 1500), st.integers(5, 900), st.integers(5, 900))
def test_an_object_anywhere_comes_out_once_and_whole(x, y, width, height):
    box = np.array([[x, y, x + width, y + height]], np.float32)
    tiles = plan_tiles((2400, 2400), (1024, 1024))
    pieces = [detections((clipped(box, tile)[0], 0, 0.9)) for tile in tiles]
    merged = merge_tiles([piece[areas(piece.xyxy) > 0] for piece in pieces], tiles)
    assert len(merged) == 1
    assert np.allclose(merged.xyxy, box, atol=4)


@pytest.mark.parametrize("size", [(3840, 2160), (2880, 1620), (4000, 3000)])
def test_a_pyramids_seams_add_less_than_an_eighth_to_the_work(size):
    tiles = plan_tiles(size, (TILE_PX, TILE_PX), PYRAMID_OVERLAP_PX)
    assert 1 < areas(np.array(tiles)).sum() / np.prod(size) < 1.125


def test_a_small_box_inside_a_large_one_survives_at_a_seam():
    tiles = plan_tiles((2000, 500), (TILE_PX, TILE_PX))
    seam = tiles[0].right
    bus, person = (seam - 60, 10, seam + 90, 80), (seam - 5, 30, seam + 5, 50)
    parts = [
        detections(*((clipped(np.array([b]), t)[0], i, 0.8) for i, b in enumerate([bus, person])))
        for t in tiles
    ]
    assert sorted(map(tuple, merge_tiles(parts, tiles).xyxy.tolist())) == [bus, person]


def test_one_van_is_not_a_car_and_a_truck_but_a_rider_has_a_bike():
    found = detections(
        ((0, 0, 40, 20), 1, 0.6), ((1, 0, 41, 20), 2, 0.7),
        ((100, 0, 110, 20), 0, 0.5), ((100, 5, 110, 25), 4, 0.4),
    )  # fmt: skip
    assert suppress_duplicates(found).class_ids.tolist() == [2, 0, 4]


def test_a_crowd_is_not_truncated():
    crowd = [((x, y, x + 8, y + 8), 0, 0.5) for x in range(0, 700, 10) for y in range(0, 700, 10)]
    assert len(suppress_duplicates(detections(*crowd))) == 4900


def test_a_faint_whole_takes_the_score_of_its_piece():
    tiles = plan_tiles((2000, 500), (TILE_PX, TILE_PX))
    seam = tiles[0].right
    piece, whole = ((seam - 30, 0, seam, 20), 1, 0.55), ((seam - 30, 0, seam + 40, 20), 3, 0.3)
    merged = merge_tiles([detections(piece), detections(whole)], tiles)
    assert (merged.class_ids.tolist(), merged.scores.tolist()) == ([3], [np.float32(0.55)])


def test_thousands_of_piled_boxes_are_thinned_as_torchvision_does():
    rng = np.random.default_rng(0)
    corners, sides = rng.uniform(0, 300, (6000, 2)), rng.lognormal(3, 0.5, (6000, 2))
    xyxy = np.hstack([corners, corners + sides]).astype(np.float32)
    found = Detections(xyxy, rng.integers(3, size=6000), rng.permutation(6000).astype(np.float32))
    boxes, scores = torch.from_numpy(xyxy).double(), torch.from_numpy(found.scores).double()
    kept = batched_nms(boxes, scores, torch.from_numpy(found.class_ids), 0.5)
    kept = kept[nms(boxes[kept], scores[kept], 0.7)]
    assert np.array_equal(suppress_duplicates(found).xyxy, xyxy[kept]) and 1500 < len(kept) < 5000


def test_a_box_moves_towards_its_duplicates_but_not_towards_neighbours_or_other_classes():
    found = merge_duplicates(detections(
        ((0, 0, 20, 20), 0, 0.8), ((2.5, 0, 22.5, 20), 0, 0.4),
        ((0, 2, 20, 22), 1, 0.7), ((12, 0, 32, 20), 0, 0.6),
    ))  # fmt: skip
    assert np.allclose(found.xyxy, [(0.5, 0, 20.5, 20), (12, 0, 32, 20)])
    assert np.allclose(found.scores, [0.8, 0.6]) and not len(merge_duplicates(Detections.empty()))


def test_the_gpus_way_of_settling_boxes_gives_the_same_on_a_cpu():
    rng = np.random.default_rng(1)
    corners, sides = rng.uniform(0, 100, (900, 2)), rng.uniform(15, 25, (900, 2))
    rows = np.c_[corners, corners + sides, rng.uniform(0.1, 1, 900), rng.integers(2, size=900)]
    rows = rows.astype(np.float32)
    proposals = Detections(rows[:, :4], rows[:, 5].astype(np.int64), rows[:, 4])
    found = merge_duplicates_on_device(torch.from_numpy(rows), Tile(0, 0, 200, 200), 0)
    assert np.allclose(found.xyxy, merge_duplicates(proposals).xyxy, atol=1e-3)
    assert not np.allclose(found.xyxy, suppress_duplicates(proposals).xyxy, atol=0.1)
