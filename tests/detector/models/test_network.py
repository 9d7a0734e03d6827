import pytest
import torch
from torch import nn
from torch.nn import functional

from detector.models.architecture import ARCHITECTURES
from detector.models.attention import Eca, Ieca
from detector.models.backbones import build_backbone
from detector.models.blocks import ResidualPair
from detector.models.context import PyramidPooling
from detector.models.decoding import decode
from detector.models.necks import Asff
from detector.models.network import Network
from detector.models.windows import average_into, maximum_into
from tests.support.models import tiny_model

SWITCHES = [
    {"attention": "eca"}, {"context": "none"}, {"context": "rfb"}, {"asff": True},
    {"activations": "hardswish-mish"}, {"head": "points", "levels": 1}, {"width": 0.3},
]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "changes"),
    [*((name, {}) for name in ARCHITECTURES), *(("yolov4", switch) for switch in SWITCHES)],
)
def test_every_weight_of_every_network_reaches_the_boxes(name, changes):
    network = tiny_model("abc", arch=name, **changes).network.train()
    candidates = decode(network(torch.rand(2, 3, 64, 96)), network.architecture, network.strides)
    assert candidates.scores().shape == (2, len(candidates.centres), 3)
    assert (candidates.xyxy[..., 2:] > candidates.xyxy[..., :2]).all()
    (candidates.xyxy.sum() + candidates.scores().sum()).backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []


@pytest.mark.parametrize("switch", SWITCHES)
def test_each_switch_changes_the_network(switch):
    assert str(tiny_model(arch="yolov4", **switch).network) != str(
        tiny_model(arch="yolov4").network
    )


def test_uav_yolo_has_the_papers_parts():
    with torch.device("meta"):
        ours, plain = (Network(ARCHITECTURES[name], 1) for name in ("uav-yolo", "yolov3"))
        maps = ours(torch.empty(2, 3, ours.architecture.window_px, 608))
    assert [tuple(x.shape[1:]) for x in maps] == [(n, n, 3, 6) for n in (76, 38, 19)]
    assert sum(isinstance(module, ResidualPair) for module in ours.modules()) == 3
    deeper = [
        len(a.state_dict()) > len(b.state_dict())
        for a, b in zip(ours.backbone.stages, plain.backbone.stages, strict=True)
    ]
    assert deeper == [False, True, True, False, False, False]


def test_ru_2_is_two_units_and_a_shortcut():
    pair, x = ResidualPair(8, 4, nn.Identity).eval(), torch.randn(1, 8, 5, 5)
    shortcut = pair.second.expand(pair.first.reduce(x))
    assert torch.allclose(pair(x), pair.second(pair.first(x)) + shortcut, atol=1e-5)


def test_yolod_has_the_papers_parts():
    with torch.device("meta"):
        network = Network(ARCHITECTURES["yolod"], 20).eval()
        shapes = [tuple(x.shape[1:]) for x in network(torch.rand(1, 3, 416, 416))]
    assert shapes == [(52, 52, 3, 25), (26, 26, 3, 25), (13, 13, 3, 25)]
    kinds = [type(module) for module in network.modules()]
    assert [kinds.count(kind) for kind in (Ieca, PyramidPooling, Asff)] == [3, 1, 3]
    activations = [
        {type(m) for m in stage.modules()} & {nn.Hardswish, nn.Mish}
        for stage in network.backbone.stages
    ]
    assert activations == [{nn.Hardswish}] * 2 + [{nn.Mish}] * 4


@pytest.mark.parametrize(("name", "count"), [("yolov4", 26_617_184), ("yolov3", 40_584_928)])
def test_backbones_have_as_many_weights_as_timms(name, count):
    with torch.device("meta"):
        assert sum(w.numel() for w in build_backbone(ARCHITECTURES[name]).parameters()) == count


def test_yolod_s_sees_at_stride_4():
    assert Network(ARCHITECTURES["yolod-s"], 1).strides[0] == 4


@pytest.mark.parametrize("kind", [Eca, Ieca])
def test_attention_is_the_papers_formula_at_the_training_size(kind):
    ieca, x = kind(64, window_cells=13), torch.randn(2, 64, 13, 13)
    nn.init.normal_(ieca.conv.weight)
    pooled = [x.mean((2, 3))] if kind is Eca else [x.mean((2, 3)), x.amax((2, 3))]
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
    assert torch.equal(maximum_into(x, bins, bins), functional.adaptive_max_pool2d(x, bins))


@pytest.mark.parametrize("module", [Ieca(8, 6), PyramidPooling(8, 6, nn.Identity).eval()])
def test_pooling_does_not_reach_across_a_large_frame(module):
    for weight in module.parameters():
        nn.init.normal_(weight)
    x = torch.randn(1, 8, 6, 36)
    changed = x.clone()
    changed[..., 30:] += 5
    assert torch.allclose(module(x)[..., :18], module(changed)[..., :18], atol=1e-5)
