"""Computes and draws Grad-CAM, which shows where the network looked for one detection."""

import copy

import cv2
import numpy as np
import torch
from torch import Tensor
from torchvision.ops import box_iou

from detector.boxes import Floats
from detector.images import Picture
from detector.inference.pyramid import SCALES
from detector.inference.runtime import PADDING_GREY
from detector.models.architecture import SIDE_MULTIPLE_PX
from detector.models.checkpoint import Model
from detector.models.decoding import decode

_EXPLAINED_BOX_PX = 96
_PANEL_PX = 512
_SHOWN_BOX_SIDES = 5
_SMALLEST_VIEW_PX = 96


def grad_cam(model: Model, picture: Picture, box: Floats, class_id: int) -> Floats:
    """Returns a heat map from 0 to 1, of the picture's size.

    Grad-CAM weighs each channel of a map by its mean gradient. One detection's gradient is local,
    and that mean is mostly noise, so here each place keeps its own (the element-wise form). The
    maps are the backbone's three, after attention.
    """
    network, scale = copy.deepcopy(model.network).eval(), model.card.input_scale
    if model.card.has_pyramid:  # the box may be from any level of the pyramid
        scale *= min(SCALES[-1], _EXPLAINED_BOX_PX / float((box[2:] - box[:2]).max()))
    reach = max(network.architecture.window_px / scale, *(box[2:] - box[:2]))
    left, top, right, bottom = _around(box, reach, picture, align=SIDE_MULTIPLE_PX)
    piece = picture[top:bottom, left:right]
    size = [max(round(side * scale), 1) for side in piece.shape[1::-1]]
    padding = (*((0, -side % SIDE_MULTIPLE_PX) for side in size[::-1]), (0, 0))
    padded = np.pad(cv2.resize(piece, size), padding, constant_values=PADDING_GREY)

    features: list[Tensor] = []
    for attention in network.attention:
        attention.register_forward_hook(lambda module, inputs, output: features.append(output))
    x = (torch.from_numpy(padded).permute(2, 0, 1)[None] / 255).requires_grad_()
    found = decode(network(x), network.architecture, network.strides)
    wanted = torch.from_numpy((box - (left, top, left, top)) * scale).float()[None]
    scores = found.scores()[0, :, class_id]
    chosen = (box_iou(wanted, found.xyxy[0])[0] ** 4 * scores).argmax()
    cam = np.zeros(padded.shape[:2], np.float32)
    for feature, gradient in zip(
        features, torch.autograd.grad(scores[chosen], features), strict=True
    ):
        evidence = (gradient * feature).relu().sum(dim=1)[0].detach().numpy()
        cam += cv2.resize(evidence, padded.shape[1::-1]) * (evidence.size / cam.size)
    cam = cam[: size[1], : size[0]]
    heat = np.zeros(picture.shape[:2], np.float32)
    heat[top:bottom, left:right] = cv2.resize(cam, piece.shape[1::-1]) / max(cam.max(), 1e-30)
    return heat


def render(picture: Picture, box: Floats, heat: Floats) -> Picture:
    """Draws the detection's surroundings, plain on the left and with the heat on the right."""
    reach = max(_SMALLEST_VIEW_PX, _SHOWN_BOX_SIDES * (box[2:] - box[:2]).max()) / 2
    left, top, right, bottom = _around(box, reach, picture, align=1)
    zoom = _PANEL_PX / max(right - left, bottom - top)
    plain, warmth = (
        cv2.resize(each[top:bottom, left:right], None, fx=zoom, fy=zoom) for each in (picture, heat)
    )
    colours = cv2.applyColorMap((warmth.clip(0, 1) * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)
    heated = cv2.addWeighted(plain, 0.4, cv2.cvtColor(colours, cv2.COLOR_BGR2RGB), 0.6, 0)
    corners = ((box.reshape(2, 2) - (left, top)) * zoom).round().astype(int).tolist()
    for panel in (plain, heated):
        cv2.rectangle(panel, corners[0], corners[1], (86, 196, 255), 2)
    return np.hstack([plain, heated]).astype(np.uint8)


def _around(box: Floats, reach: float, picture: Picture, align: int) -> list[int]:
    centre = (box[:2] + box[2:]) / 2
    low = (centre - reach).clip(min=0) // align * align
    high = np.minimum(np.ceil(centre + reach), picture.shape[1::-1])
    return [int(value) for value in (*low, *high)]
