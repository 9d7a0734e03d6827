import msgspec
import numpy as np
import pytest
import torch

from app.simulation.flight import SimulatedFlight
from detector.errors import Cancelled
from detector.inference import cuda_runtime, torch_runtime
from detector.inference.predictor import Predictor
from detector.models.checkpoint import Model
from tests.support.footage import share_found


@pytest.fixture(scope="module")
def frame():
    return SimulatedFlight().frame_at(3)


@pytest.fixture(scope="module")
def on_cpu(starter, frame):
    return Predictor(starter, "cpu").predict([frame.pixels])[0]


def test_tiles_agree_with_the_whole_frame(starter, frame, on_cpu, monkeypatch):
    monkeypatch.setattr(torch_runtime, "TILE_PX", 512)
    (tiled,) = Predictor(starter, "cpu").predict([frame.pixels])
    assert share_found(on_cpu.xyxy, tiled.xyxy, 0.7) > 0.9
    assert abs(len(tiled) - len(on_cpu)) <= 2


def test_boxes_are_in_source_pixels_at_any_input_scale(starter, frame, on_cpu):
    halving = Model(starter.network, msgspec.structs.replace(starter.card, input_scale=0.5))
    (found,) = Predictor(halving, "cpu").predict([frame.pixels.repeat(2, 0).repeat(2, 1)])
    assert np.allclose(found.xyxy, on_cpu.xyxy * 2, atol=0.01)


@pytest.mark.parametrize("shape", [(1, 1, 3), (7, 3000, 3), (333, 5, 3)])
def test_odd_sizes(starter, shape):
    assert len(Predictor(starter, "cpu").predict([np.full(shape, 90, np.uint8)])[0]) == 0


@pytest.mark.parametrize("when", ["loading", "running"])
def test_a_failing_gpu_hands_the_same_frame_to_the_cpu(starter, frame, on_cpu, monkeypatch, when):
    class FailingGpu:
        tile_size = (1536, 1536)

        def __init__(self, *_):
            if when == "loading":
                self.detect()

        def detect(self, *_):
            raise torch.OutOfMemoryError("CUDA out of memory.\nAdvice for programmers")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(cuda_runtime, "CudaRuntime", FailingGpu)
    notices = []
    predictor = Predictor(starter, "cuda", notify=notices.append)
    assert np.array_equal(predictor.predict([frame.pixels])[0].xyxy, on_cpu.xyxy)
    assert predictor.device_name == "CPU"
    assert len(notices) == 1 and "GPU failed (CUDA out of memory.)" in notices[0]


def test_cancelling_interrupts_a_tile(starter, frame):
    answers = iter([False] * 5 + [True])
    with pytest.raises(Cancelled):
        Predictor(starter, "cpu", cancelled=lambda: next(answers)).predict([frame.pixels])


@pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="no GPU"
)
def test_a_gpu_gives_the_cpus_boxes(starter, frame, on_cpu):
    predictor = Predictor(starter)
    assert share_found(on_cpu.xyxy, predictor.predict([frame.pixels])[0].xyxy, 0.9) > 0.9
    assert predictor.device_name != "CPU"
