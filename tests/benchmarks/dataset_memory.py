"""Peak memory of `dataset` and `train` on a dataset, and on ten copies of it. Linux only.

python -m tests.benchmarks.dataset_memory DATASET
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SHORT_RUN = ("--scratch", "--crop", "64", "--batch", "32", "--steps", "25", "--holdout", "0")


def peak_mb(*arguments):
    child = subprocess.Popen([sys.executable, "-m", "app", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_maxrss // 1024


def main(source):
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            data = Path(scratch, "data")
            for number in range(copies):
                shutil.copytree(
                    Path(source).resolve(), data / str(number), copy_function=os.symlink
                )
            training = peak_mb("train", data, *SHORT_RUN, "--out", f"{scratch}/a.safetensors")
            print(f"{copies} x: dataset {peak_mb('dataset', data)} MB, train {training} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
