"""Converts a torch network for OpenVINO, and measures the activations that int8 must cover."""

from collections.abc import Sequence

import numpy as np

from detector.images import Picture
from detector.inference.openvino_graph import Graph
from detector.inference.openvino_library import ops
from detector.inference.openvino_runtime import Converted, compile_for_cpu, gains_from_int8
from detector.models.network import Network


def convert(network: Network) -> Converted:
    """Compiles the network for this processor, in int8 if it is calibrated and that is faster."""
    int8_ranges = network.int8_ranges if gains_from_int8() else {}
    graph = Graph(network, int8_ranges)
    compiled = compile_for_cpu(graph.model(graph.maps))
    return Converted("int8" if int8_ranges else "fp32", compiled.export_model().getvalue())


def activation_maxima(network: Network, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
    """Returns each picture's largest absolute value at each quantization point."""
    graph = Graph(network, {})
    points = graph.quantization_points
    maxima = [ops.reduce_max(ops.abs(each), [0, 1, 2, 3]).output(0) for each in points.values()]
    compiled = compile_for_cpu(graph.model(maxima))
    values = np.array([compiled(picture[None]).to_tuple() for picture in pictures])
    return dict(zip(points, values.T, strict=True))
