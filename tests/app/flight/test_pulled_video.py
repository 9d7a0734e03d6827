"""A card that is pulled out looks like the end of its file, and must never be taken for that."""

import shutil

import pytest

from app.export.request import ExportFormat, Request
from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.footage import Footage
from app.flight.store.labels import Label, as_box
from app.flight.store.proxies import make_proxy
from app.flight.store.segments import MissingFootage
from app.operations.exports import export
from tests.support.flights import make_flight


@pytest.fixture
def card(junction_video, tmp_path):
    return shutil.copy(junction_video, tmp_path / "a.mp4")


@pytest.fixture
def review(card, tmp_path):
    with Review(make_flight(tmp_path / "f", [card])) as opened:
        yield opened


@pytest.fixture
def pull(card):
    """As the progress of any work, which only begins once the file is open."""
    return lambda share: share and card.write_bytes(b"")


def test_no_short_clip_is_saved_as_whole(review, pull, tmp_path):
    with pytest.raises(MissingFootage):
        export(
            Request(ExportFormat.CLIP, (review.flight.folder,), tmp_path / "out" / "clip.mp4"), pull
        )
    assert not list((tmp_path / "out").iterdir())


def test_no_short_proxy_is_kept(review, pull):
    with pytest.raises(MissingFootage):
        make_proxy(review.flight.folder, review.flight.segments[0], pull)
    assert not list((review.flight.folder / "proxies").iterdir())


def test_no_earlier_frame_stands_in_for_the_one_asked_for(review, pull):
    with Footage(review.flight.folder, review.flight.segments) as footage:
        footage.shot_at(0)
        pull(1)
        with pytest.raises(MissingFootage):
            for second in range(6):
                assert footage.shot_at(second).time_s == second


def test_a_drawn_box_is_followed_again_later(review, pull, junction_frames):
    corrections = Corrections(review)
    corrections.draw(0.0, Label(as_box(junction_frames[0].truth.xyxy[0]), "tram"))
    with pytest.raises(MissingFootage):
        corrections.propagation.make(corrections.frame(0), pull)
    assert corrections.propagation.missing(corrections.frame(0))
