"""Reads Darknet's `.weights` files for YOLOv3 and YOLOv4.

The file is a header and then bare numbers, so its length tells the network and the number of
classes. The names and anchors are in the `.names` and `.cfg` files beside it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from detector.errors import UserError
from detector.labels.text import read_lines, read_text
from detector.models.architecture import ARCHITECTURES, Architecture
from detector.models.blocks import Conv
from detector.models.card import Card, damaged, distinct_names
from detector.models.checkpoint import Model
from detector.models.network import Network

_COCO_CLASS_COUNT = 80
_MOST_CLASSES = 2000


def load_darknet(path: Path) -> Model:
    """Loads a `.weights` file, with the class names and anchors from the files beside it."""
    with path.open("rb") as file:
        major, minor, *_ = np.frombuffer(file.read(8).ljust(8, b"\0"), "<i4").tolist()
    header_bytes = 20 if major * 10 + minor >= 2 else 16  # the count of pictures seen grew
    architecture, class_count = _recognise(path, (path.stat().st_size - header_bytes) / 4)
    classes = _class_names(path, class_count)
    architecture = _configured(architecture, path, class_count)
    values = torch.from_numpy(np.fromfile(path, "<f4", offset=header_bytes))
    if not values.isfinite().all():
        raise damaged(path, "some weights are not numbers")
    network = Network(architecture, class_count).eval()
    tensors = list(tensors_in_file_order(network))
    with torch.no_grad():
        for tensor, part in zip(tensors, values.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))
    card = Card(architecture=architecture, classes=classes, threshold=0.25, parent=path.name)
    return Model(network, card)


def tensors_in_file_order(network: Network) -> Iterator[Tensor]:
    """Yields the network's tensors in the order in which Darknet stores them."""
    down, up, (fine, middle, coarse) = network.top_down, network.bottom_up, network.heads
    steps = [[down.narrow[i], down.lateral[i], down.mix[i]] for i in (1, 0)]
    if network.architecture.neck == "fpn":
        neck = [coarse, *steps[0], middle, *steps[1], fine]
    else:
        rises = [[up.get_submodule(f"{part}.{i}") for part in ("down", "mix")] for i in (0, 1)]
        neck = [*steps[0], *steps[1], fine, *rises[0], middle, *rises[1], coarse]
    for part in (network.backbone, network.context, *neck):
        for module in part.modules():
            state = module.state_dict() if isinstance(module, Conv | nn.Conv2d) else {}
            if isinstance(module, Conv):
                names = ("1.bias", "1.weight", "1.running_mean", "1.running_var", "0.weight")
                yield from (state[name] for name in names)
            elif "bias" in state:
                yield from (state["bias"], state["weight"])


def _recognise(path: Path, value_count: float) -> tuple[Architecture, int]:
    """Returns the architecture and the number of classes that have this many weights."""
    for name in ("yolov3", "yolov4"):
        with torch.device("meta"):
            one, two = (
                sum(t.numel() for t in tensors_in_file_order(Network(ARCHITECTURES[name], count)))
                for count in (1, 2)
            )
        class_count = (value_count - one) / (two - one) + 1
        if class_count.is_integer() and 1 <= class_count <= _MOST_CLASSES:
            return ARCHITECTURES[name], int(class_count)
    raise UserError(
        f"{path.name} is not the size of a whole YOLOv3 or YOLOv4. It is cut short, or is another "
        "network, such as a tiny one. Copy it again, or use an ONNX export."
    )


def _class_names(path: Path, count: int) -> tuple[str, ...]:
    if file := _beside(path, ".names"):
        names = distinct_names(line for _, line in read_lines(file))
        if len(names) != count:
            raise UserError(f"{file} names {len(names)} classes, but {path.name} has {count}.")
        return names
    if count != _COCO_CLASS_COUNT:
        raise UserError(
            f"{path.name} has {count} classes. Put their names beside it in {path.stem}.names, "
            "one a line."
        )
    from torchvision.models.detection import SSD300_VGG16_Weights  # slow to import

    names = SSD300_VGG16_Weights.COCO_V1.meta["categories"][1:]
    return tuple(name for name in names if name != "N/A")


def _configured(architecture: Architecture, path: Path, class_count: int) -> Architecture:
    """Returns the architecture with the anchors and activations of its `.cfg` file, if any."""
    file = _beside(path, ".cfg")
    if file is None:
        if class_count != _COCO_CLASS_COUNT:  # other anchors would silently give wrong boxes
            raise UserError(
                f"{path.name} was trained with its own settings. Put its configuration beside it "
                f"as {path.stem}.cfg."
            )
        return architecture
    text = re.sub(r"#.*", "", read_text(file))
    used = set(re.findall(r"activation\s*=\s*(\w+)", text))
    if used - {"linear", "leaky", architecture.activations} or re.search(
        r"new_coords\s*=\s*1", text
    ):
        raise UserError(f"{file} is not a plain {architecture.name}. Use an ONNX export of it.")
    if used and architecture.activations not in used:  # yolov4-leaky has the same size
        architecture = replace(architecture, activations="leaky")
    sections = re.findall(r"^\[yolo\d?\]([^\[]*)", text, re.MULTILINE)
    anchors, reach = [], []
    try:
        for section in sections if architecture.neck == "panet" else reversed(sections):
            values = dict(re.findall(r"(\w+)\s*=\s*(.*\S)", section))
            sizes = np.array(values["anchors"].split(","), float).reshape(-1, 2).tolist()
            anchors.append(tuple(tuple(sizes[int(i)]) for i in values["mask"].split(",")))
            reach.append(float(values.get("scale_x_y", 1)))
        fine, middle, coarse = reach
        if all(len(level) == 3 for level in anchors):
            return replace(
                architecture, anchors=tuple(anchors), centre_reach=(fine, middle, coarse)
            )
    except (KeyError, ValueError, IndexError):
        pass
    raise UserError(f"{file} should have three [yolo] sections, each with anchors and a mask of 3.")


def _beside(path: Path, suffix: str) -> Path | None:
    """Finds a companion file. Darknet saves `NAME_best` and so on, and lists classes in
    `obj.names`.
    """
    stems = (path.stem, path.stem.rpartition("_")[0], "obj")
    return next((p for stem in stems if (p := path.parent / f"{stem}{suffix}").is_file()), None)
