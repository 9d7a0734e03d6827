"""Chooses the runtime for a model and a device, and imports only the libraries that it needs."""

from typing import TYPE_CHECKING

from detector.devices import CPU
from detector.inference.runtime import RunnableModel, Runtime, RuntimeOptions

if TYPE_CHECKING:
    from detector.models.checkpoint import Model


def start_runtime(model: "Model | RunnableModel", options: RuntimeOptions) -> Runtime:
    """Returns the fastest runtime. On a CPU that is OpenVINO, unless the model is in training."""
    if isinstance(model, RunnableModel):
        return model.start(options)
    network = model.network
    if options.device == CPU and model.is_final:
        from detector.inference.openvino_conversion import convert
        from detector.inference.openvino_runtime import OpenVinoRuntime

        return OpenVinoRuntime(convert(network), network.architecture, options)
    if options.device.type == "cuda":
        from detector.inference.cuda_runtime import CudaRuntime

        return CudaRuntime(network, options)
    from detector.inference.torch_runtime import TorchRuntime

    return TorchRuntime(network, options.device, options.cancelled)
