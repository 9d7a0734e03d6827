"""The contract that every runtime meets. CUDA's runs on stand-ins, with its tensors on the CPU."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from detector.boxes import ious
from detector.devices import CPU, Device
from detector.errors import Cancelled
from detector.inference.loading import open_model
from detector.inference.merging import ANY_CLASS_IOU
from detector.inference.runtime import RuntimeOptions
from detector.inference.runtime_choice import start_runtime
from detector.inference.tiling import Tile
from tests.support.foreign_models import one_box, write_hugging_face, write_onnx
from tests.support.gpus import FakeCuda
from tests.support.models import tiny_model

LOWEST_SCORE = 0.005  # an untrained network scores about 0.01 everywhere
FRAME = np.random.default_rng(0).integers(200, 256, (64, 160, 3), np.uint8)
TILES = [Tile(0, 0, 96, 64), Tile(64, 0, 160, 64)]


def hugging_face(folder):
    pytest.importorskip("transformers", reason="the huggingface extra is not installed")
    return open_model(write_hugging_face(folder / "model"))


MODELS = {
    "TorchRuntime": lambda folder: tiny_model(arch="slim"),
    "OpenVinoRuntime": lambda folder: replace(tiny_model(arch="slim"), is_final=True),
    "CudaRuntime": lambda folder: tiny_model(arch="slim"),
    "OnnxRuntime": lambda folder: open_model(write_onnx(folder / "a.onnx", one_box("v8"))),
    "HuggingFaceRuntime": hugging_face,
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_runtime_meets_the_contract(kind, tmp_path, monkeypatch):
    device = CPU
    if kind == "CudaRuntime":
        device, cuda = Device("cuda"), FakeCuda(monkeypatch)
        cuda.captures_fail = True  # since its replays run nothing
    model, cancelled = MODELS[kind](tmp_path), threading.Event()
    runtime = start_runtime(model, RuntimeOptions(device, cancelled.is_set))
    assert type(runtime).__name__ == kind
    assert runtime.name and runtime.workers == 1 and min(runtime.tile_size) >= 64
    assert runtime.gains_from_batches == (kind == "CudaRuntime")

    # The second frame is the first once it is resized to its tiles. The third has one tile.
    frames = [FRAME, FRAME.repeat(2, axis=0).repeat(2, axis=1), FRAME[:, :96]]
    untouched = FRAME.copy()
    whole, resized, (alone,) = runtime.detect(frames, [TILES, TILES, TILES[:1]], LOWEST_SCORE)
    assert np.array_equal(FRAME, untouched)
    for found, twin, tile in zip(whole, resized, TILES, strict=True):
        assert len(found) and found.xyxy.shape == (len(found), 4)
        assert found.xyxy.dtype == found.scores.dtype == np.float32
        assert found.class_ids.dtype == np.int64
        assert set(found.class_ids) <= set(range(len(model.card.classes)))
        assert (found.xyxy[:, :2] >= tile[:2]).all() and (found.xyxy[:, 2:] <= tile[2:]).all()
        assert (np.diff(found.scores) <= 0).all() and found.scores[-1] >= LOWEST_SCORE
        assert np.triu(ious(found.xyxy, found.xyxy), 1).max() <= ANY_CLASS_IOU
        assert np.allclose(found.xyxy, twin.xyxy, atol=0.01)
    assert np.allclose(alone.xyxy, whole[0].xyxy, atol=0.01)
    assert [len(each) for each in runtime.detect([FRAME], [TILES], 0.999)[0]] == [0, 0]

    cancelled.set()
    with pytest.raises(Cancelled):
        runtime.detect([FRAME], [TILES], LOWEST_SCORE)
    cancelled.clear()
    ((again,),) = runtime.detect([FRAME[:, :96]], [TILES[:1]], LOWEST_SCORE)
    assert np.allclose(again.xyxy, alone.xyxy, atol=0.01)
