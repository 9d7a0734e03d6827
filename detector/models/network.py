"""Composes a detector from backbone, neck and heads."""

from torch import Tensor, nn

from detector.models.architecture import Architecture
from detector.models.backbones import CspDarknet53, ResNet18
from detector.models.blocks import alternating, leaky, relu
from detector.models.context import Ieca, PyramidPooling
from detector.models.heads import Head
from detector.models.necks import Asff, BottomUp, TopDown


class Network(nn.Module):
    """RGB from 0 to 1 in; one raw map a head out."""

    def __init__(self, architecture: Architecture, class_count: int) -> None:
        super().__init__()
        self.architecture = architecture
        full_size = architecture.backbone == "cspdarknet53"
        anchored = architecture.head == "anchors"
        self.backbone = CspDarknet53() if full_size else ResNet18()
        channels, strides = self.backbone.channels, self.backbone.strides
        activation = leaky if full_size else relu
        fine = architecture.neck_channels
        widths = (fine, 2 * fine, 4 * fine) if full_size else (fine, 3 * fine // 2, 2 * fine)
        mix_depth, entry_depth, exit_depth = (5, 3, 3) if full_size else (2, 1, 2)
        cells = [architecture.window_px // stride for stride in strides]
        levels = range(architecture.levels)
        self.strides = strides[: len(levels)]

        self.attention = nn.ModuleList(
            Ieca(width, window) if architecture.ieca else nn.Identity()
            for width, window in zip(channels, cells, strict=True)
        )
        pooled = architecture.pyramid_pooling
        self.context = nn.Sequential(
            alternating(channels[-1], widths[-1], entry_depth, activation),
            PyramidPooling(widths[-1], cells[-1], activation) if pooled else nn.Identity(),
            alternating(widths[-1] * (1 + pooled), widths[-1], exit_depth, activation),
        )
        self.top_down = TopDown(channels, widths, mix_depth, activation)
        self.bottom_up = (
            BottomUp(widths, mix_depth, activation) if len(levels) > 1 else nn.Identity()
        )
        self.asff = nn.ModuleList(
            Asff(widths, level, activation) for level in levels if architecture.asff
        )
        self.heads = [
            Head(
                widths[level],
                hidden=widths[level] * (2 if full_size else 1),
                slots=len(architecture.anchors[level]) if anchored else 1,
                leading=5 if anchored else 4,  # a box, and with anchors its objectness
                class_count=class_count,
                activation=activation,
            )
            for level in levels
        ]
        self.outputs = nn.ModuleList(self.heads)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = self.backbone(pictures)
        maps = [attend(x) for attend, x in zip(self.attention, maps, strict=True)]
        maps = self.bottom_up(self.top_down([*maps[:-1], self.context(maps[-1])]))
        maps = [fuse(maps) for fuse in self.asff] or maps
        return [head(x) for head, x in zip(self.outputs, maps, strict=False)]
