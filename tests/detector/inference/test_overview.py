import numpy as np
import pytest

from app.video.files import VideoFile
from detector.boxes import Detections, ious
from detector.inference.overview import rescore_from_overview, uncertain_large_boxes
from detector.inference.predictor import Predictor
from tests.benchmarks.following import true_boxes


def boxes(*rows):
    """Each is a left edge, a side, a class and a score."""
    left, side, class_ids, scores = np.array(rows, np.float32).T
    return Detections(np.c_[left, 0 * left, left + side, side], class_ids.astype(int), scores)


def test_only_a_large_doubtful_box_takes_the_overviews_surer_word():
    sure, small, doubtful, better = (0, 80, 0, 0.7), (100, 40, 0, 0.4), (200, 80, 0, 0.3), 0.35
    found = boxes(sure, small, (300, 80, 0, better), doubtful)
    overview = boxes(*((x, side, 1, 0.9) for x, side in ((0, 80), (100, 40), (205, 80), (500, 80))))
    overview = Detections.join([overview, boxes((300, 80, 1, 0.25))])
    result = rescore_from_overview(found, uncertain_large_boxes(found, 1), overview)
    assert result.xyxy[:, 0].tolist() == [200, 0, 100, 300]
    assert result.class_ids.tolist() == [1, 0, 0, 0]
    assert result.scores == pytest.approx([0.9, 0.7, 0.4, better])


def test_a_person_near_the_camera_is_found(starter, real_data, monkeypatch):
    time_s, box = true_boxes(video := real_data / "videos/person12-720p.mp4")[0]
    with VideoFile(video) as file:
        pixels = file.frame_at(time_s).pixels

    def is_found():
        (found,) = Predictor(starter, "cpu").predict([pixels])
        return (ious(found.xyxy[found.class_ids == 0], np.array([box])) >= 0.5).any()

    assert is_found()
    monkeypatch.setattr("detector.inference.predictor.OVERVIEW_SCALE", 1)
    assert not is_found()
