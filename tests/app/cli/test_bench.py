import mmap
import sys

import pytest

from app.cli.system import bench
from app.ui.live_bench import own_memory_mb


def test_every_stage_is_timed_at_every_size(skytally, qapp, clip, monkeypatch):
    monkeypatch.setattr(
        "app.operations.benchmark.SIZES", {"720p": (320, 180), "1080p": (480, 270)}, raising=True
    )
    options = ("--frames", 4, "--minutes", 0, "--video", clip, "--model", "starter-fast")
    stages = skytally("bench", *options, "--json").json["stages"]
    assert list(stages["sizes"]) == ["720p", "1080p"]
    for figures in stages["sizes"].values():
        times = {key.removesuffix("_ms"): value for key, value in figures.items() if "_ms" in key}
        assert list(times) == ["decode", "preprocess", "network", "merge", "track", "paint"]
        assert times["network"] > 0 < figures["fps"] and figures["peak_memory_mb"] > 100
    assert "Network, ms" in bench._stage_table(**stages)


def test_a_bench_of_nothing_or_of_no_video_is_refused(skytally, tmp_path):
    assert "nothing to measure" in skytally("bench", "--frames", 0, "--minutes", 0).err
    assert "does not exist" in skytally("bench", "--video", tmp_path / "none.mp4").err


@pytest.mark.parametrize(
    ("drops", "text"),
    [
        ((0, 0, None), "none made"),
        ((2, 0, None), "0 of 2 recovered"),
        ((2, 1, 0.0), "1 of 2 recovered, at worst 0.0 s after the next keyframe"),
    ],
)
def test_a_time_to_recover_is_given_only_if_there_is_one(drops, text):
    assert bench._drops_text(*drops) == text


@pytest.mark.skipif(sys.platform == "darwin", reason="it counts a file that only one process maps")
def test_the_pages_of_a_file_do_not_count_as_memory(tmp_path):
    (path := tmp_path / "library").write_bytes(bytes(60_000_000))
    before_mb = own_memory_mb()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as pages:
        assert not any(pages[:: mmap.PAGESIZE]) and own_memory_mb() < before_mb + 20
    with mmap.mmap(-1, 60_000_000, access=mmap.ACCESS_COPY) as pages:
        pages[:: mmap.PAGESIZE] = b"x" * len(pages[:: mmap.PAGESIZE])
        assert own_memory_mb() > before_mb + 40
