"""Writes a model as ONNX that takes pictures of any size, with the outputs of Ultralytics' v8."""

import logging
import os
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from detector.atomic import write_atomically
from detector.inference.torch_runtime import for_inference
from detector.models.architecture import SIDE_MULTIPLE_PX
from detector.models.checkpoint import Model
from detector.models.decoding import decode
from detector.models.network import Network

_OPSET = 18
_USUAL_SIZE = [640, 640]  # for tools that want one


class _Decoded(nn.Module):
    """A network followed by the decoding of its boxes."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        """Returns 1 x (centre x, centre y, width, height, a score for each class) x proposals."""
        found = decode(self.network(images), self.network.architecture, self.network.strides)
        low, high = found.xyxy.split(2, dim=2)
        return torch.cat([(low + high) / 2, high - low, found.scores()], dim=2).transpose(1, 2)


def export_onnx(model: Model, path: Path) -> None:
    """Writes the model to `path`, with its card in the metadata."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the exporter imports ONNX Runtime
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    # The example spans several pooling windows each way, as torch freezes a dimension of size 1.
    window_px = model.network.architecture.window_px
    example = torch.zeros(1, 3, 2 * window_px + SIDE_MULTIPLE_PX, 3 * window_px)
    any_size = torch.export.Dim.DYNAMIC
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Decoded(for_inference(model.network)).eval(),
            (example,),
            output_names=["output0"],
            opset_version=_OPSET,
            dynamic_shapes=({2: any_size, 3: any_size},),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this computer's paths
    program.model.metadata_props.update(
        model.card.to_metadata(),
        task="detect",
        names=repr(dict(enumerate(model.card.classes))),
        imgsz=repr(_USUAL_SIZE),
        stride=str(SIDE_MULTIPLE_PX),
        batch="1",
        license=model.card.licence,
    )
    write_atomically(path, program.model_proto.SerializeToString())
