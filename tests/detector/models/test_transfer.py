import pytest
import torch

from detector.models.transfer import describe_transfer, inherit
from tests.support.models import enliven, tiny_model


@pytest.mark.parametrize("arch", ["yolod-s", "yolod", "uav-yolo"])
def test_inherited_classes_keep_their_outputs(arch):
    parent, x = tiny_model(("car", "bus"), seed=1, arch=arch), torch.rand(1, 3, 64, 64)
    enliven(parent.network)
    child = tiny_model(("Bus", "boat", "car"), seed=2, arch=arch)
    filled = inherit(parent, child.network, child.card.classes)
    for old, new in zip(parent.network(x), child.network(x), strict=True):
        assert torch.allclose(new[..., :4], old[..., :4], atol=1e-5)
        assert torch.allclose(new[..., [-1, -3]], old[..., [-2, -1]], atol=1e-5)
    assert describe_transfer(child.network, filled).endswith("Not transferred: none.")


def test_yolod_takes_all_of_yolov4_but_its_own_new_parts():
    child = tiny_model(arch="yolod").network
    report = describe_transfer(child, inherit(tiny_model(arch="yolov4"), child, ["car"]))
    assert report.startswith(
        "Layers transferred: backbone 72/72, attention 0/3, context 5/10, top_down 14/14, "
        "bottom_up 12/12, asff 0/21, outputs 6/6. Not transferred: attention.0.conv"
    )
