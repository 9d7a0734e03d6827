import shutil

import pytest

from app.flight.store.flight import Flight
from app.operations.footage_copies import copy_footage_in, is_on_another_drive
from app.system.threads.progress import Progress
from detector.errors import Cancelled, UserError
from tests.support.flights import make_flight


@pytest.fixture
def folder(tmp_path, clip):
    (tmp_path / "card").mkdir()
    shutil.copy(clip, tmp_path / "card")
    return make_flight(tmp_path / "flight", [tmp_path / "card" / clip.name])


def footage(folder):
    with Flight(folder) as flight:
        return flight.segments[0].locate(folder).resolve()


def test_a_cancelled_copy_changes_nothing_and_a_second_copies_nothing(folder, clip):
    on_card = footage(folder)
    progress = Progress(lambda text: setattr(progress, "cancelled", "%" in text))
    with pytest.raises(Cancelled):
        copy_footage_in(folder, progress)
    assert footage(folder) == on_card and not list((folder / "footage").iterdir())

    copy_footage_in(folder, Progress())
    assert footage(folder) == folder / "footage" / clip.name and on_card.exists()
    first = footage(folder).stat().st_ino
    copy_footage_in(folder, Progress())
    assert footage(folder).stat().st_ino == first


def test_a_card_that_has_gone_is_named(folder):
    assert not is_on_another_drive(folder)
    footage(folder).unlink()
    with pytest.raises(UserError, match="is no longer at"):
        copy_footage_in(folder, Progress())
