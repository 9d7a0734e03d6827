import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np
import pytest

from app.home.model_library import open_for_detection
from detector import devices
from detector.errors import UserError
from detector.images import write_jpeg
from detector.inference import cached_model, openvino_conversion, openvino_runtime
from detector.inference.conversion_cache import ConversionCache
from detector.inference.loading import open_model
from detector.inference.predictor import Predictor
from detector.models.checkpoint import save_model
from tests.support.models import tiny_model

PICTURE = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)


@pytest.fixture
def cache(tmp_path):
    return ConversionCache(tmp_path / "Zwischen 药品")


@pytest.fixture
def path(tmp_path):
    save_model(tiny_model(arch="slim", width=0.25), tmp_path / "yard.safetensors")
    return tmp_path / "yard.safetensors"


@pytest.fixture
def conversions(monkeypatch):
    done, convert = [], openvino_conversion.convert
    monkeypatch.setattr(openvino_conversion, "convert", lambda x: done.append(x) or convert(x))
    return done


def scores(path, cache):
    return Predictor(open_model(path, cache), "cpu").predict([PICTURE], 0.001)[0].scores.tolist()


def test_a_model_is_converted_once_for_the_same_weights_converter_and_processor(
    path, cache, conversions, monkeypatch
):
    first = scores(path, cache)
    assert first and scores(path, cache) == first and len(conversions) == 1
    save_model(tiny_model(arch="slim", width=0.25, seed=1), path)
    assert scores(path, cache) != first and len(conversions) == 2
    monkeypatch.setattr(cached_model, "_CONVERTER_SOURCES", ["models/heads.py"])
    assert scores(path, cache) and len(conversions) == 3
    target = openvino_runtime.describe_target()
    monkeypatch.setattr(openvino_runtime.openvino, "__version__", "2099.1")
    assert scores(path, cache) and len(conversions) == 4
    monkeypatch.undo()
    has_int8 = openvino_runtime.gains_from_int8()
    monkeypatch.setattr(openvino_runtime, "gains_from_int8", lambda: not has_int8)
    assert openvino_runtime.describe_target() != target


def test_a_conversion_that_openvino_refuses_is_replaced(path, cache, conversions, monkeypatch):
    expected = scores(path, cache)
    nonsense = msgspec.msgpack.encode(openvino_runtime.Converted("fp32", b"nonsense"))
    monkeypatch.setattr(ConversionCache, "read", lambda *_: nonsense)
    assert scores(path, cache) == expected and len(conversions) == 2


def test_a_model_that_is_damaged_or_swapped_is_refused_and_not_cached(path, cache):
    scores(path, cache)
    path.write_bytes(path.read_bytes()[:-2] + b"\x01\x02")
    with pytest.raises(UserError, match="damaged"):
        scores(path, cache)
    opened = open_model(path, cache)
    save_model(tiny_model(arch="slim", width=0.25, seed=1), path)
    with pytest.raises(UserError, match="changed while"):
        Predictor(opened, "cpu")
    assert len(list(cache.folder.iterdir())) == 1


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-1], lambda x: x[:-1] + b"?"])
def test_a_damaged_entry_reads_as_absent(cache, damage):
    cache.write("key", b"content")
    (entry,) = cache.folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.read("key") is None
    cache.write("key", b"content")
    assert cache.read("key") == b"content"


def test_a_folder_that_cannot_be_written_keeps_nothing(cache):
    cache.folder.write_text("a file is in the way")
    cache.write("key", b"content")
    assert cache.read("key") is None


def test_the_least_recently_used_entries_make_room(tmp_path):
    cache = ConversionCache(tmp_path, limit_bytes=2500)
    for age_s, key in enumerate(["used", "unused"]):
        cache.write(key, bytes(1000))
        os.utime(cache._path(key), (age_s, age_s))
    cache.read("used")
    cache.write("new", bytes(1000))
    cache.write("huge", bytes(3000))
    assert [key for key in ("used", "unused", "new", "huge") if cache.read(key)] == ["used", "new"]


def test_writers_that_race_leave_whole_entries(tmp_path):
    cache = ConversionCache(tmp_path, limit_bytes=250_000)

    def write_and_read(number):
        key, content = str(number % 3), bytes([number % 3]) * 100_000
        cache.write(key, content)
        return cache.read(key) in (content, None)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(write_and_read, range(24)))
    assert 0 < sum(entry.stat().st_size for entry in tmp_path.iterdir()) <= cache.limit_bytes


def test_detect_needs_no_torch_for_a_size_that_it_has_never_seen(path, tmp_path):
    Predictor(open_for_detection(path), "cpu")
    write_jpeg(tmp_path / "a.jpg", PICTURE)
    device = "cpu" if devices._may_have_gpu() else "auto"
    work = "import sys; from app.cli import main; sys.exit(main() or 'torch' in sys.modules)"
    command = ["detect", tmp_path / "a.jpg", "--model", path, "--device", device]
    root = Path(__file__).parents[3]
    subprocess.run([sys.executable, "-c", work, *command], cwd=root, check=True)
