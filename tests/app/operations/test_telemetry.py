from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from app.flight.ingest.attaching import detach, set_offset
from app.flight.review.remarks import position_remarks
from app.flight.review.review import Review
from app.flight.store.edits import Bookmark
from app.flight.store.flight import Flight
from app.operations.telemetry import attach_files, make_card_flight
from app.system.threads.progress import Progress
from detector.errors import UserError
from tests.support.flights import examine_with, fail, numbered_pictures, write_timed_video
from tests.support.oblique import PLACES, TILTED, car_of, errors_and_radii, swap_telemetry


def attach(folder, *paths):
    return attach_files(folder, paths, fail, Progress())


def median_error_m(review, start_s=0):
    return np.median(errors_and_radii(TILTED, review, start_s)[0])


@pytest.fixture
def no_angles(tilted, tmp_path):
    swap_telemetry(tilted, TILTED.write_srt(tmp_path / "a.srt", gimbal=False))
    return tilted


@pytest.mark.parametrize(
    ("fault", "remark"),
    [({}, ""), ({"gimbal_astray_deg": 170}, "compass is used"), ({"nose_aside_deg": 60}, "")],
    ids=["sound", "gimbal heading astray", "gimbal panned aside"],
)
def test_a_log_supplies_the_angles_though_its_clock_is_out(no_angles, tmp_path, fault, remark):
    attach(no_angles, TILTED.write_log(tmp_path / "log.csv", late_s=7203.4, **fault))
    with Review(no_angles) as review:
        (log,) = review.flight.geodata.attached.values()
        assert log.alignment == "track" and log.offset_s == pytest.approx(-7203.4, abs=0.11)
        assert median_error_m(review) < 0.6
        remarks = "".join(position_remarks(review, np.flatnonzero(review.counted)))
        assert remark in remarks if remark else not remarks


def test_another_flights_log_is_refused(no_angles, tmp_path):
    log = replace(TILTED, origin=PLACES["Alps"]).write_log(tmp_path / "log.csv")
    with pytest.raises(UserError, match="does not follow the track"):
        attach(no_angles, log)
    with Flight(no_angles) as flight:
        assert not flight.geodata.attached


def test_a_log_alone_is_aligned_and_can_be_moved_and_removed(tilted, tmp_path):
    swap_telemetry(tilted, None)
    with pytest.raises(UserError, match="runs from 2026-06-02"):
        attach(tilted, TILTED.write_log(tmp_path / "log.csv", late_s=86_400))
    for _ in range(2):
        attach(tilted, TILTED.write_log(tmp_path / "log.csv", late_s=1.5))
    with Review(tilted) as review:
        ((log_id, log),) = review.flight.geodata.attached.items()
        assert log.alignment == "pictures" and log.offset_s == pytest.approx(-1.5, abs=0.21)
        set_offset(review.flight, log_id, 0)
        review.reload()
        assert median_error_m(review) > 5
        detach(review.flight, [log_id])
        review.reload()
        assert review.position(0) is None and review.totals()["car"] > 15


def test_the_cards_video_gives_positions_to_a_recording_and_takes_its_verdicts(tilted, tmp_path):
    swap_telemetry(tilted, None)
    card_s = np.arange(1.3, 7, 0.1)
    video = TILTED.write_video(tmp_path / "DJI_0007.MP4", card_s, (480, 270))
    TILTED.write_srt(tmp_path / "DJI_0007.SRT", card_s, zone_h=-5000)
    with Review(tilted) as live:
        best_s = live.sightings.records["best_s"]
        kept, wrong = np.flatnonzero(live.counted & (best_s > 2) & (best_s < 6.5))[:2]
        cars = car_of(TILTED, live, kept), car_of(TILTED, live, wrong)
        live.decide(kept, "confirmed", "van")
        live.write_note(live.sightings.anchor(kept), "ladder")
        live.decide(wrong, "dismissed")
        live.edit(Bookmark(3, "here"))
        live.flight.change(started=live.flight.facts.started + timedelta(minutes=7))

    def verdicts(review, start_s=0):
        return {
            car_of(TILTED, review, row, start_s): (each.standing, each.class_name, each.note)
            for row in range(len(review.sightings.records))
            if (each := review.sightings.decision(row)).standing != "unreviewed"
        }

    expected = {cars[0]: ("confirmed", "van", "ladder"), cars[1]: ("dismissed", "", "")}
    card = attach(tilted, video)
    assert list(card.starts_s.values()) == [pytest.approx(1.3, abs=0.11)]
    with Review(tilted) as live:
        assert verdicts(live) == expected and median_error_m(live) < 2  # 0.1 s of the turn
    for _ in range(2):
        folder = make_card_flight(tilted, card, tmp_path / "card", Progress())
    examine_with(folder, TILTED.detection_source(card_s))
    with Review(folder) as review:
        assert verdicts(review, 1.3) == expected and median_error_m(review, 1.3) < 0.3
        assert list(review.bookmarks.values()) == [Bookmark(pytest.approx(1.7, abs=0.15), "here")]

    other = write_timed_video(tmp_path / "other.mp4", numbered_pictures(10), card_s[:10])
    with pytest.raises(UserError, match="could not be found in the pictures"):
        attach(tilted, other)
