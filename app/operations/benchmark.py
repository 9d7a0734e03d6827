"""Measures where a frame's time goes and how fast a recording is examined, for `bench`."""

import gc
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil

from app.analysis.engine import Engine, EngineFrame
from app.analysis.planning import EVERY_FRAME
from app.flight.ingest.detection_sources import model_detections, model_method
from app.flight.ingest.importing import import_flight
from app.flight.ingest.recordings import read_recordings
from app.flight.store.flight import Flight
from app.home.model_library import open_for_detection
from app.operations.examining import examine
from app.system.threads.progress import Progress
from app.tracking.box_filter import LOWEST_SCORE, BoxFilter
from app.video.reader import read_file
from app.video.writer import writing_video
from detector.boxes import Detections
from detector.cores import leave_cores
from detector.images import Picture
from detector.inference.predictor import Predictor
from detector.inference.stage_timer import end_stage, timing_stages

SIZES = {"720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
STAGES = ("decode", "preprocess", "network", "merge", "track", "paint")
_RATE = 30
_LEAST_FRAMES = 4
_MEMORY_EVERY_S = 0.05

Paint = Callable[[Picture, Detections, Sequence[str]], None]


def measure_stages(
    pictures: Sequence[Picture],
    model: Path,
    device: str,
    paint: Paint,
    say: Callable[[str], None],
) -> dict[str, dict[str, Any]]:
    """Times each stage on the pictures at each size, using fewer of them at the larger sizes."""
    figures = {}
    for name, size in SIZES.items():
        say(f"Timing {name}")
        count = max(len(pictures) * SIZES["720p"][1] // size[1], _LEAST_FRAMES)
        with tempfile.TemporaryDirectory() as scratch:
            with writing_video(video := Path(scratch, "clip.mp4"), size, _RATE) as writer:
                for i in range(count):
                    resized = np.asarray(cv2.resize(pictures[i % len(pictures)], size), np.uint8)
                    writer.add_picture(resized, i / _RATE, (i + 1) / _RATE)
            stages = _stage_times(video, model, device, paint, say)
            gc.collect()  # or the last run's compiled networks count towards the next one's memory
            fps, peak_mb = _with_peak_memory_mb(partial(frames_a_second, video, model, device, say))
            gc.collect()
        figures[name] = stages | {"fps": round(fps, 2), "peak_memory_mb": peak_mb}
    return figures


def frames_a_second(video: Path, model: Path, device: str, say: Callable[[str], None]) -> float:
    """Returns the speed of `analyze --every-frame`, once the model is ready."""
    detection_source = model_detections(model, device, LOWEST_SCORE, say)
    detection_source.find(next(read_file(video, lambda: False)).pixels, 1, LOWEST_SCORE, 1.0)
    with tempfile.TemporaryDirectory() as scratch:
        import_flight(folder := Path(scratch, "flight"), read_recordings([video], say))
        with Flight(folder) as flight:
            started_s = time.perf_counter()
            examine(flight, detection_source, Progress(), say, planner=EVERY_FRAME)
            return flight.examinations()[0].totals()[0] / (time.perf_counter() - started_s)


def _stage_times(
    video: Path, model: Path, device: str, paint: Paint, say: Callable[[str], None]
) -> dict[str, Any]:
    """Times the stages one after another, each with all the cores. The first frame warms up."""
    leave_cores(0)
    predictor = Predictor(open_for_detection(model), device, notify=say)
    classes, shown = predictor.card.classes, BoxFilter(predictor.card.threshold)
    verification = model_method(model, predictor.card, LOWEST_SCORE).verification()
    engine = Engine(len(classes), LOWEST_SCORE, verification)
    frames = read_file(video, lambda: False)
    timings: list[Any] = []
    while True:
        with timing_stages() as spent_s:
            if not (frame := next(frames, None)):
                break
            end_stage("decode")
            time_s, pixels = frame
            (found,) = predictor.predict([pixels], LOWEST_SCORE)
            decoded = EngineFrame(time_s, time_s, len(timings) + 1, pixels.shape[1::-1], pixels)
            engine.track(engine.register(decoded).with_boxes(found))
            end_stage("track")
            paint(pixels, shown.apply(found, classes), classes)
            end_stage("paint")
        timings.append(spent_s)
    means = {f"{s}_ms": round(1e3 * statistics.mean(e[s] for e in timings[1:]), 1) for s in STAGES}
    return {"device": predictor.device_name} | means


def _with_peak_memory_mb(work: Callable[[], float]) -> tuple[float, int]:
    """Runs the work and samples its memory: the system's own peak would be the clip's encoding."""
    process, peak = psutil.Process(), 0
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(work)
        while wait([result], _MEMORY_EVERY_S).not_done:
            peak = max(peak, process.memory_info().rss)
    return result.result(), round(max(peak, process.memory_info().rss) / 1e6)
