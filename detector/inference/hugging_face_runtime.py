"""Runs an object-detection model of Hugging Face's transformers from a folder."""

import copy
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch

from detector.boxes import Detections
from detector.cores import usable_cores
from detector.devices import describe_device
from detector.errors import UserError
from detector.images import Picture
from detector.inference.runtime import RunnableModel, RuntimeOptions, TileByTileRuntime, padded
from detector.inference.stage_timer import end_stage
from detector.inference.torch_runtime import make_cancellable
from detector.models.card import Card, damaged
from detector.models.hugging_face_files import check_folder, licence_of

_UNUSED_LABEL = "N/A"  # COCO's numbering has gaps
_USUAL_SIDE_PX = 800


class HuggingFaceRuntime(TileByTileRuntime):
    def __init__(
        self, network: Any, processor: Any, class_ids: np.ndarray, options: RuntimeOptions
    ) -> None:
        device = options.device
        super().__init__(describe_device(device), _tile_size(processor), device, options.cancelled)
        self._network = copy.deepcopy(network).to(device)
        self._threads = usable_cores()
        self._processor = processor
        self._class_ids = class_ids
        make_cancellable(self._network, options.cancelled)

    @torch.inference_mode()
    def propose(self, picture: Picture, min_score: float) -> Detections:
        if torch.get_num_threads() != self._threads:  # each calling thread has its own number
            torch.set_num_threads(self._threads)
        # Padded to its own shape, so that the processor keeps the picture's scale.
        width, height = self.tile_size
        pixels = padded(picture, self.tile_size)
        inputs = self._processor(images=pixels, return_tensors="pt").to(self._network.device)
        (result,) = self._processor.post_process_object_detection(
            self._network(**inputs), threshold=min_score, target_sizes=[(height, width)]
        )
        end_stage("network")
        xyxy, labels, scores = (result[key].cpu().numpy() for key in ("boxes", "labels", "scores"))
        found = Detections(xyxy, self._class_ids[labels], scores)
        return found[found.class_ids >= 0]


def load_hugging_face(folder: Path) -> RunnableModel:
    """Opens a model's folder, without the network and without running any code from it."""
    check_folder(folder)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(folder, **safely)
        network, report = transformers.AutoModelForObjectDetection.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True, dtype=torch.float32, **safely
        )
    except Exception as error:  # each kind of model fails in its own way
        cause = str(error).strip().split("\n")[0][:200]
        raise UserError(
            f"{folder.name} is not an object-detection model that transformers can load ({cause})"
        ) from None
    if report["missing_keys"]:  # they would be filled with random numbers
        raise damaged(folder, f"it lacks the weights {min(report['missing_keys'])}")
    labels = [name for _, name in sorted(network.config.id2label.items())]
    classes = tuple(dict.fromkeys(name for name in labels if name != _UNUSED_LABEL))
    class_ids = np.array([classes.index(name) if name in classes else -1 for name in labels])
    width, height = _tile_size(processor)
    most = getattr(network.config, "num_queries", None)
    card = Card(
        network=f"{network.config.model_type} from Hugging Face, on {width}x{height} tiles",
        classes=classes,
        threshold=0.5,
        licence=licence_of(folder),
        limits=(f"It finds at most {most} objects in each tile of a frame.",) if most else (),
    )
    return RunnableModel(
        card, lambda options: HuggingFaceRuntime(network.eval(), processor, class_ids, options)
    )


def _tile_size(processor: Any) -> tuple[int, int]:
    """Returns the width and height that the image processor would not resize."""
    size = dict(processor.size)
    side = size.get("shortest_edge") or size.get("max_height") or _USUAL_SIDE_PX
    return size.get("width") or side, size.get("height") or side
