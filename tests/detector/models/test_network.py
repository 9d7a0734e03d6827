import pytest
import torch
from torch import nn
from torch.nn import functional

from detector.models.architecture import ARCHITECTURES
from detector.models.backbones import CspDarknet53
from detector.models.context import Ieca, PyramidPooling, average_into
from detector.models.decoding import decode
from detector.models.necks import Asff
from detector.models.network import Network


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_weight_of_every_architecture_reaches_the_boxes(name):
    network = Network(ARCHITECTURES[name], 3)
    candidates = decode(network(torch.rand(2, 3, 64, 96)), network.architecture, network.strides)
    assert candidates.scores().shape == (2, len(candidates.centres), 3)
    assert (candidates.xyxy[..., 2:] > candidates.xyxy[..., :2]).all()
    (candidates.xyxy.sum() + candidates.scores().sum()).backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []


def test_yolod_has_the_papers_parts():
    network = Network(ARCHITECTURES["yolod"], 20).eval()
    with torch.no_grad():
        shapes = [tuple(x.shape[1:]) for x in network(torch.rand(1, 3, 416, 416))]
    assert shapes == [(52, 52, 3, 25), (26, 26, 3, 25), (13, 13, 3, 25)]
    kinds = [type(module) for module in network.modules()]
    assert [kinds.count(kind) for kind in (Ieca, PyramidPooling, Asff)] == [3, 1, 3]
    activations = [
        {type(m) for m in stage.modules()} & {nn.Hardswish, nn.Mish}
        for stage in network.backbone.stages
    ]
    assert activations == [{nn.Hardswish}] * 2 + [{nn.Mish}] * 4


def test_cspdarknet53_has_as_many_weights_as_timms():
    assert sum(weight.numel() for weight in CspDarknet53().parameters()) == 26_617_184


def test_yolod_s_sees_at_stride_4():
    assert Network(ARCHITECTURES["yolod-s"], 1).strides[0] == 4


def test_ieca_is_the_papers_formula_at_the_training_size():
    ieca, x = Ieca(64, window_cells=13), torch.randn(2, 64, 13, 13)
    nn.init.normal_(ieca.conv.weight)
    pooled = (x.mean((2, 3)), x.amax((2, 3)))
    summed = sum(
        functional.conv1d(p[:, None], ieca.conv.weight[:, [i]], padding=1)
        for i, p in enumerate(pooled)
    )
    assert torch.allclose(ieca(x), x * summed.sigmoid().reshape(2, 64, 1, 1), atol=1e-5)


@pytest.mark.parametrize("bins", [1, 2, 3, 6])
def test_pooling_equals_torchs_where_sizes_do_not_divide(bins):
    x = torch.randn(2, 4, 13, 5)
    expected = functional.adaptive_avg_pool2d(x, bins)
    assert torch.allclose(average_into(x, bins, bins), expected, atol=1e-6)


@pytest.mark.parametrize("module", [Ieca(8, 6), PyramidPooling(8, 6, nn.Identity).eval()])
def test_pooling_does_not_reach_across_a_large_frame(module):
    for weight in module.parameters():
        nn.init.normal_(weight)
    x = torch.randn(1, 8, 6, 36)
    changed = x.clone()
    changed[..., 30:] += 5
    assert torch.allclose(module(x)[..., :18], module(changed)[..., :18], atol=1e-5)
