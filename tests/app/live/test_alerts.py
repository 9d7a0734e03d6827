"""The truth stands in for the detector."""

import msgspec
import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.live.alerts import AlertRules, Watch
from app.live.records import Frame, Result
from app.live.running_count import RunningCount
from app.simulation.flight import SimulatedFlight
from app.tracking.box_filter import BoxFilter
from detector.boxes import Detections
from tests.support.counting import SIZE, through
from tests.support.flights import true_detections

METHOD = true_detections([]).method


def new_count(method=METHOD):
    count = RunningCount(method)
    count.rules = AlertRules(count)
    return count


def alerts_over(count, frames, watch, first=0, step=1, method=METHOD):
    alerts, detection_source = [], true_detections(frames)
    for number in range(first, len(frames), step):
        found = detection_source.find(None, number + 1, 0.1, 1)
        ids = np.array([method.classes.index(name) for name in METHOD.classes])[found.class_ids]
        frame = Frame(0, number, number / 10, 0, frames[number].pixels)
        count.adopt(method)
        count.add(Result(frame, Detections(found.xyxy, ids, found.scores), method, 0))
        alerts += count.rules.new_alerts(watch)
    return alerts


def test_one_alert_for_each_new_sighting_of_a_chosen_class(junction_frames):
    count = new_count()
    alerts = alerts_over(
        count, junction_frames, Watch(BoxFilter(0.6), frozenset({"person", "bus"}))
    )
    (alert,) = alerts  # the bus is under the threshold
    assert alert.anchor.class_name == "person" and alert.crop.startswith(b"\xff\xd8")
    count.decide(alert.track, "dismissed", "person")
    assert count.snapshot().count(BoxFilter(0.3)) == {"person": 0, "car": 4, "truck": 0, "bus": 1}
    assert alert.track not in count.undismissed_tracks()["id"]
    count.decide(alert.track, "confirmed", "truck")
    assert count.snapshot().count(BoxFilter(0.3))["truck"] == 1
    assert alert.track in count.undismissed_tracks()["id"]


def test_dismissing_a_second_alert_for_someone_confirmed_keeps_them_counted(junction_frames):
    count = new_count()
    first, second, *_ = alerts_over(
        count, junction_frames, Watch(BoxFilter(0.3), frozenset({"car"}))
    )
    tracks, row_of = count.linker._tracks.rows, count.linker._tracks.row_of
    tracks["sighting"][row_of[second.track]] = tracks["sighting"][row_of[first.track]]
    count.decide(first.track, "confirmed", "car")
    count.decide(second.track, "dismissed", "car")
    assert count.snapshot().count(BoxFilter(0.3))["car"] == 3
    count.decide(first.track, "dismissed", "car")
    assert count.snapshot().count(BoxFilter(0.3))["car"] == 2


def test_flying_over_again_raises_no_second_alert_even_with_another_model():
    route, duration_s = through((62, 56, 0, 48), (125, 56, 0, 48), (62, 56, 30, 48), speed=14)
    scene = SimulatedFlight(1, SIZE, route)
    scene.actors = [each for each in scene.actors if not each.speed_m_s and each.start_m[0] < 80]
    frames = [scene.frame_at(time_s) for time_s in np.arange(0, duration_s, 0.1)]
    count, watch = new_count(), Watch(BoxFilter(0.3), frozenset({"car"}))
    out = alerts_over(count, frames[:45], watch, step=2)
    other = msgspec.structs.replace(METHOD, name="other", classes=("boat", *METHOD.classes[::-1]))
    assert len(out) == len(frames[0].truth) > 3
    assert not alerts_over(count, frames, watch, first=46, step=2, method=other)
    assert count.method.name == "truth, then other" and count.method.classes[-1] == "boat"


def test_entering_a_zone_alerts_once_and_being_there_already_does_not(junction_frames):
    count, watch = new_count(), Watch(BoxFilter(0.3))
    alerts_over(count, junction_frames[:5], watch)
    zone = LineOrZone("crossing", 0.4, ((215, 125), (430, 125), (430, 220), (215, 220)))
    count.zones.append((zone, count.snapshot().frame_pose))
    alerts = alerts_over(count, junction_frames, watch, first=5)
    assert [(each.zone, each.anchor.class_name) for each in alerts] == [
        ("crossing", "car"),
        ("crossing", "bus"),
    ]


def test_people_raise_alerts_whatever_the_model_calls_them(junction_frames):
    method = msgspec.structs.replace(METHOD, classes=("Pedestrians", *METHOD.classes[1:]))
    count, watch = new_count(method), Watch(BoxFilter(0.6), frozenset({"person"}))
    detection_source, alerts = true_detections(junction_frames), []
    for number, each in enumerate(junction_frames):
        frame = Frame(0, number, number / 10, 0, each.pixels)
        result = Result(frame, detection_source.find(None, number + 1, 0.1, 1), method, 0)
        count.add(result)
        alerts += count.rules.new_alerts(watch)
    assert [each.anchor.class_name for each in alerts] == ["Pedestrians"]
