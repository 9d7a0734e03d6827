"""Composes a detector from backbone, neck and heads."""

from typing import Self

from torch import Tensor, nn

from detector.models.architecture import Architecture, scaled
from detector.models.attention import Eca, Ieca
from detector.models.backbones import build_backbone
from detector.models.blocks import Activation, alternating, leaky, relu
from detector.models.context import PyramidPooling, Rfb, Spp
from detector.models.graphs import constants
from detector.models.heads import Head
from detector.models.necks import Asff, BottomUp, TopDown

_IMAGENET_MEAN_AND_SPREAD = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class Network(nn.Module):
    """Takes RGB pictures with values from 0 to 1, and returns a raw map for each head."""

    def __init__(self, architecture: Architecture, class_count: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.int8_ranges: dict[str, float] = {}
        """The range of each activation, if calibration has shown that it works in int8."""
        self.backbone = build_backbone(architecture)
        channels, strides = self.backbone.channels, self.backbone.strides
        self.strides = strides[: architecture.levels]
        levels = range(architecture.levels)
        cells = [architecture.window_px // stride for stride in strides]
        fine = scaled(architecture.neck_channels, architecture.width)
        light = not architecture.is_darknet
        widths = (fine, scaled(fine, 1.5), 2 * fine) if light else (fine, 2 * fine, 4 * fine)
        self.widths = widths[: architecture.levels]
        activation, depth = (relu, 2) if light else (leaky, 5)
        panet, anchored = architecture.neck == "panet", architecture.head == "anchors"

        attention = {"none": nn.Identity, "eca": Eca, "ieca": Ieca}[architecture.attention]
        self.attention = nn.ModuleList(map(attention, channels, cells))
        self.context = _context(architecture, channels[-1], widths[-1], cells[-1], activation)
        self.top_down = TopDown(channels, widths, depth, activation, panet=panet)
        rises = panet and len(levels) > 1
        self.bottom_up = BottomUp(widths, depth, activation) if rises else nn.Identity()
        self.asff = nn.ModuleList(
            Asff(widths, level, activation) for level in levels if architecture.asff
        )
        self.heads = [
            Head(
                widths[level],
                hidden=widths[level] * (1 if light else 2),
                slots=len(architecture.anchors[level]) if anchored else 1,
                leading=5 if anchored else 4,  # a box, and with anchors its objectness
                class_count=class_count,
                activation=activation,
            )
            for level in levels
        ]
        self.outputs = nn.ModuleList(self.heads)

    def train(self, mode: bool = True) -> Self:
        if mode:  # changed weights must be calibrated again
            self.int8_ranges = {}
        return super().train(mode)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        return self.raw_maps(self.features(pictures))

    def features(self, pictures: Tensor) -> list[Tensor]:
        """Returns the feature map that each head reads."""
        if self.architecture.imagenet_input:
            mean, spread = constants(_IMAGENET_MEAN_AND_SPREAD, pictures)[..., None, None]
            pictures = (pictures - mean) / spread
        maps = self.backbone(pictures)
        maps = [attend(x) for attend, x in zip(self.attention, maps, strict=True)]
        maps = self.bottom_up(self.top_down([*maps[:-1], self.context(maps[-1])]))
        return [fuse(maps) for fuse in self.asff] or maps[: len(self.strides)]

    def raw_maps(self, features: list[Tensor]) -> list[Tensor]:
        return [head(x) for head, x in zip(self.outputs, features, strict=True)]


def _context(
    architecture: Architecture, inputs: int, width: int, cells: int, activation: Activation
) -> nn.Sequential:
    before, after = (3, 3) if architecture.is_darknet else (1, 2)
    module: PyramidPooling | Rfb | Spp
    match architecture.context:
        case "none" if architecture.is_darknet:  # YOLOv3's five convolutions
            return nn.Sequential(alternating(inputs, width, 5, activation))
        case "none":
            return nn.Sequential(
                alternating(inputs, width, before, activation),
                alternating(width, width, after, activation),
            )
        case "spp":
            module = Spp()
        case "rfb":
            module = Rfb(width, activation)
        case "pyramid":
            module = PyramidPooling(width, cells, activation)
    return nn.Sequential(
        alternating(inputs, width, before, activation),
        module,
        alternating(width * module.growth, width, after, activation),
    )
