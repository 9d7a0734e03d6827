"""Names that Linux accepts, and Windows or macOS treat differently."""

from pathlib import PureWindowsPath

from hypothesis import given
from hypothesis import strategies as st

from app.home.model_library import installed_models
from app.system.file_names import file_stem
from detector.images import files_under


@given(
    st.text('a. /\\:*?"<>|\n\0ß药', max_size=9)
    | st.sampled_from(["con.1", "NUL .x", "药" * 200, "Live 10:00:00"])
)
def test_any_flights_name_gives_a_file_name_that_every_system_takes(name):
    file = f"{file_stem(name)} sightings.geojson"
    assert PureWindowsPath(file).parts == (file,) and len(file.encode()) < 255
    assert not set(file) & {*'<>:"|?*', *map(chr, range(32))} and file[0] not in ". "
    assert file.partition(".")[0].strip().upper() not in ("CON", "NUL")


def test_an_ordinary_name_is_kept():
    assert file_stem("Conway Straße 1.2") == "Conway Straße 1.2"


def test_the_bin_and_the_twins_on_a_disk_are_passed_over(home):
    for name in ("DCIM/a.mp4", "DCIM/._a.mp4", "$Recycle.Bin/S-1/$R1.mp4", "models/._a.onnx"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).touch()
    assert files_under(home, {".mp4"}) == [home / "DCIM/a.mp4"]
    assert "._a" not in installed_models()
