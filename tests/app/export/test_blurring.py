"""Blurring searches every frame that it shows, whichever frames the examination searched."""

import numpy as np
import pytest

from app.analysis.planning import ADAPTIVE, FIRST_PASS, Sampling
from app.export import people_search
from app.export.blurring import PeopleBlur
from app.export.request import ExportFormat, Request
from app.flight.ingest.detection_sources import model_method
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.home import model_library
from app.operations.exports import export
from app.simulation.traffic import CLASSES
from app.video.files import VideoFile
from detector.boxes import Detections
from detector.errors import Cancelled, UserError
from detector.models.card import Card
from tests.support.flights import examine_with, true_detections

GLIMPSE = (100, 200, 140, 240)
"""The box of a person who is found in one skipped frame only, at 2.2 s."""


@pytest.fixture
def searched_s(monkeypatch, junction_frames, tmp_path):
    """Installs the flight's model, and holds the times of the frames that it has searched."""
    times_s, source = [], true_detections(junction_frames)
    small = np.array([frame.pixels[::8, ::8] for frame in junction_frames], int)

    def find(pixels, *_):
        index = np.abs(small - pixels[::8, ::8]).sum(axis=(1, 2, 3)).argmin()
        times_s.append(index / 10)
        found = Detections(np.float32([GLIMPSE]), np.zeros(1, int), np.float32([0.2]))
        return found if index == 22 else Detections.empty()

    monkeypatch.setattr(model_library, "installed_models", lambda: {"truth": tmp_path / "its path"})
    monkeypatch.setattr(
        people_search, "model_detections", lambda *_: type(source)(source.method, find)
    )
    return times_s


def blurred(folder, kind, out, progress=lambda share: None, **choices):
    request = Request(kind, (folder,), out, layers=frozenset(), blur_people=True, **choices)
    export(request, progress)
    return out


def test_a_person_in_one_skipped_frame_is_hidden_around_it_and_no_count_changes(
    sampled, searched_s, junction_frames
):
    noise = np.random.default_rng(0).integers(0, 255, (272, 480, 3), np.uint8)
    with Review(sampled) as review:
        totals, blur = review.totals(), PeopleBlur(review, [(1.5, 3)], lambda share: None)
        assert searched_s == pytest.approx(np.arange(12, 33) / 10)
        for number in range(15, 30):
            blur.apply(pixels := noise.copy(), number / 10)
            assert (pixels[210:230, 110:130].std() < 20) == (19 <= number <= 25), number
            left, top, right, bottom = junction_frames[number].truth.xyxy[-1].astype(int)
            assert pixels[top:bottom, left:right].std() < 50  # the person who has a track
        blur.apply(pixels := noise.copy(), 4.2)
        assert not pixels.any()
        review.reload()
        assert review.totals() == totals and len(review.flight.examinations()) == 1


def test_a_clip_is_searched_first_with_progress_and_can_be_cancelled(sampled, searched_s, tmp_path):
    def cancel(share):
        if share > 0.2:
            raise Cancelled

    with pytest.raises(Cancelled):
        blurred(sampled, ExportFormat.CLIP, tmp_path / "a.mp4", cancel)
    assert 10 < len(searched_s) < 25 and not (tmp_path / "a.mp4").exists()
    shares = []
    out = blurred(sampled, ExportFormat.CLIP, tmp_path / "a.mp4", shares.append, from_s=5.25)
    assert shares == sorted(shares)
    with VideoFile(out) as video:
        assert [frame.pixels.mean() > 40 for frame in video.frames_from(0)] == [True] * 8


def test_a_report_searches_around_its_crops(sampled, searched_s, tmp_path):
    blurred(sampled, ExportFormat.REPORT, tmp_path / "a.html")
    with Review(sampled) as review:
        for best_s in review.sightings.records["best_s"].tolist():
            assert {round(best_s, 1), round(best_s + 0.2, 1)} <= set(searched_s)
    assert len(set(searched_s)) == len(searched_s)


def test_the_model_is_needed_only_where_frames_were_not_searched(
    sampled, junction_frames, tmp_path
):
    examine_with(sampled, true_detections(junction_frames), planner=Sampling(from_s=1, to_s=3))
    blurred(sampled, ExportFormat.SNAPSHOT, tmp_path / "a.png", from_s=2.2)
    with pytest.raises(UserError, match=r"needs truth, which .* is no longer there"):
        blurred(sampled, ExportFormat.SNAPSHOT, tmp_path / "b.png", from_s=4)
    assert not (tmp_path / "b.png").exists()


@pytest.mark.parametrize("planner", [ADAPTIVE, FIRST_PASS])
def test_a_planners_quick_searches_do_not_count(flight, searched_s, tmp_path, planner):
    with Flight(flight) as opened:
        opened.shown_examination().save_passes([planner])
    blurred(flight, ExportFormat.SNAPSHOT, tmp_path / "a.png", from_s=2.2)
    assert searched_s == pytest.approx(np.arange(19, 26) / 10)


def test_a_model_that_was_given_as_a_file_is_found_again(sampled, searched_s, tmp_path):
    (model := tmp_path / "own.onnx").write_bytes(b"weights")
    with Flight(sampled) as flight:
        flight.shown_examination().amend(model_method(model, Card(classes=CLASSES), 0.2))
    blurred(sampled, ExportFormat.SNAPSHOT, tmp_path / "a.png", from_s=2.2)
    assert 2.2 in searched_s
    model.unlink()
    with pytest.raises(UserError, match="needs own"):
        blurred(sampled, ExportFormat.SNAPSHOT, tmp_path / "b.png", from_s=2.2)
