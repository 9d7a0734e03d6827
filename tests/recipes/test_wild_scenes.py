import numpy as np
import pytest
from PIL import Image

from detector.boxes import Labels, intersections
from detector.images import write_jpeg
from detector.labels import voc
from detector.labels.dataset import LabelledImage
from detector.labels.formats import read_dataset


def test_a_box_holds_the_body_and_the_shadow_falls_away_from_the_sun(recipe):
    solids, rendering = recipe("solids"), recipe("rendering")
    ball = solids.ball(solids.Z, 0.25, (1, 0, 0))
    sun_on_the_right = rendering.View(90, solids.unit(solids.X + solids.Z), sky_share=0.1)
    sprite = rendering.render(ball, sun_on_the_right, np.random.default_rng(0))
    scene = np.full((200, 200, 3), 0.5, np.float32)
    sprite.paste(scene, 120, 80)

    rows, columns = np.nonzero(scene[..., 1] == 0)
    assert (columns.min(), rows.min()) == (120, 80)
    assert (columns.max() + 1, rows.max() + 1) == tuple(sprite.size + np.array([120, 80]))
    assert sprite.size == pytest.approx([0.5 * rendering.PX_PER_M] * 2, abs=2)
    _, shaded = np.nonzero((scene[..., 1] > 0) & (scene[..., 1] < 0.3))
    assert columns.mean() - shaded.mean() == pytest.approx(rendering.PX_PER_M, rel=0.3)


def test_scenes_read_as_voc_and_no_distractor_touches_a_label(recipe, tmp_path):
    wild, sources, scenes = recipe("wild"), tmp_path / "sources", tmp_path / "scenes"
    for kind in (*wild.CLASSES, "seated", "distractor"):
        (sources / kind).mkdir(parents=True)
        Image.new("RGBA", (30, 80), "red").save(sources / kind / "one.png")
    for name in ("field-0", "shore-0"):
        path = sources / "backgrounds" / f"{name}.jpg"
        write_jpeg(path, np.full((480, 640, 3), 110, np.uint8))
        image = LabelledImage(path, (640, 480), Labels.of(), name, Labels.of())
        voc.write(path.with_suffix(".xml"), path.name, image, ())

    distractors = wild.write_scenes(sources, scenes, 0, range(2))

    dataset = read_dataset(scenes)
    assert (dataset.format, dataset.problems) == ("voc", ())
    assert [image.path.name.split("_")[0] for image in dataset.images] == ["field-0", "shore-0"]
    for image in dataset.images:
        assert dataset.classes.index("person") in image.labels.class_ids
        boxes = np.array(distractors[image.path.name])
        assert len(boxes) >= 5
        assert not intersections(boxes, image.labels.xyxy).any()
