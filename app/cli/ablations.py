"""The rows of each ablation: a name, the options of `train` that make it, and the paper's mAP."""

from typing import NamedTuple


class Row(NamedTuple):
    name: str
    options: dict[str, object]
    paper_map: float | None
    paper_far_map: float | None = None


_V4: dict[str, object] = {"arch": "yolov4"}
_BOTH = _V4 | {"activations": "hardswish-mish", "loss": "eiou"}
_PLAIN: dict[str, object] = {"arch": "yolov3", "balance": False, "anchors": 0, "far_share": 0.0}
_CLASSIFIED = _PLAIN | {"balance": True}
_FAR: dict[str, object] = {"far_share": 0.2}

ABLATIONS = {
    "yolod-table4": (
        Row("yolov4", _V4, 80.13),
        Row("activations", _V4 | {"activations": "hardswish-mish"}, 80.79),
        Row("eiou", _V4 | {"loss": "eiou"}, 81.09),
        Row("activations+eiou", _BOTH, 81.75),
        Row("activations+eiou+eca", _BOTH | {"attention": "eca"}, 82.07),
        Row("activations+eiou+ieca", _BOTH | {"attention": "ieca"}, 82.31),
        Row("asff", _V4 | {"asff": True}, 82.56),
        Row("asff+pyramid", _V4 | {"asff": True, "context": "pyramid"}, 82.81),
        Row("asff+rfb", _V4 | {"asff": True, "context": "rfb"}, None),
        Row("yolod", {"arch": "yolod"}, 83.19),
    ),
    "uav-yolo-table1": (
        Row("original", _PLAIN, 51.41, 15.58),
        Row("classified", _CLASSIFIED, 90.88, 56.44),
        Row("anchor3", _CLASSIFIED | {"anchors": 3}, 90.84, 59.60),
        Row("anchor6", _CLASSIFIED | {"anchors": 6}, 90.88, 57.15),
        Row("anchor9", _CLASSIFIED | {"anchors": 9}, 90.91, 60.67),
        Row("mining", _CLASSIFIED | {"anchors": 9} | _FAR, 90.89, 61.72),
    ),
    "headlines": (
        Row("yolov4", _V4, 80.13),
        Row("yolod", {"arch": "yolod"}, 83.19),
        Row("yolov3", {"arch": "yolov3", "far_share": 0.0}, 90.91, 60.67),
        Row("yolov3+far", {"arch": "yolov3"} | _FAR, 90.89, 61.72),
        Row("uav-yolo+far", {"arch": "uav-yolo"} | _FAR, 90.86, 64.42),
    ),
}
