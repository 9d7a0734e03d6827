import numpy as np
import pytest

from detector.boxes import Labels
from detector.images import write_jpeg
from detector.labels import voc
from detector.labels.dataset import LabelledImage
from tests.benchmarks import scoreboard


class CannedSkytally(scoreboard.Skytally):
    def __init__(self, folder, boxes):
        super().__init__(folder)
        self.boxes = boxes

    def detect(self, pictures):
        (picture,) = (path for path in pictures.iterdir() if path.suffix != ".xml")
        return [{"image": picture.name, "class": name, "box": box} for name, box in self.boxes], 1


@pytest.mark.parametrize("shrink", [1, 2])
def test_a_labelled_person_is_found_once_and_only_as_a_person(tmp_path, shrink):
    first, second, empty_ground = [10, 10, 30, 50], [50, 10, 70, 50], [10, 60, 30, 90]
    write_jpeg(tile := tmp_path / "search" / "tile.jpg", np.zeros((100, 100, 3), np.uint8))
    image = LabelledImage(tile, (100, 100), Labels.of([(first, 0), (second, 0)]), "")
    voc.write(tile.with_suffix(".xml"), tile.name, image, ["human"])
    found = [("person", first), ("person", first), ("bike", second), ("person", empty_ground)]
    skytally = CannedSkytally(tmp_path, [(name, np.divide(box, shrink)) for name, box in found])

    score = scoreboard.search(shrink, skytally, tile.parent)

    assert (score.truth, score.result) == (
        "2 person boxes",
        "1 found; other boxes: 2 person, 1 bike",
    )


def test_absent_footage_is_named_and_fails_the_run(tmp_path, capsys):
    assert scoreboard.main([str(tmp_path), "--only", "brighton"]) == 1
    assert "no data folder holds `surveys/brighton`" in capsys.readouterr().out
