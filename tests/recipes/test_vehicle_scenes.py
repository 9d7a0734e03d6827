import numpy as np
import pytest

GREEN = (0, 255, 0)
PX_PER_M = 12


@pytest.fixture
def scene(recipe):
    """An empty green scene from straight above, with a function that paints a red vehicle."""
    painting, rng = recipe("painting"), np.random.default_rng(0)
    view = painting.View(np.eye(2, 3) * PX_PER_M, np.array([0.8, 0, 0.6]), 0.5, np.ones(3))

    def red(kind, heading):
        model = recipe("vehicle_stock").mesh(kind, 0)
        colours = np.tile((1.0, 0, 0), (len(recipe("meshes").Material), 1))
        return painting.painted(model, colours, heading, view, rng)

    ground = np.full((300, 300, 3), GREEN, np.uint8)
    return recipe("compositing").Composite(ground, view, rng), red


@pytest.mark.parametrize("kind", ["saloon", "lorry with trailer", "articulated bus"])
def test_a_box_fits_a_turned_vehicle_and_leaves_out_its_shadow(scene, kind):
    composite, red = scene
    composite.add(red(kind, 0.7), np.array([150, 150]), class_id=0)
    pixels, labels, _ = composite.finish()

    rows, columns = np.nonzero(pixels[..., 0] > 60)
    body = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert labels.xyxy.tolist() == [pytest.approx(body, abs=2)]
    shaded_columns = np.nonzero(pixels[..., 1] < 180)[1]
    assert shaded_columns.min() < body[0] - PX_PER_M / 2


def test_only_vehicles_that_can_be_seen_are_labelled(scene):
    composite, red = scene
    in_the_open, on_top_of_it, under_a_tree, mostly_outside = (
        (60, 60),
        (70, 62),
        (200, 200),
        (-14, 150),
    )
    for at in (in_the_open, on_top_of_it, under_a_tree, mostly_outside):
        composite.add(red("saloon", 0), np.array(at), class_id=0)
    composite.add_crown(np.full((90, 90, 4), 255, np.uint8), np.array(under_a_tree), 5)
    _, labels, ignored = composite.finish()

    (box,), (sliver,) = labels.xyxy, ignored.xyxy
    assert (box[:2] + box[2:]) / 2 == pytest.approx(in_the_open, abs=1)
    assert sliver[0] == 0
    assert sliver[1] < mostly_outside[1] < sliver[3]
