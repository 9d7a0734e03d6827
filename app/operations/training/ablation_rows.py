"""The rows of the papers' ablation tables, with the settings that reproduce each."""

from typing import NamedTuple

from app.operations.training.settings import TrainingSettings as Settings


class Row(NamedTuple):
    name: str
    settings: Settings
    paper_map: float | None
    paper_far_map: float | None = None


_V4 = Settings(arch="yolov4")
_BOTH = _V4 | Settings(activations="hardswish-mish", loss="eiou")
_PLAIN = Settings(arch="yolov3", balance=False, anchors=0, far_share=0.0)
_CLASSIFIED = _PLAIN | Settings(balance=True)

ABLATIONS = {
    "yolod-table4": (
        Row("yolov4", _V4, 80.13),
        Row("activations", _V4 | Settings(activations="hardswish-mish"), 80.79),
        Row("eiou", _V4 | Settings(loss="eiou"), 81.09),
        Row("activations+eiou", _BOTH, 81.75),
        Row("activations+eiou+eca", _BOTH | Settings(attention="eca"), 82.07),
        Row("activations+eiou+ieca", _BOTH | Settings(attention="ieca"), 82.31),
        Row("asff", _V4 | Settings(asff=True), 82.56),
        Row("asff+pyramid", _V4 | Settings(asff=True, context="pyramid"), 82.81),
        Row("asff+rfb", _V4 | Settings(asff=True, context="rfb"), None),
        Row("yolod", Settings(arch="yolod"), 83.19),
    ),
    "uav-yolo-table1": (
        Row("original", _PLAIN, 51.41, 15.58),
        Row("classified", _CLASSIFIED, 90.88, 56.44),
        Row("anchor3", _CLASSIFIED | Settings(anchors=3), 90.84, 59.60),
        Row("anchor6", _CLASSIFIED | Settings(anchors=6), 90.88, 57.15),
        Row("anchor9", _CLASSIFIED | Settings(anchors=9), 90.91, 60.67),
        Row("mining", _CLASSIFIED | Settings(anchors=9, far_share=0.2), 90.89, 61.72),
    ),
    "headlines": (
        Row("yolov4", _V4, 80.13),
        Row("yolod", Settings(arch="yolod"), 83.19),
        Row("yolov3", Settings(arch="yolov3", far_share=0.0), 90.91, 60.67),
        Row("yolov3+far", Settings(arch="yolov3", far_share=0.2), 90.89, 61.72),
        Row("uav-yolo+far", Settings(arch="uav-yolo", far_share=0.2), 90.86, 64.42),
    ),
}
