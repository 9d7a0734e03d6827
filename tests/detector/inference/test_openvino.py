import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from app.home.model_library import find_model
from app.simulation.flight import SimulatedFlight
from detector.devices import CPU
from detector.errors import Cancelled, UserError
from detector.inference import openvino_runtime
from detector.inference.loading import open_model
from detector.inference.openvino_conversion import convert
from detector.inference.openvino_runtime import OpenVinoRuntime, gains_from_int8
from detector.inference.predictor import Predictor
from detector.inference.runtime import RuntimeOptions
from detector.inference.torch_runtime import TorchRuntime
from detector.models.architecture import ARCHITECTURES
from tests.support.footage import share_found
from tests.support.models import enliven, tiny_model


@pytest.fixture(scope="module")
def pixels():
    return SimulatedFlight(size=(768, 432)).frame_at(3).pixels


@pytest.fixture(scope="module")
def fast():
    return open_model(find_model("starter-fast"))


def same(a, b):
    return np.array_equal(a.xyxy, b.xyxy) and np.array_equal(a.scores, b.scores)


@pytest.mark.parametrize(
    "changes",
    [{"arch": name} for name in ARCHITECTURES if name != "yolov3"]
    + [{"arch": "slim", "attention": "eca", "context": "rfb", "levels": 1}, {"arch": "tiny"}],
    ids=lambda changes: "-".join(map(str, changes.values())),
)
def test_every_kind_of_network_proposes_what_it_does_in_torch(changes, pixels):
    network, picture = enliven(tiny_model(("a", "b"), **changes).network), pixels[:130, 220:0:-1]
    for head in network.heads:
        head.predict.weight.data *= 20
    in_torch = TorchRuntime(network, CPU, bool)
    scores = np.sort(in_torch.propose(picture, 0).scores)[-60:]
    lowest = scores[np.diff(scores).argmax() :][:2].mean()
    expected = in_torch.propose(picture, lowest)
    in_openvino = OpenVinoRuntime(convert(network), network.architecture, RuntimeOptions())
    found = in_openvino.propose(picture, lowest)
    assert len(expected) and np.array_equal(found.class_ids, expected.class_ids)
    assert np.allclose(found.xyxy, expected.xyxy, rtol=1e-3, atol=0.01)
    assert np.allclose(found.scores, expected.scores, rtol=1e-3)


@pytest.mark.skipif(not gains_from_int8(), reason="this processor runs in fp32")
@pytest.mark.parametrize("name", ["starter", "starter-fast"])
def test_a_bundled_model_finds_the_same_objects_in_int8(name, pixels):
    model = open_model(find_model(name))
    rounded, exact = Predictor(model, "cpu"), Predictor(replace(model, is_final=False), "cpu")
    assert (rounded.device_name, exact.device_name) == ("CPU (OpenVINO, int8)", "CPU")
    for one, other in ((rounded, exact), (exact, rounded)):
        (sure,), (likely,) = one.predict([pixels], 0.5), other.predict([pixels], 0.4)
        assert len(sure) > 5 and share_found(sure.xyxy, likely.xyxy, 0.7) > 0.95


def test_workers_give_the_very_boxes_of_one_thread(fast, pixels):
    frames = [np.roll(pixels, 9 * i, axis=1) for i in range(6)]
    expected = Predictor(fast, "cpu").predict(frames, 0.1)
    predictor = Predictor(fast, "cpu", work="recording")
    with ThreadPoolExecutor(3) as threads:
        found = threads.map(lambda frame: predictor.predict([frame], 0.1)[0], frames)
    assert all(map(same, found, expected)) and not same(*expected[:2])


def test_a_frames_boxes_do_not_depend_on_the_sizes_that_came_before(fast, pixels):
    pictures = [pixels, pixels[:200, :330], pixels[:431, :97], pixels]
    predictor = Predictor(fast, "cpu")
    found = [predictor.predict([picture], 0.1)[0] for picture in pictures]
    assert len(found[1]) and same(found[0], found[3])
    assert same(found[1], Predictor(fast, "cpu").predict([pictures[1]], 0.1)[0])


def test_a_recordings_workers_each_get_a_share_of_the_cores(fast, monkeypatch):
    monkeypatch.setattr(openvino_runtime, "usable_cores", lambda: 2)
    converted, architecture = convert(fast.network), fast.card.architecture
    for parallel, workers in ((True, 2), (False, 1)):
        runtime = OpenVinoRuntime(converted, architecture, RuntimeOptions(parallel_frames=parallel))
        assert runtime.workers == workers
        assert int(str(runtime._compiled.get_property("NUM_STREAMS"))) == workers


def test_the_tiles_of_one_frame_are_shared_among_the_workers(fast, pixels, monkeypatch):
    monkeypatch.setattr(openvino_runtime, "_TILE_SIZE", (448, 448))
    (expected,) = Predictor(fast, "cpu").predict([pixels], 0.1)
    monkeypatch.setattr(openvino_runtime, "usable_cores", lambda: 2)
    both_running, run = threading.Barrier(2, timeout=30), OpenVinoRuntime._run

    def run_together(runtime, tile):
        if len(tile) > 400:  # the two tiles of the finest level
            both_running.wait()
        return run(runtime, tile)

    monkeypatch.setattr(OpenVinoRuntime, "_run", run_together)
    (found,) = Predictor(fast, "cpu", work="recording").predict([pixels], 0.1)
    assert len(found) and same(found, expected)


def test_cancelling_leaves_the_predictor_usable(fast, pixels):
    cancelled = threading.Event()
    predictor = Predictor(fast, "cpu", cancelled=cancelled.is_set)
    (before,) = predictor.predict([pixels])
    cancelled.set()
    with pytest.raises(Cancelled):
        predictor.predict([pixels])
    cancelled.clear()
    assert same(predictor.predict([pixels])[0], before)


def test_results_that_are_not_numbers_are_refused(pixels):
    model = replace(tiny_model(arch="slim"), is_final=True)
    model.network.heads[0].predict.bias.data[0] = torch.inf
    with pytest.raises(UserError, match="not numbers"):
        Predictor(model, "cpu").predict([pixels[:64, :64]])
