import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from app.flight.review.review import Review
from app.flight.store.database import FILE_NAME
from app.flight.store.segments import MissingFootage
from app.operations import examination_pass
from app.simulation.flight import Camera, SimulatedFlight
from app.system.threads.progress import Progress
from detector.errors import Cancelled
from tests.support.counting import sloppy, through
from tests.support.flights import (
    SIZE,
    examine_with,
    make_flight,
    true_detections,
    write_timed_video,
)


def results(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as database:
        tables = ("frames", "places", "sketches", "tracks", "crops", "spans")
        return [sorted(database.execute(f"SELECT * FROM {table}")) for table in tables]


def test_a_run_that_is_cancelled_or_crashes_ends_exactly_as_an_unbroken_one(tmp_path, monkeypatch):
    route, duration_s = through((62, 56, 0, 48), (110, 60, 30, 48), (62, 56, 60, 48), speed=18)
    scene, times_s = SimulatedFlight(1, SIZE, route), np.arange(0, duration_s, 0.1)
    frames = [scene.frame_at(time_s) for time_s in times_s]
    videos = [
        write_timed_video(tmp_path / f"{i}.mp4", [f.pixels for f in part], times_s[: len(part)])
        for i, part in enumerate((frames[:30], frames[30:]))
    ]
    stops = {}

    def erring(found, number):
        if stop := stops.pop(number, None):
            raise stop
        return sloppy(found.xyxy, found.class_ids, SIZE, np.random.default_rng(number))[0]

    detection_source = true_detections(frames, change=erring)
    unbroken = results(make_flight(tmp_path / "unbroken", videos, detection_source))
    assert len(unbroken[1]) > 5

    monkeypatch.setattr(examination_pass, "SAVE_EVERY_S", 0.05)
    stops |= {1: Cancelled, 9: Cancelled, 22: SystemExit, 31: Cancelled, 44: SystemExit}
    folder = make_flight(tmp_path / "broken", videos)
    for stop in list(stops.values()):
        with pytest.raises(stop):
            examine_with(folder, detection_source)
        with Review(folder) as review:
            assert review.unexamined()[-1][1] == review.flight.duration_s
    examine_with(folder, detection_source)
    assert results(folder) == unbroken


def test_the_finished_examination_stays_on_show_until_the_next_has_finished(
    flight, junction_frames
):
    progress = Progress()

    def cancelling(found, number):
        progress.cancelled = number >= 5
        return found

    with pytest.raises(Cancelled):
        examine_with(flight, true_detections(junction_frames, "other", cancelling), progress)
    with Review(flight) as review:
        assert review.examination.method.name == "truth" and not review.unexamined()


def test_a_video_taken_away_leaves_the_run_unfinished(junction_video, junction_frames, tmp_path):
    video = shutil.copy(junction_video, tmp_path / "a.mp4")

    def pulling_the_card(found, number):
        if number == 5:
            video.write_bytes(b"")
        return found

    with pytest.raises(MissingFootage):
        make_flight(
            tmp_path / "f", [video], true_detections(junction_frames, change=pulling_the_card)
        )
    with Review(tmp_path / "f") as review:
        assert not review.examination.finished


def test_overlapping_stills_count_each_car_once_and_a_bad_one_costs_only_itself(tmp_path):
    views = [(60, 56, 0), (72, 58, 0.4), (66, 52, 3.0)]
    scene = SimulatedFlight(1, SIZE, lambda t: Camera(*views[int(t)], 48))
    scene.actors = [actor for actor in scene.actors if not actor.speed_m_s]
    frames = [scene.frame_at(number) for number in range(3)]
    paths = [tmp_path / f"{number}.jpg" for number in range(4)]
    for frame, path in zip(frames, paths, strict=False):
        Image.fromarray(frame.pixels).save(path, quality=95)
    paths[3].write_bytes(paths[0].read_bytes()[:3000])
    problems = []
    examine_with(
        make_flight(tmp_path / "f", paths), true_detections(frames), notify=problems.append
    )
    cars = {actor for frame in frames for actor in frame.actor_ids}
    with Review(tmp_path / "f") as review:
        assert (
            review.totals() == {"car": len(cars)}
            and len(cars) < sum(len(f.truth) for f in frames) / 2
        )
        assert len(review.unexamined()) == 1 and "3.jpg" in problems[0] and not review.gaps()


def test_progress_tells_the_time_left(monkeypatch):
    progress, now = Progress(), iter(range(0, 100, 6))
    report = progress.begin("Examining")
    with monkeypatch.context() as patch:
        patch.setattr("time.monotonic", lambda: next(now))
        for share in (0.50, 0.51, 0.52):  # as when resumed half way
            report(share)
    assert str(progress) == "Examining, 52%, about 5 min left"
