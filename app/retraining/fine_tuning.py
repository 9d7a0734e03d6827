"""Fine-tunes a model on a training set. docs/retraining.md gives the reasons for its settings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import psutil
import torch

from app.registration.homography import centres
from app.retraining.training_set import TrainingSet
from detector.boxes import Labels, areas, clipped
from detector.devices import Device
from detector.errors import UserError
from detector.images import read_picture, write_jpeg
from detector.inference.pyramid import SCALES
from detector.labels.dataset import Dataset, LabelledImage
from detector.models.checkpoint import Model
from detector.models.network import Network
from detector.models.transfer import inherit
from detector.training.learner import Diverged, OutOfMemory
from detector.training.loop import Report, TrainingData, train
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from detector.training.resume import RunState
from detector.training.self_distillation import EXTRA_CLASSES

_PLAN = Plan(
    learning_rate=7e-4,
    mosaic_share=0,
    turn_share=0.3,
    degrade_share=0.25,
    least_zoom=0.45,
    most_zoom=1.3,
    far_share=0.1,
    evaluations=8,
)
_PLAN_WITH_NEW_CLASSES = replace(_PLAN, learning_rate=2.5e-3, turn_share=0.6, degrade_share=0)
_REHEARSED_SHARE, _REHEARSED_SHARE_WITH_NEW_CLASSES, _REPLAYED_SHARE = 0.2, 0.35, 0.25
_MONITORED_PICTURES, _MONITORED_PX = 3, 448
_BYTES_A_PIXEL = 6000  # of a crop, for a large network's activations


def fine_tune(
    parent: Model,
    parent_name: str,
    head_start: Model | None,
    training_set: TrainingSet,
    out: Path,
    scratch: Path,
    device: Device,
    report: Report,
    goes_on: Callable[[], bool],
) -> RunState:
    """Trains a copy of `parent`, or of what an earlier run made of that, and writes it to `out`. It
    resumes if it was interrupted, and halves the batch if memory runs out."""
    new = [*training_set.new, *training_set.reduced]
    parts = (new, None), (training_set.replayed, _REPLAYED_SHARE)
    adds_classes = training_set.classes != parent.card.classes
    rehearsed_share = _REHEARSED_SHARE_WITH_NEW_CLASSES if adds_classes else _REHEARSED_SHARE
    filled = [part for part in (*parts, (training_set.rehearsed, rehearsed_share)) if part[0]]
    classes = (*training_set.classes, *EXTRA_CLASSES)
    data = TrainingData(
        [Dataset(scratch, "", classes, tuple(images)) for images, _ in filled],
        [share for _, share in filled],
        held_out=(),
        watched=_monitoring_crops(training_set.held_out, len(parent.card.classes), scratch),
        old_class_count=len(parent.card.classes),
    )
    plan = replace(
        _PLAN_WITH_NEW_CLASSES if adds_classes else _PLAN,
        minutes=training_set.minutes,
        seed=training_set.seed,
        frozen_stages=len(parent.network.backbone.stages) - (0 if adds_classes else 1),
        batch_size=_batch_size_for(device, parent.network.architecture.window_px),
    )
    if parent.card.calibration:  # it will also see enlarged frames, and must not forget those
        plan = replace(plan, most_zoom=plan.most_zoom * SCALES[-1])
    while True:
        plan = replace(plan, steps=training_set.steps_at(plan.batch_size))
        try:
            model = _new_model(parent, parent_name, head_start, training_set)
            return train(model, data, plan, out, ProcessGroup(device), report, goes_on)
        except Diverged:
            raise UserError(
                "Learning broke down, as its numbers grew without limit. Check the labels for "
                "boxes of absurd size, or retrain another model."
            ) from None
        except OutOfMemory:
            if plan.batch_size == 1:
                raise UserError(
                    "The memory is full. Close other programs, then continue."
                ) from None
        plan = replace(plan, batch_size=plan.batch_size // 2)
        report("Memory is short, so learning goes on in smaller steps.")


def _batch_size_for(device: Device, window_px: int) -> int:
    """Returns a batch size that leaves half of the memory free. It is small on a CPU, which learns
    more from many small steps."""
    if device.type == "cuda":
        free_bytes, most = torch.cuda.mem_get_info(device)[0], 32
    else:
        free_bytes, most = psutil.virtual_memory().available, 6 if device.type == "cpu" else 16
    return int(np.clip(free_bytes / 2 / (_BYTES_A_PIXEL * window_px**2), 1, most))


def _new_model(
    parent: Model, parent_name: str, head_start: Model | None, training_set: TrainingSet
) -> Model:
    """Copies the parent, with room for any new classes."""
    torch.manual_seed(training_set.seed)
    network = Network(parent.network.architecture, len(training_set.classes))
    inherit(head_start or parent, network, training_set.classes)
    new_names = {name.casefold() for name in training_set.classes}
    card = msgspec.structs.replace(
        parent.card,
        classes=training_set.classes,
        aliases={old: new for old, new in parent.card.aliases.items() if old not in new_names},
        parent=parent_name,
        training_data=tuple(dict.fromkeys([*parent.card.training_data, *training_set.credits])),
        scores={},
        calibration=parent.card.calibration and parent.card.calibration.unmeasured(),
    )
    return Model(network, card)


def _monitoring_crops(
    images: Sequence[LabelledImage], old_class_count: int, folder: Path
) -> list[LabelledImage]:
    """Cuts out the busiest part of a few held-out pictures, small enough to score often for the
    accuracy curve. Those with a new class come first, and are cut around one of it."""
    pieces: list[LabelledImage] = []
    labelled = [each for each in images if len(each.labels)]
    labelled.sort(key=lambda each: each.labels.class_ids.max() < old_class_count)
    for image in labelled[:_MONITORED_PICTURES]:
        box_centres = centres(image.labels.xyxy)
        crowd = (np.abs(box_centres[:, None] - box_centres).max(axis=2) < _MONITORED_PX / 2).sum(
            axis=1
        )
        crowd += len(crowd) * (image.labels.class_ids >= old_class_count)
        span = np.minimum(
            max(_MONITORED_PX, 2 * np.sqrt(areas(image.labels.xyxy).max())), image.size
        )
        corner = (box_centres[crowd.argmax()] - span / 2).clip(0, image.size - span)
        left, top, right, bottom = window = np.hstack([corner, corner + span]).astype(int).tolist()
        labels, ignored = (
            Labels(
                clipped(each.xyxy, window) - np.array([left, top] * 2, np.float32), each.class_ids
            )
            for each in (image.labels, image.ignored)
        )
        whole = areas(labels.xyxy) > 0.6 * areas(image.labels.xyxy)
        path = folder / f"watched-{len(pieces)}.jpg"
        write_jpeg(path, read_picture(image.path)[top:bottom, left:right])
        size, ignored = (right - left, bottom - top), Labels.join([ignored, labels[~whole]])
        pieces.append(LabelledImage(path, size, labels[whole], image.flight, ignored))
    return pieces if any(len(each.labels) for each in pieces) else []
