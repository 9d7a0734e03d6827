import pytest

from app.flight.ingest.library_import import import_footage
from app.live.feeds.sources import source_from
from app.operations.telemetry import attach_in_library
from app.system.threads.progress import Progress
from detector.errors import UserError
from tests.support.oblique import TILTED
from tests.support.stills import write_dng, write_jpeg_still, xmp_of


def test_the_windows_import_and_attach_tell_of_what_was_left_out(tilted, tmp_path):
    notices = []
    level = {"RelativeAltitude": 40, "GimbalPitchDegree": 0, "GimbalYawDegree": 0}
    write_jpeg_still(tmp_path / "card" / "a.jpg", xmp=xmp_of(level))
    assert import_footage([tmp_path / "card"], notices.append, Progress()).new
    log = TILTED.write_log(tmp_path / "log.csv")
    log.write_text(log.read_text() + "\n17900,2026")
    attach_in_library(tilted, [log], notices.append, Progress())
    imported, attached = notices
    assert "a.jpg: the gimbal angles" in imported and "rows (cut off)" in attached


def test_a_raw_photograph_is_not_watched_as_a_video(tmp_path):
    with pytest.raises(UserError, match="raw photograph"):
        source_from(str(write_dng(tmp_path / "a.DNG")))
