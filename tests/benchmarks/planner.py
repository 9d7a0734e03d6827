"""Times `analyze` from start to stored result, beside decoding alone, a release and Ultralytics.

    python -m tests.benchmarks.planner DATA FOLDER [--release CHECKOUT] [--ultralytics THROWAWAY]

FOLDER keeps the clips that it makes. The release and Ultralytics (see `rivals`) examine every
frame, so their speeds are measured on the first frames, with their start-up left out. The first
pass is timed on each clip repeated for a minute, without telemetry.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np

from tests.benchmarks.rivals import rival
from tests.benchmarks.speed_footage import RATE, cut, make_clips

_FEW_FRAMES = 3
_FIRST_PASS_S = 60  # the window makes none of a shorter flight


def analyze(video, *options, checkout=None):
    """Returns the seconds that it took, its peak memory in MB, and its counts."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "app", "analyze", video, "--out", f"{scratch}/f", "--json"]
        started_s = time.perf_counter()
        child = subprocess.Popen(
            [*command, *options], cwd=checkout, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        totals, usage = json.load(child.stdout), os.wait4(child.pid, 0)[2]
        return time.perf_counter() - started_s, usage.ru_maxrss // 1000, totals["distinct"]


def decoding(video):
    """Returns the seconds that decoding took, the frames, and their height and width."""
    started_s = time.perf_counter()
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        shapes = [(frame.height, frame.width) for frame in container.decode(video=0)]
    return time.perf_counter() - started_s, len(shapes), shapes[0]


def main():
    parser = argparse.ArgumentParser()
    for name in ("data", "folder", "--release", "--ultralytics"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("--only", nargs="*")
    args = parser.parse_args()
    with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts from its parent's
        clips = apart.submit(make_clips, args.data, args.folder).result()
    short = cut(clips["empty"], args.folder / "short.mp4", _FEW_FRAMES)
    for checkout in {None, args.release}:
        analyze(short, checkout=checkout)  # converts the model, as on first use
    survey = args.data / "surveys" / "brighton"
    for checkout in dict.fromkeys([None, args.release] if not args.only else []):
        spent_s, peak_mb, _ = analyze(survey, checkout=checkout)
        print(f"Survey, {'release' if checkout else 'default'}: {spent_s:.1f} s; {peak_mb} MB")
    print("Times real time")
    for name in args.only or clips:
        decoding_s, frame_count, shape = decoding(video := clips[name])
        length_s = frame_count / RATE
        spent_s, peak_mb, counts = analyze(video)
        speeds = {"default": length_s / spent_s, "decoding": length_s / decoding_s}
        minute = cut(video, args.folder / "minute.mp4", _FIRST_PASS_S * RATE)
        speeds["first pass"] = _FIRST_PASS_S / analyze(minute, "--first-pass")[0]
        minute.unlink()
        sampled = 30 if shape[0] <= 1080 else 8
        few = cut(video, args.folder / "few.mp4", _FEW_FRAMES)
        more = cut(video, args.folder / "more.mp4", _FEW_FRAMES + sampled)
        if args.release:
            few_s, more_s = (analyze(each, checkout=args.release)[0] for each in (few, more))
            speeds["release"] = sampled / RATE / (more_s - few_s)
        if args.ultralytics:
            pixels = np.zeros((1, -(-shape[0] // 32) * 32, shape[1], 3), np.uint8)
            speeds["YOLO26n"] = rival("yolo26n", args.ultralytics, more, pixels, False)[0] / RATE
        figures = ", ".join(f"{what} {speed:.3g}" for what, speed in speeds.items())
        print(f"{name}: {figures}; {peak_mb} MB; {counts}", flush=True)


if __name__ == "__main__":
    main()
