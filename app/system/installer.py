"""Installs libraries into the running Python with pip. Nothing is ever compiled."""

import os
import re
import sys
from collections.abc import Sequence

from app.system import nvidia, terminal
from app.system.requirements import Requirement, installed_version
from app.system.terminal import SetupError
from app.system.wheels import Interpreter

CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
_TORCH_PAIR = ("torch", "torchvision")
_PIP = (sys.executable, "-m", "pip")
_INSTALL = (*_PIP, "install", "--only-binary", ":all:")
# These override pip's settings. It would ignore an empty value, and reads a space as no entries.
_NO_OTHER_SOURCES = {"PIP_EXTRA_INDEX_URL": " ", "PIP_FIND_LINKS": " "}
_NO_WHEEL = re.compile(r"(?:No matching distribution found for|for your environment:)\s+(\S+)")
_GIVE_UP_SOON = ("--retries", "1", "--timeout", "10")
_USE_TORCHVISION = (
    "import torch, torchvision; torchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)"
)


def install(wanted: Sequence[Requirement]) -> None:
    terminal.say(
        "Installing Skytally's libraries. This happens once, and needs the internet and up to 7 GB."
    )
    _ensure_pip()
    torch_pair = [each for each in wanted if each.name in _TORCH_PAIR]
    if not (os.environ.get("SKYTALLY_PYPI_ONLY") or all(each.is_met() for each in torch_pair)):
        _install_torch(torch_pair)
    _install_from_pypi(wanted)
    if _remove_mismatched_builds():
        _install_from_pypi(wanted)


def _ensure_pip() -> None:
    if installed_version("pip"):
        return
    if not terminal.run(sys.executable, "-m", "ensurepip", "--default-pip"):
        raise SetupError(
            "This Python has no pip. On Debian or Ubuntu, run `sudo apt-get install python3-venv`, "
            "then run again."
        )


def _install_torch(pair: Sequence[Requirement]) -> None:
    """Installs a fitting torch: PyPI's has no CUDA on Windows, and gigabytes of it on Linux."""
    gpu = nvidia.find_gpu()
    if gpu and (sys.platform == "win32" or not gpu.runs_cuda_13):
        terminal.say(f"Installing a torch that can use the {gpu.name}.")
        if not _install_from_index(pair, gpu.torch_index):
            terminal.say("That failed, so Skytally may run on the CPU. `doctor` says what to do.")
    elif not gpu and sys.platform == "linux":
        terminal.say("There is no NVIDIA GPU, so trying torch's smaller build for the CPU.")
        if not _install_from_index(pair, CPU_TORCH_INDEX, *_GIVE_UP_SOON):
            terminal.say("That build cannot be had here. The larger one from PyPI works as well.")


def _install_from_index(pair: Sequence[Requirement], index: str, *options: str) -> bool:
    """Installs from that index alone, since builds from two sources may not work together."""
    command = (*_INSTALL, *map(str, pair), "--index-url", index, *options)
    return terminal.run_for_errors(*command, variables=os.environ | _NO_OTHER_SOURCES) is None


def _remove_mismatched_builds() -> bool:
    """Uninstalls torch and torchvision if they do not work together, and says whether it did. pip
    accepts PyPI's torchvision beside any build of torch, although it may not load there."""
    # Only builds from elsewhere have a local label, as in 2.14.1+cpu.
    from_elsewhere = any("+" in installed_version(name) for name in _TORCH_PAIR)
    if not from_elsewhere or terminal.succeeds_quietly(sys.executable, "-c", _USE_TORCHVISION):
        return False
    terminal.say("These builds of torch and torchvision do not work together. Taking PyPI's.")
    return terminal.run(*_PIP, "uninstall", "--yes", *_TORCH_PAIR)


def _install_from_pypi(wanted: Sequence[Requirement]) -> None:
    if (errors := terminal.run_for_errors(*_INSTALL, *map(str, wanted))) is None:
        return
    unreachable = re.search("Retrying|Could not fetch URL", errors)
    absent = _NO_WHEEL.search(errors)
    if absent and not unreachable:
        raise SetupError(Interpreter.running().explain_missing_wheel(absent[1]))
    raise SetupError(
        "Installing failed (see above). Check the network and the disk, then run again."
    )
