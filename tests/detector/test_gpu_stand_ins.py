"""What happens around a GPU's limits and failures, which needs no GPU to check."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torchvision

from detector.boxes import Detections
from detector.devices import CPU, Device
from detector.inference import cuda_runtime, torch_runtime
from detector.inference import predictor as predictor_module
from detector.inference.predictor import Predictor
from detector.inference.runtime import TileByTileRuntime
from detector.inference.tiling import Tile
from detector.labels.formats import read_dataset
from detector.models.graphs import Replayer
from detector.training import learner
from detector.training.data.batches import Batch
from detector.training.data.sampler import CropSampler
from detector.training.learner import Learner
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from tests.support.gpus import FakeCuda
from tests.support.models import tiny_model

CUDA = Device("cuda")
PICTURE = np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8)


@pytest.fixture
def cuda(monkeypatch):
    monkeypatch.setattr(predictor_module, "choose_device", Device)
    return FakeCuda(monkeypatch)


def in_three_threads(work):
    with ThreadPoolExecutor(3) as pool:
        return [each.result() for each in [pool.submit(work) for _ in range(3)]]


def test_one_thread_at_a_time_loads_or_runs_a_model_on_apples_gpu(monkeypatch):
    inside, company = [], []

    class Runtime(TileByTileRuntime):
        def __init__(self, network, device, cancelled):
            super().__init__("MPS", (64, 64), device, cancelled)
            self.propose()

        def propose(self, *_):
            inside.append(self)
            time.sleep(0.02)
            company.append(len(inside))
            inside.remove(self)
            return Detections.empty()

    monkeypatch.setattr(predictor_module, "choose_device", Device)
    monkeypatch.setattr(torch_runtime, "TorchRuntime", Runtime)
    model = tiny_model()
    in_three_threads(lambda: Predictor(model, "mps").predict([PICTURE]))
    assert company == [1] * 6


def test_captures_never_overlap(cuda):
    def work():
        replayer = Replayer(torch.neg, CUDA)
        return [replayer(torch.ones(1)).item() for _ in range(3)]

    assert in_three_threads(work) == [[-1] * 3] * 3
    assert (cuda.captures, cuda.most_capturing, cuda.replays) == (3, 1, 3)


def test_after_a_failed_capture_all_work_goes_on_without_graphs(cuda):
    earlier, failing = Replayer(torch.neg, CUDA), Replayer(torch.neg, CUDA)
    for _ in range(3):
        earlier(torch.ones(1))
    cuda.captures_fail = True
    assert [failing(torch.tensor(x)).item() for x in range(5)] == [0, -1, -2, -3, -4]
    assert earlier(torch.tensor([7.0])).item() == -7
    assert (cuda.captures, cuda.replays) == (2, 1) and cuda.current is cuda.default_stream


def test_training_survives_a_capture_that_fails_inside_the_scalers_step(cuda, dataset, monkeypatch):
    source, clip = read_dataset(dataset), torch.nn.utils.clip_grad_norm_

    def clip_unless_capturing(*arguments):
        if cuda.capturing:
            raise RuntimeError("operation not permitted when stream is capturing")
        return clip(*arguments)

    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", clip_unless_capturing)
    monkeypatch.setattr(learner, "mixed_precision_type", lambda device: torch.float16)
    each = Learner(tiny_model(source.classes).network, Plan(), ProcessGroup(CPU))
    each._process_group, cuda.captures_fail = ProcessGroup(CUDA), True
    scaler = torch.amp.GradScaler
    monkeypatch.setattr(torch.amp, "GradScaler", lambda _, **k: scaler("cpu", 1024, **k))
    each.use_precision(torch.float16)
    batch = Batch.of(CropSampler([source], [None], 32, 1, Plan(batch_size=2)).crops(0, 0))
    losses = [each.learn(batch, step, 1e-3) for step in range(5)]
    assert cuda.captures == 1 and np.isfinite(losses).all() and losses[-1] < losses[0]


def test_nan_in_fp16_stays_on_the_gpu_in_fp32(cuda):
    model = tiny_model()
    model.network.heads[0].hidden[1].bias.data += 1e5
    predictor = Predictor(model, "cuda", notify=pytest.fail)
    assert predictor.device_name == "GTX 1650 (CUDA), fp16"
    (found,) = predictor.predict([PICTURE], 0)
    assert predictor.device_name == "GTX 1650 (CUDA), fp32"
    (expected,) = Predictor(model, "cpu").predict([PICTURE], 0)
    assert len(found) and np.allclose(found.scores, expected.scores, atol=1e-3)


def test_nan_in_fp32_too_goes_to_the_cpu(cuda, monkeypatch):
    not_numbers = torch.full((1, 4, 6), torch.nan)
    monkeypatch.setattr(cuda_runtime.CudaRuntime, "_proposals", lambda *_: not_numbers)
    notices = []
    predictor = Predictor(tiny_model(), "cuda", notify=notices.append)
    predictor.predict([PICTURE])
    assert predictor.device_name == "CPU" and len(notices) == 1 and "not numbers" in notices[0]


def test_a_flood_of_faint_boxes_never_reaches_the_gpus_quadratic_nms(monkeypatch):
    rng = np.random.default_rng(1)
    corners, sides = rng.uniform(0, 100, (900, 2)), rng.uniform(15, 25, (900, 2))
    rows = np.c_[corners, corners + sides, rng.uniform(0, 0.5, 900), rng.integers(2, size=900)]
    tile = Tile(300, 100, 410, 300)
    expected = cuda_runtime.merge_duplicates_on_device(torch.tensor(rows).float(), tile, 0.3)
    monkeypatch.setattr(cuda_runtime, "_MOST_BOXES_ON_GPU", 100)
    monkeypatch.setattr(torchvision.ops, "batched_nms", pytest.fail)
    found = cuda_runtime.merge_duplicates_on_device(torch.tensor(rows).float(), tile, 0.3)
    assert len(found) > 10 and np.allclose(found.xyxy, expected.xyxy, atol=1e-3)
    assert np.array_equal(found.class_ids, expected.class_ids)
