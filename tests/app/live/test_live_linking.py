"""Live links tracks as they come, and takes a link back when it proves wrong."""

import numpy as np

from app.analysis.engine import EngineFrame, TrackedFrame
from app.live.alerts import AlertRules, Watch
from app.live.linking import LiveLinker
from app.live.records import Frame, Result
from app.live.running_count import RunningCount
from app.registration.registrar import Registration
from app.tracking.box_filter import BoxFilter
from detector.boxes import Detections
from detector.verification.verifier import Judgement
from tests.support import linking
from tests.support.linking import BLUE, CLASSES, Path
from tests.support.walkers import detections_for


def sightings_over_time(paths):
    """Returns, for each track, the sightings that it was in, in turn."""
    linker, history = LiveLinker(linking.THRESHOLD, linking.one_keyframe()), {}
    tracks = linking.tracks_of(paths)
    for seen, track_ids in linking.frames_of(paths):
        judgements = {
            row: Judgement("person", "", 0.9, linking.embedding_of(paths[track_id - 1]))
            for row, track_id in enumerate(track_ids.tolist())
            if track_id not in history
        }
        frame = EngineFrame(
            *(seen.time_s, seen.time_s, 0, seen.size, None),
            registration=Registration(seen.frame_pose),
            found=seen.found,
            colours=seen.colours,
            judgements=judgements,
        )
        tracks["last_s"][track_ids - 1] = seen.time_s
        changed = linker.add(TrackedFrame(frame, track_ids, tracks[track_ids - 1]), CLASSES)
        for track_id, sighting in changed[["id", "sighting"]].tolist():
            if history.setdefault(track_id, [])[-1:] != [sighting]:
                history[track_id].append(sighting)
    return history


def test_each_return_joins_at_once_and_a_stranger_never_does():
    paths = [
        Path(0, 3, (400, 300), (580, 300)),
        Path(4, 12, (640, 300), (1000, 300)),
        Path(13, 15, (1040, 300), (1140, 300)),
        Path(16, 18, (1180, 300), (1240, 300), BLUE),
    ]
    assert sightings_over_time(paths) == {1: [1], 2: [1], 3: [1], 4: [4]}


def test_a_faint_track_that_was_linked_first_does_not_keep_the_real_one_out():
    paths = [
        Path(0, 3, (400, 300), (580, 300)),
        Path(3.4, 12, (604, 300), (1120, 300), score=0.3),
        Path(11.4, 14, (1080, 380), (1240, 380)),
    ]
    assert sightings_over_time(paths) == {1: [1], 2: [1], 3: [1]}


def test_one_who_was_taken_for_a_shadow_gets_a_sighting_on_walking_off():
    class Companion(Path):
        def box_at(self, time_s):
            return super().box_at(max(time_s, 8) - 8)

    paths = [
        Path(0, 20, (600, 300), (600, 300)),
        Companion(0, 20, (610, 305), (1200, 305), score=0.6),
    ]
    assert sightings_over_time(paths) == {1: [1], 2: [1, 2]}


def test_a_walker_who_is_hidden_for_a_while_raises_one_alert():
    count = RunningCount(detections_for("steady").method)
    rules, watch = AlertRules(count), Watch(BoxFilter(0.3), frozenset({"person"}))
    pixels, alerts, track_ids = np.zeros((180, 320, 3), np.uint8), [], set()
    for number in range(35):
        left = 30 + 6 * number
        xyxy = np.float32([(left, 60, left + 16, 100)])[: not 10 < number < 24]
        found = Detections(xyxy, np.zeros(len(xyxy), int), np.full(len(xyxy), 0.9, np.float32))
        tracked = count.add(Result(Frame(0, number, number / 5, 0, pixels), found, count.method, 0))
        track_ids.update(tracked.track_ids)
        alerts += rules.new_alerts(watch)
    assert len(track_ids) == 2 and len(alerts) == 1
    assert count.snapshot().count(watch.box_filter) == {"person": 1}
