"""Says what this computer has, what is missing and how to get it."""

import argparse
import importlib
import platform
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from app.cli.options import add_json_option
from app.cli.output import print_json
from app.system import nvidia, prerequisites

_LIBRARIES = (
    "torch", "torchvision", "numpy", "cv2", "av", "PIL", "PySide6", "safetensors", "msgspec",
    "yaml", "platformdirs", "faster_coco_eval", "matplotlib", "openvino", "rasterio", "jinja2",
    "mgrs", "dateutil", "filelock", "psutil", "pyqtgraph", "onnxruntime", "rawpy", "scipy",
    "pyproj", "shapely", "wakepy",
)  # fmt: skip
_CLIP_SIZE, _CLIP_GREYS, _GREY_TOLERANCE = (320, 180), (40, 120, 200), 8
_REINSTALL = "Reinstall Skytally: in a checkout, delete .venv and run `python main.py`."


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    findings = {
        "python": Finding("ok", f"{platform.python_version()} on {platform.platform()}"),
        "window": _window(),
        "libraries": _attempt(_libraries, _REINSTALL),
        "video": _attempt(_video, _REINSTALL),
        "device": _attempt(_device, _REINSTALL),
        "model": _attempt(_model, "Choose another with `skytally models use starter`."),
        "data folder": _attempt(_data_folder, "Set SKYTALLY_HOME to a folder you can write to."),
    }
    healthy = all(finding.status != "problem" for finding in findings.values())
    if args.json:
        checks = [{"name": name} | asdict(finding) for name, finding in findings.items()]
        print_json({"ok": healthy, "checks": checks})
    else:
        for name, finding in findings.items():
            print(f"{finding.status:8}{name:13}{finding.detail}")
            if finding.remedy:
                print(f"{'':21}{finding.remedy}")
    return 0 if healthy else 1


def _attempt(check: Callable[[], Finding], remedy: str) -> Finding:
    try:
        return check()
    except Exception as error:  # a broken installation can raise anything
        return Finding("problem", str(error), remedy)


def _window() -> Finding:
    has_display = prerequisites.has_display()
    if missing := prerequisites.missing_packages():
        detail, remedy = "system libraries are missing", prerequisites.how_to_install(missing)
        return Finding("problem" if has_display else "warning", detail, remedy)
    if not has_display:
        return Finding("warning", "no display", "The window needs a desktop. Commands do not.")
    return Finding("ok", "a display and Qt's system libraries are present")


def _libraries() -> Finding:
    if prerequisites.lacks_visual_cpp():
        return Finding("problem", prerequisites.NO_VISUAL_CPP, prerequisites.GET_VISUAL_CPP)

    # These two switch their libraries' usage reporting off.
    import detector.inference.onnx_runtime
    import detector.inference.openvino_graph  # noqa: F401

    modules = [importlib.import_module(name) for name in _LIBRARIES]
    return Finding("ok", ", ".join(f"{each.__name__} {each.__version__}" for each in modules))


def _video() -> Finding:
    try:
        greys = _write_and_read_clip()
    except Exception as error:  # a PyAV that has changed can raise anything
        return Finding(
            "problem", f"a test clip could not be encoded and decoded ({error})", _REINSTALL
        )
    errors = [abs(read - written) for read, written in zip(greys, _CLIP_GREYS, strict=False)]
    if len(greys) != len(_CLIP_GREYS) or max(errors) > _GREY_TOLERANCE:
        return Finding("problem", "a test clip was decoded with the wrong pictures", _REINSTALL)
    return Finding("ok", "a test clip was encoded as H.264 and decoded again")


def _write_and_read_clip() -> list[float]:
    """Writes and reads a clip as exporting and playing do. Returns each frame's mean grey."""
    import numpy as np

    from app.video.files import VideoFile
    from app.video.writer import writing_video

    with tempfile.TemporaryDirectory() as folder:
        path, (width, height) = Path(folder, "test.mp4"), _CLIP_SIZE
        with writing_video(path, _CLIP_SIZE, rate=1) as writer:
            for second, grey in enumerate(_CLIP_GREYS):
                writer.add_picture(np.full((height, width, 3), grey, np.uint8), second, second + 1)
        with VideoFile(path) as video:
            frames = [video.frame_at(second) for second in range(round(video.duration_s))]
    return [float(frame.pixels.mean()) for frame in frames]


def _device() -> Finding:
    import torch

    from detector.devices import choose_device, describe_device

    device = choose_device()
    if device.type == "cpu" and (gpu := nvidia.find_gpu()):
        build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU only"
        return Finding(
            "warning",
            f"the {gpu.name} (driver {gpu.driver}) is unused; this torch is built for {build}",
            f'Run: "{sys.executable}" -m pip install --force-reinstall torch torchvision '
            f"--index-url {gpu.torch_index}",
        )
    return Finding("ok", describe_device(device))


def _model() -> Finding:
    from app.home.model_library import find_model, open_for_detection
    from app.simulation.flight import SimulatedFlight
    from detector.inference.predictor import Predictor

    path = find_model()
    notices: list[str] = []
    predictor = Predictor(open_for_detection(path), notify=notices.append)
    (found,) = predictor.predict([SimulatedFlight().frame_at(0).pixels])
    if notices:
        return Finding("warning", notices[0], "Update the graphics driver.")
    return Finding(
        "ok",
        f"{path.stem} found {len(found)} objects in a simulated frame on {predictor.device_name}",
    )


def _data_folder() -> Finding:
    from app.home.paths import home

    home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=home()):
        return Finding("ok", str(home()))
