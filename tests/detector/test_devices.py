from types import SimpleNamespace

import pytest
import torch

from detector import devices
from detector.devices import choose_device
from detector.errors import UserError


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_takes_the_best_device_there_is(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(devices, "_may_have_gpu", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device().type == expected


@pytest.mark.parametrize(
    ("platform", "cuda", "hip", "has_driver", "asks_torch"),
    [
        ("linux", "13.0", None, True, True),
        ("linux", "13.0", None, False, False),
        ("win32", None, None, True, False),
        ("linux", None, "7.0", False, True),
        ("darwin", None, None, False, True),
    ],
)
def test_auto_asks_torch_only_where_it_may_find_a_gpu(
    monkeypatch, platform, cuda, hip, has_driver, asks_torch
):
    assert devices._torch_build()["cuda"] == torch.version.cuda
    monkeypatch.setattr(devices, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(devices, "_torch_build", lambda: {"cuda": cuda, "hip": hip})
    monkeypatch.setattr(devices, "_has_cuda_driver", lambda: has_driver)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device() == ("cuda" if asks_torch else "cpu")


@pytest.mark.parametrize(("name", "cause"), [("gpu", "not a device"), ("cuda:99", "no usable")])
def test_a_named_device_must_exist(name, cause):
    with pytest.raises(UserError, match=cause):
        choose_device(name)
