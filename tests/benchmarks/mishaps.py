"""Kills Skytally's work at random moments, or fills its disk then, and checks that nothing is lost.

    python -m tests.benchmarks.mishaps [--trials 200] [--seed 0] [--fill SMALL_DISK]

Each job is first run whole, to time it. The mishap then falls anywhere within that time. With
`--fill`, the trials run in that folder, whose file system really is filled, so give it one of its
own, of about 300 MB: `mount -t tmpfs -o size=300m tmpfs SMALL_DISK`.
"""

import argparse
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from app.home.failures import describe_failure
from detector.errors import UserError
from tests.benchmarks.mishap_jobs import JOBS, make_originals

_LARGEST_DISK_BYTES = 2e9
_MOST_TRIES = 3  # for each trial, since one counts only if the job had not finished
_SERVER = multiprocessing.get_context("forkserver")  # whose children have nothing left to import


def _work(job, folder, began, noted):
    os.environ["SKYTALLY_HOME"] = str(folder / "home")
    try:
        job.work(folder, began.set, noted)
    except (UserError, OSError) as error:
        sys.exit(3 if describe_failure(error) else 1)


def fill(ballast):
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(ballast.parent).free - 1_000_000)
        file.seek(0, os.SEEK_END)
        while file.write(bytes(4096)):
            pass


def trial(job, originals, scratch, mishap=None, after_s=0):
    """Returns how long the job ran, and whether the mishap stopped it. Raises if work was lost."""
    folder, ballast = scratch / "trial", scratch / "ballast"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(originals, folder)
    os.environ["SKYTALLY_HOME"] = str(folder / "home")
    began, noted = _SERVER.Event(), _SERVER.RawValue("i")
    if mishap == "fill":  # nearly, so that filling the rest takes no time
        with ballast.with_suffix(".most").open("wb") as most:
            os.posix_fallocate(most.fileno(), 0, shutil.disk_usage(scratch).free - job.needs_bytes)
    (process := _SERVER.Process(target=_work, args=(job, folder, began, noted))).start()
    try:
        assert began.wait(120), "It did not begin."
        began_s = time.monotonic()
        if mishap:
            process.join(after_s)
            process.kill() if mishap == "kill" else fill(ballast)
        noted_then = noted.value
        process.join(300)
        assert not process.is_alive(), "It hangs."
        ran_s = time.monotonic() - began_s
    finally:
        process.kill()
        for each in scratch.glob("ballast*"):
            each.unlink()
    assert process.exitcode in (0, {"kill": -9, "fill": 3}.get(mishap)), "It failed unexpectedly."
    job.check(folder, originals, noted_then)
    assert not (folder / "home/logs").exists(), (folder / "home/logs/errors.log").read_text()
    return ran_s, bool(process.exitcode)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fill", type=Path)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    args = parser.parse_args()
    if args.fill and shutil.disk_usage(args.fill).total > _LARGEST_DISK_BYTES:
        parser.error("That folder is on a large disk, which other programs may need.")
    _SERVER.set_forkserver_preload(["tests.benchmarks.mishap_jobs"])
    rng, failures = np.random.default_rng(args.seed), 0
    with (
        tempfile.TemporaryDirectory() as own,
        tempfile.TemporaryDirectory(dir=args.fill) as scratch,
    ):
        make_originals(originals := Path(own, "originals"))
        for name in args.only:
            job, outcomes = JOBS[name], Counter()
            whole_s, _ = trial(job, originals, Path(scratch))
            wanted = -(-args.trials // len(args.only))
            while outcomes["stopped it"] < wanted and outcomes.total() < _MOST_TRIES * wanted:
                mishap = "fill" if args.fill else "kill", rng.uniform(0, whole_s)
                try:
                    _, stopped = trial(job, originals, Path(scratch), *mishap)
                    outcomes["stopped it" if stopped else "came too late to stop it"] += 1
                except Exception:
                    traceback.print_exc()
                    outcomes["FAILED"] += 1
            failures += outcomes["FAILED"]
            print(f"{name}, {whole_s:.2f} s: {dict(outcomes)}", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
