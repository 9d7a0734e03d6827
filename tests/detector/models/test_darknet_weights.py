import ctypes
import re
import struct
from pathlib import Path

import numpy as np
import pytest
import torch

from detector.errors import UserError
from detector.models.architecture import ARCHITECTURES
from detector.models.darknet_weights import load_darknet, tensors_in_file_order
from detector.models.decoding import decode
from detector.models.network import Network
from tests.support.models import enliven, without_epsilon
from tests.support.tools import give_up

HEADER = struct.pack("<iiiq", 0, 2, 0, 0)
SIZES = ", ".join(map(str, range(1, 19)))
CFG = "".join(
    f"[yolo]\nmask = {mask}\nanchors = {SIZES} # w,h\nscale_x_y = 1.{n}\n"
    for n, mask in enumerate(("0,1,2", "3,4,5", "6,7,8"))
)


def write_weights(path, network):
    with path.open("wb") as file:
        file.write(HEADER)
        for tensor in tensors_in_file_order(network):
            file.write(tensor.numpy().data)


def blank_weights(path, name, classes):
    with torch.device("meta"):
        count = sum(t.numel() for t in tensors_in_file_order(Network(ARCHITECTURES[name], classes)))
    with path.open("wb") as file:
        file.write(HEADER)
        file.truncate(len(HEADER) + 4 * count)
    return path


@pytest.mark.parametrize(("name", "size"), [("yolov3", 248_007_048), ("yolov4", 257_717_640)])
def test_a_file_of_the_published_size_is_that_network_with_cocos_classes(tmp_path, name, size):
    assert blank_weights(tmp_path / "a.weights", name, 80).stat().st_size == size
    card = load_darknet(tmp_path / "a.weights").card
    assert card.architecture == ARCHITECTURES[name]
    assert (card.classes[0], card.classes[7], card.classes[79]) == ("person", "truck", "toothbrush")


def test_a_users_own_training_needs_its_names_and_anchors(tmp_path):
    path = blank_weights(tmp_path / "yard_best.weights", "yolov4", 2)
    with pytest.raises(UserError, match=r"has 2 classes.*yard_best\.names"):
        load_darknet(path)
    (tmp_path / "obj.names").write_text("\ufeffforklift\r\npallet\r\n", "utf-8")
    with pytest.raises(UserError, match=r"yard_best\.cfg"):
        load_darknet(path)
    (tmp_path / "yard.cfg").write_text(CFG + "[convolutional]\nactivation=leaky\n")
    card = load_darknet(path).card
    assert card.classes == ("forklift", "pallet") and card.architecture.anchors[2][0] == (13, 14)
    assert card.architecture.centre_reach == (1.0, 1.1, 1.2)
    assert card.architecture.activations == "leaky"


@pytest.mark.parametrize("size", [0, 3, 35_434_956])
def test_other_sizes_are_refused(tmp_path, size):
    with (tmp_path / "a.weights").open("wb") as file:
        file.truncate(size)
    with pytest.raises(UserError, match="not the size of a whole"):
        load_darknet(tmp_path / "a.weights")


class Found(ctypes.Structure):
    _fields_ = (
        ("box", ctypes.c_float * 4), ("classes", ctypes.c_int),
        ("prob", ctypes.POINTER(ctypes.c_float)),
        ("mask", ctypes.c_void_p), ("objectness", ctypes.c_float), ("sort_class", ctypes.c_int),
    )  # fmt: skip


def darknets_boxes(cfg, weights, x):
    """Rows of centre x, centre y, width, height and 80 scores, from the original program."""
    darknet = ctypes.CDLL("/usr/lib/darknet/libdarknet.so")
    darknet.load_network.restype = ctypes.c_void_p
    darknet.get_network_boxes.restype = ctypes.POINTER(Found)
    network = ctypes.c_void_p(darknet.load_network(bytes(cfg), bytes(weights), 0))
    darknet.network_predict(network, ctypes.c_void_p(x.data_ptr()))
    count, zero = ctypes.c_int(), ctypes.c_float(0)
    found = darknet.get_network_boxes(network, 64, 64, zero, zero, None, 0, ctypes.byref(count))
    return np.array([[*each.box, *each.prob[:80]] for each in found[: count.value]])


def test_darknet_itself_gives_the_same_boxes_from_the_same_file(tmp_path):
    original = Path("/usr/share/darknet/cfg/yolov3.cfg")
    if not original.exists():
        give_up("Debian's darknet")
    cfg, weights = tmp_path / "a.cfg", tmp_path / "a.weights"
    text = re.sub(r"(?m)^(width|height)=\d+", r"\1=64", original.read_text())
    cfg.write_text(re.sub(r"(?m)^(batch|subdivisions)=\d+", r"\1=1", text))
    torch.manual_seed(0)
    donor = enliven(Network(ARCHITECTURES["yolov3"], 80))
    for head in donor.heads:
        head.predict.bias.data.normal_(0, 0.5)
        head.predict.weight.data *= 10
    write_weights(weights, donor)

    network, x = load_darknet(weights).network, torch.rand(1, 3, 64, 64)
    without_epsilon(network)  # Debian's adds it outside the root; later Darknets do as torch does
    with torch.no_grad():
        found = decode(network(x), network.architecture, network.strides)
    low, high = found.xyxy[0].split(2, dim=1)
    ours = torch.cat([(low + high) / 2, high - low, found.scores()[0]], dim=1).numpy()
    theirs = darknets_boxes(cfg, weights, x)
    assert ours.shape == theirs.shape == (252, 84)
    nearest = np.abs(ours[:, None] - theirs).sum(axis=2).argmin(axis=1)
    assert ours == pytest.approx(theirs[nearest], rel=2e-3, abs=1e-3)
