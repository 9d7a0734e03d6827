from dataclasses import replace

import pytest
import timm
import torch
from torch import nn

from detector.errors import UserError
from detector.models.architecture import ARCHITECTURES
from detector.models.backbones import build_backbone
from detector.models.network import Network
from detector.models.pretrained import imagenet_weights_for, load_imagenet_weights
from detector.models.transfer import describe_transfer
from tests.support.models import enliven, without_epsilon


def started_from_a_random_donor(arch, monkeypatch, create=timm.create_model, **changes):
    architecture = replace(ARCHITECTURES[arch], imagenet_input=True, **changes)
    name = imagenet_weights_for(architecture)
    donor = create(name.removeprefix("timm/"))
    for weight in donor.parameters():
        weight.data *= 5
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: enliven(donor))
    network = Network(architecture, 1).eval()
    return network, donor, load_imagenet_weights(network.backbone, name)


@pytest.mark.parametrize("arch", ["yolod-s", "yolov3", "yolov4"])
def test_a_backbone_gives_timms_features(arch, monkeypatch):
    changes = {} if arch == "yolod-s" else {"activations": "leaky"}
    network, donor, filled = started_from_a_random_donor(arch, monkeypatch, **changes)
    for module in network.modules():
        if isinstance(module, nn.LeakyReLU):
            module.negative_slope = 0.01  # timm's
    without_epsilon(network), without_epsilon(donor)  # it does not scale with the weights
    ours, theirs, x = [], [], torch.rand(1, 3, 64, 64)
    network.backbone.register_forward_hook(lambda _, given, maps: ours.append(maps[-1]))
    last = donor.layer3 if arch == "yolod-s" else donor.stages
    last.register_forward_hook(lambda _, given, features: theirs.append(features))
    mean, std = (torch.tensor(donor.pretrained_cfg[k])[:, None, None] for k in ("mean", "std"))
    with torch.no_grad():
        network(x), donor((x - mean) / std)
    assert (ours[0] - theirs[0]).abs().max() < 0.002 * theirs[0].std()
    assert "Not transferred: backbone" not in describe_transfer(network, filled)


def test_uav_yolo_takes_what_darknet53_has_and_reports_the_rest(monkeypatch):
    network, _, filled = started_from_a_random_donor("uav-yolo", monkeypatch)
    report = describe_transfer(network, filled)
    assert "backbone 52/58" in report and "Not transferred: backbone.stages.1.2.reduce" in report


def test_a_narrow_backbone_has_no_imagenet_weights():
    assert imagenet_weights_for(replace(ARCHITECTURES["yolod"], width=0.5)) == ""


def test_no_network_gets_a_way_forward(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(UserError, match="start from other weights") as refusal:
        load_imagenet_weights(build_backbone(ARCHITECTURES["yolod-s"]), "timm/resnet18.a1_in1k")
    assert "--scratch" in refusal.value.command_hint
