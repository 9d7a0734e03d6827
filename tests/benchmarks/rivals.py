"""Times Skytally's models beside Ultralytics' YOLO26n and YOLO11n, on one video and all cores.

    python -m pip install --target THROWAWAY --no-deps ultralytics ultralytics-thop polars scipy \
        requests urllib3 certifi charset-normalizer
    python -m tests.benchmarks.rivals THROWAWAY VIDEO [MODEL...] [--device cuda]

Ultralytics is AGPL, so it stays in that folder and in a process of its own. Its networks are built
from their YAML, with nothing downloaded. Untrained, they find no boxes, which only speeds them up.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from app.home.model_library import find_model
from app.operations.benchmark import frames_a_second
from app.video.reader import read_file
from detector.cores import CORES
from detector.inference.openvino_graph import Graph
from detector.inference.openvino_library import openvino
from detector.inference.openvino_runtime import compile_for_cpu
from detector.inference.runtime import padded
from detector.models.checkpoint import load_model

RIVALS = ("yolo26n", "yolo11n")
REPEATS = 15
CHILD = """
import json, sys, time, torch
from ultralytics import YOLO

name, video, device, threads, height, width = sys.argv[1:4] + list(map(int, sys.argv[4:]))
options = {"imgsz": (height, width), "device": device, "verbose": False}
options |= {} if device == "cpu" else {"quantize": 16}
model = YOLO(f"{name}.yaml")
next(model.predict(video, stream=True, **options))
torch.set_num_threads(threads)  # after its first run, which leaves a core unused
started = time.perf_counter()
frames = sum(1 for _ in model.predict(video, stream=True, **options))
fps = frames / (time.perf_counter() - started)
assert torch.get_num_threads() == threads
if device == "cpu":
    network = model.model.fuse().eval()
    network.model[-1].export, network.model[-1].format = True, "onnx"
    torch.onnx.export(network, (torch.zeros(1, 3, height, width),), f"{name}.onnx", dynamo=False)
print(json.dumps(fps))
"""


def network_ms(model, pixels):
    request, times = compile_for_cpu(model).create_infer_request(), []
    for _ in range(REPEATS):
        started = time.perf_counter()
        request.infer(pixels, share_inputs=True, share_outputs=True)
        times.append(time.perf_counter() - started)
    return 1e3 * np.median(times)


def rival(name, throwaway, video, pixels, times_network=True, device="cpu"):
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": scratch}
        arguments = map(str, (name, video, device, CORES, *pixels.shape[1:3]))
        child = subprocess.run(
            [sys.executable, "-W", "ignore", "-c", CHILD, *arguments],
            env=os.environ | settings | {"PYTHONPATH": str(throwaway)},
            cwd=scratch,
            stdout=subprocess.PIPE,
            check=True,
        )
        fps = json.loads(child.stdout.splitlines()[-1])
        if not times_network:
            return fps, []
        model = openvino.Core().read_model(Path(scratch, f"{name}.onnx"))
        x = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32) / 255
        return fps, [network_ms(model, x)]


def own(name, video, pixels, device):
    network, times = load_model(path := find_model(name)).network, []
    kinds = [{}, network.int8_ranges][: 1 + bool(network.int8_ranges)] if device == "cpu" else []
    for ranges in kinds:
        graph = Graph(network, ranges)
        times.append(network_ms(graph.model(graph.maps), pixels))
    return frames_a_second(video, path, device, print), times


def main():
    parser = argparse.ArgumentParser()
    for name in ("throwaway", "video"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("names", nargs="*", default=["starter", "starter-fast", "starter-thermal"])
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    video, device = args.video, args.device
    pixels = padded(next(read_file(video, lambda: False)).pixels)[None]
    print(f"{CORES} threads. Frames a second, times YOLO26n's; OpenVINO ms in fp32, then int8")
    first_fps = None
    for name in (*RIVALS, *args.names):
        if name in RIVALS:
            fps, times = rival(name, args.throwaway, video, pixels, device == "cpu", device)
        else:
            fps, times = own(name, video, pixels, device)
        first_fps = first_fps or fps
        print(f"{Path(name).stem:16}{fps:6.2f}{fps / first_fps:6.2f}", *np.round(times), flush=True)


if __name__ == "__main__":
    main()
