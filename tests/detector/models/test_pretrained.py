import pytest
import timm
import torch

from detector.errors import UserError
from detector.models.backbones import ResNet18
from detector.models.pretrained import load_imagenet_weights


def test_the_backbone_computes_what_its_donor_does(monkeypatch):
    donor = timm.create_model("resnet18", zero_init_last=False).eval()
    for weight in donor.parameters():
        weight.data *= 1.5
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: donor)
    backbone, x = ResNet18().eval(), torch.rand(1, 3, 64, 64)
    load_imagenet_weights(backbone, "timm/resnet18.a1_in1k")
    mean, std = (torch.tensor(donor.pretrained_cfg[k])[:, None, None] for k in ("mean", "std"))
    expected = donor.forward_intermediates((x - mean) / std, indices=[3], intermediates_only=True)
    assert (backbone(x)[-1] - expected[0]).abs().max() < 1e-3 * expected[0].abs().max()


def test_no_network_gets_a_way_forward(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(UserError, match="--from starter"):
        load_imagenet_weights(ResNet18(), "timm/resnet18.a1_in1k")
