import numpy as np
from PIL import Image

from app.flight.store.flight import Flight
from app.operations.analyzing import analyze_footage
from app.operations.model_choice import ExaminationSettings
from app.system.threads.progress import Progress
from tests.support.flights import write_timed_video


def test_a_folder_with_videos_gives_only_those_and_says_so(tmp_path):
    (card := tmp_path / "card").mkdir()
    picture = np.zeros((48, 64, 3), np.uint8)
    write_timed_video(card / "a.mp4", [picture] * 3, np.arange(3) / 10)
    Image.fromarray(picture).save(card / "b.jpg")
    (boxes := tmp_path / "boxes.txt").write_text("1,-1,5,5,10,10,0.9\n")
    settings, said = ExaminationSettings(detections=boxes), []
    analyze_footage([card], tmp_path / "flight", settings, Progress(), *[said.append] * 3)
    assert said == [f"{card} holds videos, so its 1 stills are left out."]
    with Flight(tmp_path / "flight") as flight:
        assert [each.name for each in flight.segments] == ["a.mp4"]
