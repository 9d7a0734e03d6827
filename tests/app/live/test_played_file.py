from app.counting.lines_and_zones import LineOrZone
from app.flight.library import flight_folders
from app.flight.review.review import Review
from app.flight.store.edits import Anchor, Verdict
from app.live.played_file import PlayedFile
from tests.support.flights import examine_with, fail
from tests.support.walkers import LEFT, RIGHT, detections_for, write_walkers_video


def test_verdicts_and_zones_of_two_playings_reach_one_flight_and_count_once(tmp_path):
    video = write_walkers_video(tmp_path)
    for time_s in (0.5, 1.0):
        played = PlayedFile(video, fail)
        played.keep_verdict(Verdict(Anchor(time_s, LEFT, "person"), "confirmed"), b"")
        played.keep_verdict(Verdict(Anchor(time_s, RIGHT, "person"), "dismissed"), b"")
        played.keep_zones([LineOrZone("Zone 1", time_s, ((0, 0), (50, 0), (50, 50)))])
    (folder,) = flight_folders()
    examine_with(folder, detections_for("steady"))
    with Review(folder) as review:
        assert review.totals() == {"person": 1} and len(review.sightings.records) == 2
        assert [zone.name for zone in review.lines_and_zones.values()] == ["Zone 1", "Zone 2"]


def test_a_finds_live_number_joins_its_note_once(tmp_path):
    video, anchor = write_walkers_video(tmp_path), Anchor(0.5, LEFT, "person")
    for number in (4, 4, 7):
        PlayedFile(video, fail).keep_verdict(Verdict(anchor, "confirmed"), b"", f"Was #{number}.")
    (folder,) = flight_folders()
    examine_with(folder, detections_for("steady"))
    with Review(folder) as review:
        assert review.sightings.decision(review.row_at(anchor)).note == "Was #4. Was #7."
