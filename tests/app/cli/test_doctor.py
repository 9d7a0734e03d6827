import av
import pytest

from app.cli.system import doctor
from app.system import prerequisites
from app.video.writer import VideoWriter


@pytest.fixture
def problems(skytally, monkeypatch):
    monkeypatch.setattr(doctor, "_model", lambda: doctor.Finding("ok", "not run, to save time"))
    monkeypatch.setattr(doctor, "_window", lambda: doctor.Finding("ok", "not looked for"))

    def run():
        result = skytally("doctor", "--json")
        checks = result.json["checks"]
        found = {each["name"]: str(each) for each in checks if each["status"] == "problem"}
        assert result.status == bool(found)
        return found

    return run


def test_a_pyav_that_opens_no_video_is_a_problem(problems, monkeypatch):
    real_open = av.open

    def changed_open(name, mode="r", *arguments, **options):
        if mode == "r":
            raise TypeError("open() got an unexpected keyword argument")
        return real_open(name, mode, *arguments, **options)

    assert problems() == {}
    monkeypatch.setattr(av, "open", changed_open)
    assert "could not be encoded and decoded (open() got an unexpected" in problems()["video"]


def test_wrong_pictures_are_a_problem(problems, monkeypatch):
    add = VideoWriter.add_picture
    monkeypatch.setattr(VideoWriter, "add_picture", lambda self, x, *at: add(self, x // 2, *at))
    assert "wrong pictures" in problems()["video"]


def test_a_missing_visual_cpp_runtime_is_named_by_doctor_and_window(
    problems, skytally, monkeypatch
):
    monkeypatch.setattr(prerequisites, "lacks_visual_cpp", lambda: True)
    assert "vc_redist" in problems()["libraries"]
    assert "vc_redist" in skytally().err
