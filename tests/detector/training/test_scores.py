from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detector.boxes import EVERY_CLASS, Labels
from detector.labels.dataset import LabelledImage
from detector.training.scoring.matching import confusion
from detector.training.scoring.scores import score
from tests.support.footage import detections

A, B, ELSEWHERE = (0, 0, 10, 10), (20, 0, 30, 10), (50, 50, 60, 60)


def scores_of(found, labels, ignored=(), threshold=None):
    image = LabelledImage(Path(), (999, 999), Labels.of(labels), "", Labels.of(ignored))
    return score([detections(*found)], [image], ["car", "bus"], threshold)


def test_a_worked_example():
    found = [(A, 0, 0.9), (ELSEWHERE, 0, 0.8), ((20, 0, 30, 8), 0, 0.7), (A, 0, 0.6), (A, 0, 0.1)]
    scores = scores_of(found, [(A, 0), (B, 0), ((0, 100, 50, 150), 0)], threshold=0.5)
    # Hit, false alarm, hit, duplicate: precision 1 up to recall 1/3, then 2/3 up to recall 2/3.
    figures = scores.overall
    assert figures.voc_map == pytest.approx(1 / 3 + 2 / 9)
    assert figures.voc_map_11 == pytest.approx((4 + 3 * 2 / 3) / 11)
    assert figures.ap50 == pytest.approx((34 + 33 * 2 / 3) / 101)
    assert (figures.precision, figures.recall, figures.f1) == pytest.approx((2 / 4, 2 / 3, 4 / 7))
    assert figures.mean_iou == pytest.approx(0.9)
    assert {size: each.recall for size, each in scores.sizes.items()} == {"small": 1, "medium": 0}
    assert list(scores.classes) == ["car"]


def test_one_miss_in_many_gives_the_ten_elevenths_of_uav_yolos_tables():
    boxes = [(x, 0, x + 8, 8) for x in range(0, 500, 10)]
    scores = scores_of([(b, 0, 0.5) for b in boxes[1:]], [(b, 0) for b in boxes])
    assert (scores.overall.voc_map_11, scores.overall.voc_map) == pytest.approx((10 / 11, 0.98))


def test_confusion_counts_swaps_misses_and_false_alarms():
    labels = Labels.of([(A, 0), (B, 0), ((0, 50, 9, 59), 1)])
    found = detections((A, 0, 0.9), (B, 1, 0.9), (ELSEWHERE, 0, 0.9), ((0, 50, 9, 59), 1, 0.1))
    counts = confusion([found], [LabelledImage(Path(), (99, 99), labels, "")], 2, threshold=0.5)
    assert counts.tolist() == [[1, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_coco_ap_equals_pycocotools_by_class_and_size():
    rng = np.random.default_rng(0)
    images, found, truth, results = [], [], [], []
    for image_id in range(12):
        xywh = np.hstack(
            [rng.uniform(0, 800, (25, 2)), np.exp(rng.uniform(2, 5.2, (25, 2)))]
        ).round()
        ids, adapted = (
            rng.integers(2, size=25),
            (xywh + xywh[:, [2, 3, 2, 3]] * rng.normal(0, 0.1, (25, 4))).round(),
        )
        boxes, guessed = (np.hstack([b[:, :2], b[:, :2] + b[:, 2:]]) for b in (xywh, adapted))
        labels = Labels.of(list(zip(boxes, ids, strict=True)))
        images.append(
            LabelledImage(Path(), (999, 999), labels[np.arange(20)], "", labels[np.arange(20, 22)])
        )
        found.append(detections(*zip(guessed, ids, rng.random(25), strict=True))[np.arange(3, 25)])
        for i in range(25):
            row = {"image_id": image_id, "category_id": int(ids[i])}
            if i < 22:
                extra = {"id": len(truth) + 1, "area": xywh[i, 2:].prod(), "iscrowd": int(i >= 20)}
                truth.append(row | extra | {"bbox": xywh[i].tolist()})
            if i >= 3:
                results.append(
                    row | {"bbox": adapted[i].tolist(), "score": found[-1].scores[i - 3]}
                )
    reference = COCO()
    reference.dataset = {"info": {}, "images": [{"id": i} for i in range(12)], "annotations": truth}
    reference.dataset["categories"] = [{"id": 0}, {"id": 1}]
    reference.createIndex()
    run = COCOeval(reference, reference.loadRes(results), "bbox")
    run.evaluate(), run.accumulate(), run.summarize()

    scores = score(found, images, ["car", "bus"], None)
    ours = [scores.overall.ap, scores.overall.ap50, *(size.ap for size in scores.sizes.values())]
    assert ours == pytest.approx(run.stats[[0, 1, 3, 4, 5]]) and 0.1 < ours[0] < 0.9
    assert scores.classes["bus"].ap == pytest.approx(run.eval["precision"][:, :, 1, 0, -1].mean())
    assert scores.overall.voc_map == pytest.approx(run.stats[1], abs=0.01)


def test_ap_averages_over_ten_overlaps():
    assert scores_of([((0, 0, 10, 7.2), 0, 0.9)], [(A, 0)]).overall.ap == pytest.approx(0.5)


@pytest.mark.parametrize(("region_class", "ap50"), [(EVERY_CLASS, 1), (0, 1), (1, 0.5)])
def test_a_box_in_an_ignored_region_is_no_mistake(region_class, ap50):
    found = [(ELSEWHERE, 0, 0.9), (A, 0, 0.8)]
    scores = scores_of(found, [(A, 0)], [((40, 40, 99, 99), region_class)])
    assert (scores.overall.ap50, scores.overall.voc_map) == pytest.approx((ap50, ap50))


def test_a_crowd_is_scored_past_cocos_hundred():
    boxes = [(x, y, x + 8, y + 8) for x in range(0, 200, 10) for y in range(0, 200, 10)]
    assert scores_of(
        [(b, 0, 0.5) for b in boxes], [(b, 0) for b in boxes]
    ).overall.ap == pytest.approx(1)


def test_finding_nothing_scores_zero():
    assert scores_of([], [(A, 0)]).overall.ap50 == 0


def test_the_best_threshold_parts_hits_from_false_alarms():
    wrong = [((x, 50, x + 9, 60), 0, 0.4) for x in range(0, 90, 10)]
    found = [(A, 0, 0.9), (B, 0, 0.6), *wrong, ((0, 20, 10, 30), 0, 0.2)]
    assert 0.4 < scores_of(found, [(A, 0), (B, 0), ((0, 20, 10, 30), 0)]).threshold <= 0.6
