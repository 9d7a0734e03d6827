"""What a CUDA graph cannot record can be looked for without a GPU."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from detector.boxes import Labels
from detector.devices import CPU
from detector.training.data.batches import Batch
from detector.training.data.crops import Crop
from detector.training.learner import Learner
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from tests.support.models import tiny_model

HOST_TRAFFIC = {"_local_scalar_dense", "nonzero", "masked_select", "lift_fresh"}


class NoHostTraffic(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name = operation.overloadpacket.__name__
        indices = arguments[1] if name in ("index", "index_put_") else ()
        assert name not in HOST_TRAFFIC
        assert not any(index is not None and index.dtype == torch.bool for index in indices)
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("arch", ["slim", "yolod", "yolov4", "yolov3"])
def test_finding_gradients_neither_reads_a_value_nor_uploads_one(arch):
    pixels = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    crop = Crop(pixels, Labels.of([((3, 3, 20, 20), 0)]), Labels.of())
    teacher = tiny_model(arch="yolod-s").network if arch == "slim" else None
    learner = Learner(tiny_model(arch=arch).network, Plan(), ProcessGroup(CPU), teacher)
    batch = Batch.of([crop, crop])
    with NoHostTraffic():
        result = learner._find_gradients(*batch)
    assert result.isfinite().all()
