import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from app.system import installer, nvidia, prerequisites, terminal
from app.system.requirements import Requirement, read_requirements
from app.system.terminal import SetupError
from app.system.wheels import Interpreter
from tests.support.checkouts import write_wheel
from tests.support.tools import ROOT

WANTED = [Requirement.parse(text) for text in ("av>=1,<2", "torch>=2,<3", "torchvision>=0,<1")]
NO_WHEEL = "ERROR: No matching distribution found for av<2,>=1\n"
releases = st.lists(st.sampled_from(["0", "1", "2", "10"]), min_size=1, max_size=3).map(".".join)
suffixes = st.sampled_from(["", "+cpu", "+cu130", "rc1", "a0+git1", ".dev20260101+cpu", ".post1"])


@given(releases, releases, releases, suffixes)
def test_versions_are_compared_as_pip_does(oldest, too_new, release, suffix):
    bounds, version = f">={oldest},<{too_new}", release + suffix
    expected = SpecifierSet(bounds).contains(version, prereleases=True)
    assert Requirement.parse(f"name{bounds}").admits(version) == expected


@pytest.mark.parametrize(
    ("version", "admitted"),
    [("2.14.1+cpu", True), ("2.9", True), ("2.9.0rc1", False), ("3.0.0.dev1", False), ("", False)],
)
def test_versions_at_the_bounds(version, admitted):
    assert Requirement.parse("torch>=2.9.0,<3").admits(version) == admitted


def test_every_library_has_an_upper_bound_that_admits_what_is_tested():
    assert all(each.too_new for each in read_requirements(ROOT, "test", "lint", "huggingface"))
    assert [each for each in read_requirements(ROOT, "test") if not each.is_met()] == []


@pytest.mark.parametrize(
    ("interpreter", "library", "remedy"),
    [
        (Interpreter((3, 15), "linux", "x86_64"), "onnxruntime", "python3.14 main.py"),
        (Interpreter((3, 15), "win32", "amd64"), "onnxruntime", "py -3.14 main.py"),
        (Interpreter((3, 15), "darwin", "x86_64"), "torch", "Apple silicon"),
        (Interpreter((3, 13), "win32", "arm64"), "openvino", "x64"),
        (Interpreter((3, 13), "win32", "win32", bits=32), "torch", "64-bit"),
        (Interpreter((3, 14), "linux", "x86_64", free_threaded=True), "PySide6", "ordinary"),
    ],
)
def test_a_python_without_wheels_is_told_which_and_what_to_do(interpreter, library, remedy):
    assert library in interpreter.why_unsupported() and remedy in interpreter.why_unsupported()


@pytest.mark.parametrize(
    "computer", [("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64"), ("win32", "amd64")]
)
def test_the_usual_computers_are_supported(computer):
    assert not any(Interpreter((3, minor), *computer).why_unsupported() for minor in (11, 14))


def test_an_emulated_python_on_windows_on_arm_is_supported(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr("platform.machine", lambda: "ARM64")
    monkeypatch.setattr("sysconfig.get_platform", lambda: "win-amd64")
    assert Interpreter.running().processor == "amd64"


@pytest.mark.parametrize(
    ("system", "absent", "missing"),
    [("win32", "msvcp140.dll", True), ("win32", "", False), ("linux", "msvcp140.dll", False)],
)
def test_the_visual_cpp_runtime_is_looked_for_on_windows(monkeypatch, system, absent, missing):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(prerequisites, "_loads", lambda library: library != absent)
    assert prerequisites.lacks_visual_cpp() == missing


class Pip:
    """Stands in for pip on a Linux computer without a GPU."""

    def __init__(self, monkeypatch):
        self.commands, self.errors, self.versions, self.pair_works = [], [], {"pip": "26"}, True
        monkeypatch.setattr(sys, "platform", "linux")
        monkeypatch.setattr(nvidia, "find_gpu", lambda: None)
        monkeypatch.setattr(Requirement, "is_met", lambda self: False)
        monkeypatch.setattr(installer, "installed_version", lambda n: self.versions.get(n, ""))
        monkeypatch.setattr(terminal, "run_for_errors", self._run)
        monkeypatch.setattr(terminal, "run", lambda *words: self._run(*words) is None)
        monkeypatch.setattr(terminal, "succeeds_quietly", lambda *_: self.pair_works)

    def _run(self, *words, variables=None):
        self.commands.append(" ".join(words[3:]))
        return self.errors.pop(0) if self.errors else None


@pytest.fixture
def pip(monkeypatch):
    return Pip(monkeypatch)


@pytest.mark.parametrize(
    ("system", "gpu", "build"),
    [
        ("win32", (581, 8.9), "cu130"),
        ("win32", (581, 6.1), "cu126"),
        ("win32", (572, 12.0), "cu128"),
        ("linux", (535, 8.6), "cu126"),
        ("linux", (581, 8.9), None),
        ("linux", None, "cpu"),
        ("win32", None, None),
        ("darwin", None, None),
    ],
)
def test_torch_suits_the_gpu_and_nothing_is_compiled(monkeypatch, pip, system, gpu, build):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(nvidia, "find_gpu", lambda: gpu and nvidia.NvidiaGpu("GPU", *gpu))
    installer.install(WANTED)
    *first, last = pip.commands
    assert last == "install --only-binary :all: av>=1,<2 torch>=2,<3 torchvision>=0,<1"
    assert len(first) == bool(build)
    if build:
        assert ":all: torch>=2,<3 torchvision>=0,<1 --index-url" in first[0]
        assert f"/whl/{build}" in first[0]


def test_the_cpu_build_is_not_mixed_with_wheels_from_pips_other_sources(tmp_path, monkeypatch):
    write_wheel(tmp_path, "skytally_probe", "1.0", ["probe.py"])
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    wanted, empty_index = [Requirement("skytally-probe", "1")], (tmp_path / "index").as_uri()
    assert not installer._install_from_index(wanted, empty_index, "--dry-run")
    assert installer._install_from_index(
        wanted, empty_index, "--dry-run", "--find-links", str(tmp_path)
    )


def test_pypi_serves_when_the_cpu_build_cannot_be_had(pip):
    pip.errors = ["WARNING: Retrying\nERROR: No matching distribution found for torch\n"]
    installer.install(WANTED)
    assert "--timeout 10" in pip.commands[0] and "--index-url" not in pip.commands[1]


def test_no_other_index_is_asked_where_that_is_forbidden(pip, monkeypatch):
    monkeypatch.setenv("SKYTALLY_PYPI_ONLY", "1")
    installer.install(WANTED)
    assert pip.commands and not any("--index-url" in command for command in pip.commands)


@pytest.mark.parametrize("pair_works", [True, False])
def test_builds_that_do_not_work_together_are_replaced(pip, pair_works):
    pip.versions |= {"torch": "2.13.0+cpu", "torchvision": "0.28.0"}
    pip.pair_works = pair_works
    installer.install(WANTED)
    assert pip.commands[2:] == (
        [] if pair_works else ["uninstall --yes torch torchvision", pip.commands[1]]
    )


@pytest.mark.parametrize(
    ("errors", "message"),
    [
        (NO_WHEEL, "no build of av<2,>=1 for Python 3"),
        (f"WARNING: Retrying (Retry(total=0))\n{NO_WHEEL}", "Check the network"),
        ("no matching distributions available for your environment:\n    av\n", "no build of av "),
        ("No space left on device", "the disk"),
    ],
)
def test_a_missing_wheel_is_told_from_a_missing_network(pip, errors, message):
    pip.errors = [errors]
    with pytest.raises(SetupError, match=message):
        installer.install(WANTED[:1])
