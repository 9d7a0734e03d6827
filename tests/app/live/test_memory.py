"""A feed has no end, so Live must let go of what it no longer needs."""

import gc
import platform
import tracemalloc

import numpy as np
import pytest

from app.live.channel import Listeners
from app.live.records import Frame, Result
from app.live.run import LiveRun
from app.live.running_count import RunningCount
from app.tracking.box_filter import BoxFilter
from app.ui.live_bench import own_memory_mb
from detector.boxes import Detections
from tests.support.waiting import wait_until
from tests.support.walkers import detections_for


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is asked to")
def test_free_pages_between_blocks_in_use_go_back_to_the_system(tiny_file, monkeypatch):
    monkeypatch.setattr("app.system.memory._TRIM_EVERY_S", 0.05)
    run = LiveRun(Listeners(lambda: None, print), str(tiny_file))
    try:
        wait_until(lambda: not run.status().loading_model)
        blocks = [np.ones(100_000, np.uint8) for _ in range(2000)]
        full_mb = own_memory_mb()
        blocks = blocks[::20]
        wait_until(lambda: own_memory_mb() < full_mb - 150)
        assert all(block.all() for block in blocks)
    finally:
        run.close(5)


def test_a_track_that_ended_long_ago_takes_little_more_than_its_record():
    count, pixels = RunningCount(detections_for("steady").method), np.zeros((180, 320, 3), np.uint8)
    xyxy = np.float32([(x, y, x + 8, y + 20) for x in range(20, 300, 35) for y in (30, 80, 130)])
    found = Detections(xyxy, np.zeros(len(xyxy), int), np.full(len(xyxy), 0.9, np.float32))

    def bytes_after(visits):
        for time_s in (200 * visit + step / 5 for visit in visits for step in range(4)):
            count.add(
                Result(Frame(0, round(5 * time_s), time_s, 0, pixels), found, count.method, 0)
            )
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    bytes_after(range(10))
    tracemalloc.start()
    try:
        early, late = bytes_after(range(10, 21)), bytes_after(range(21, 42))
    finally:
        tracemalloc.stop()
    assert count.snapshot().count(BoxFilter(0.3)) == {"person": 42 * len(xyxy)}
    assert (late - early) / (21 * len(xyxy)) < 450
