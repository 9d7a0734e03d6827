from pathlib import Path

import numpy as np
import pytest

from detector.boxes import Labels
from detector.labels.dataset import Dataset, LabelledImage
from detector.training.data.anchors import cluster_anchors


@pytest.mark.parametrize("count", [3, 6, 9])
def test_planted_sizes_are_found_in_order_and_at_the_networks_scale(count):
    rng = np.random.default_rng(0)
    planted = np.array([(20 * n, 10 + 30 * n) for n in range(1, count + 1)])
    sizes = rng.permutation(planted.repeat(30, axis=0) + rng.normal(0, 1, (30 * count, 2)))
    labels = Labels.of([((5, 5, *(5 + size)), 0) for size in sizes])
    dataset = Dataset(Path(), "voc", ("a",), (LabelledImage(Path(), (999, 999), labels, ""),))
    anchors = np.array(cluster_anchors([dataset], count, scale=0.5, seed=0))
    assert anchors == pytest.approx(planted.reshape(3, -1, 2) / 2, abs=0.5)
