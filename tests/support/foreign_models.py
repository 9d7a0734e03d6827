"""Small models in other tools' formats."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def write_onnx(path, output, size=(96, 64), kind=TensorProto.FLOAT, planes=(1, 3), **metadata):
    """Gives `output` times the red of the tile's first pixel, so only a lit tile has objects.
    `planes` is the input's batch size and channels."""
    batch = output[None].repeat(planes[0], axis=0)
    constants = {
        "rows": batch.astype(helper.tensor_dtype_to_np_dtype(kind)),
        "first": np.array(0),
        "flat": np.array([-1]),
    }
    graph = helper.make_graph(
        [
            helper.make_node("Reshape", ["images", "flat"], ["pixels"]),
            helper.make_node("Gather", ["pixels", "first"], ["red"]),
            helper.make_node("Mul", ["rows", "red"], ["output0"]),
        ],
        "detector",
        [helper.make_tensor_value_info("images", kind, [*planes, size[1], size[0]])],
        [helper.make_tensor_value_info("output0", kind, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {"names": "{0: 'boat', 1: 'Bär'}"} | metadata)
    onnx.save(model, path)
    return path


def one_box(layout, classes=2):
    """The last class at (10, 20, 30, 28) with score 0.6, for a 96x64 input."""
    last = np.eye(classes)[-1]
    rows, row = {
        "v5": (3 * 126, [20, 24, 20, 8, 0.8, *(0.75 * last)]),
        "v8": (126, [20, 24, 20, 8, *(0.6 * last)]),
        "end-to-end": (300, [10, 20, 30, 28, 0.6, classes - 1]),
        "RT-DETR": (300, [20 / 96, 24 / 64, 20 / 96, 8 / 64, 0.6, classes - 1]),
        "older RT-DETR": (300, [20 / 96, 24 / 64, 20 / 96, 8 / 64, *(0.01 + 0.59 * last)]),
    }[layout]
    output = np.zeros((rows, len(row)), np.float32)
    output[5] = row
    return output.T if layout == "v8" else output


def write_hugging_face(folder):
    import transformers

    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 8, 8, 8], depths=[1, 1, 1, 1], out_features=["stage4"]
    )
    sizes = dict.fromkeys(("d_model", "encoder_ffn_dim", "decoder_ffn_dim"), 16)
    config = transformers.DetrConfig(
        backbone_config=backbone, encoder_layers=1, decoder_layers=1, num_queries=5,
        id2label={0: "N/A", 1: "boat", 2: "buoy"}, **sizes,
    )  # fmt: skip
    network = transformers.DetrForObjectDetection(config)
    for layer, bias in (
        (network.class_labels_classifier, [0, 0, 5, 0]),
        (network.bbox_predictor.layers[-1], [0, 0, -1.0986, -1.0986]),  # the middle, a quarter wide
    ):
        layer.weight.data.zero_()
        layer.bias.data = layer.bias.data.new_tensor(bias)
    network.save_pretrained(folder)
    transformers.DetrImageProcessor(
        size={"shortest_edge": 128, "longest_edge": 200}
    ).save_pretrained(folder)
    (folder / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    return folder
