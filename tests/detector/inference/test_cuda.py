import msgspec
import numpy as np
import pytest
import torch

from app.simulation.flight import SimulatedFlight
from detector.boxes import ious
from detector.errors import Cancelled
from detector.inference.predictor import Predictor
from detector.models.checkpoint import Model
from tests.support.footage import share_found
from tests.support.models import tiny_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no NVIDIA GPU")


@pytest.fixture(scope="module")
def frames():
    flight = SimulatedFlight()
    return [flight.frame_at(time_s).pixels for time_s in (3, 20, 40)]


def on_gpu(model):
    return Predictor(model, "cuda", notify=pytest.fail)


def test_a_mixed_batch_gives_the_cpus_boxes_and_scores(starter, frames):
    batch = [frames[0], frames[1][:333, 700:100:-1], frames[2], np.zeros((1, 1, 3), np.uint8)]
    expected, found = Predictor(starter, "cpu").predict(batch), on_gpu(starter).predict(batch, 0.1)
    for theirs, ours in zip(expected[:3], found, strict=False):
        overlap = ious(theirs.xyxy, ours.xyxy)
        twins = ours[overlap.argmax(axis=1)]
        assert np.median(overlap.max(axis=1)) > 0.99 and overlap.max(axis=1).min() > 0.8
        assert np.array_equal(twins.class_ids, theirs.class_ids)
        assert np.allclose(twins.scores, theirs.scores, atol=0.02)
        assert (ours.xyxy.dtype, ours.class_ids.dtype) == (np.float32, np.int64)
    assert len(found[3]) == 0


@pytest.mark.parametrize(("scale", "copies"), [(0.5, 1), (0.7, 1), (1.5, 1), (1, 3)])
def test_resized_and_tiled_frames_give_the_cpus_boxes(starter, frames, scale, copies):
    model = Model(starter.network, msgspec.structs.replace(starter.card, input_scale=scale))
    frame = np.hstack(frames[:copies])
    (theirs,), (ours,) = (p.predict([frame]) for p in (Predictor(model, "cpu"), on_gpu(model)))
    assert (
        share_found(theirs.xyxy, ours.xyxy, 0.7) > 0.85 < share_found(ours.xyxy, theirs.xyxy, 0.7)
    )


def test_replayed_graphs_and_other_predictors_give_the_very_same_boxes(starter, frames):
    first, second = on_gpu(starter), on_gpu(starter)
    rounds = [[p.predict([frame], 0.05)[0] for frame in frames] for p in (first, first, second)]
    for a, *others in zip(*rounds, strict=True):
        assert all(
            np.array_equal(a.xyxy, b.xyxy) and np.array_equal(a.scores, b.scores) for b in others
        )
    assert not np.array_equal(rounds[1][0].xyxy, rounds[1][1].xyxy)


def test_weights_that_overflow_fp16_run_in_fp32(frames):
    model, notices = tiny_model(), []
    model.network.heads[0].hidden[1].bias.data += 1e5
    predictor = Predictor(model, "cuda", notify=notices.append)
    predictor.predict([frames[0][:64, :64]])
    assert predictor.device_name.endswith("(CUDA), fp32") and not notices


def test_a_gpu_out_of_memory_hands_over_to_the_cpu(starter, frames):
    notices = []
    predictor = Predictor(starter, "cuda", notify=notices.append)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.0)
    try:
        (found,) = predictor.predict(frames[:1])
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert len(found) and predictor.device_name == "CPU" and "out of memory" in notices[0]


def test_cancelling(starter, frames):
    with pytest.raises(Cancelled):
        Predictor(starter, "cuda", cancelled=lambda: True).predict(frames)
