import pytest
import torch

from detector.devices import choose_device
from detector.errors import UserError


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_takes_the_best_device_there_is(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device().type == expected


@pytest.mark.parametrize(("name", "cause"), [("gpu", "not a device"), ("cuda:99", "no usable")])
def test_a_named_device_must_exist(name, cause):
    with pytest.raises(UserError, match=cause):
        choose_device(name)
