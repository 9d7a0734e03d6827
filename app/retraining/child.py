"""Owns the process of a run: the public command, which reports in JSON lines."""

import json
from collections.abc import Callable
from contextlib import suppress

from app.retraining.control import GO_ON, PAUSE, STOP
from app.retraining.curves import CurveWriter
from app.retraining.runs import Run
from app.retraining.wording import LEARNING, Activity
from app.system.child_process import ERROR_START, start_command
from app.system.threads.awake import staying_awake
from app.system.threads.worker import Worker
from detector.errors import UserError


class TrainingChild(Worker):
    """`stop` leaves the run as a crash would, to be continued."""

    def __init__(self, run: Run, device: str, on_ended: Callable[[], None]) -> None:
        """`on_ended` runs in this worker's thread."""
        super().__init__("training")
        self.run, self.activity, self.failure = run, Activity(), ""
        self.paused = self.keeping = self._cancelled = False
        self._on_ended = on_ended
        self._curves = CurveWriter(run)
        record = run.read()
        self._advanced = record.options is not None
        command = ["retrain", "--run", str(run.number)]
        if record.options is not None:
            command = ["train", *record.sources, "--out", str(run.candidate), *record.options]
        options = ["--resume", "--device", device, "--json", "--owned"]
        self._process = start_command(*command, *options)
        self.start()

    def pause(self, paused: bool) -> None:
        if paused != self.paused:
            self.paused = paused
            self._order(PAUSE if paused else GO_ON)

    def stop_and_keep(self) -> None:
        self.keeping, self.paused = True, False
        self._order(STOP)

    def cancel(self) -> None:
        self._cancelled = True
        self.stop()

    def stop(self) -> None:
        super().stop()
        self._process.kill()

    def _order(self, word: str) -> None:
        with suppress(OSError, ValueError):  # it has just ended
            print(word, file=self._process.stdin, flush=True)

    def _run(self) -> None:
        failure, last = "", ""
        with staying_awake(lambda: not self.paused), suppress(OSError), self._process as process:
            for line in process.stderr or ():
                if line.startswith('{"event"') and line.endswith("\n"):
                    with suppress(
                        OSError, UserError, ValueError
                    ):  # a full disk costs only the curve here
                        self._take(json.loads(line))
                elif failure or line.startswith(ERROR_START):
                    failure += line.removeprefix(ERROR_START)
                else:
                    last = line.strip() or last
        try:
            self._settle(failure.strip() or f"It ended unexpectedly. {last}".strip())
        except (UserError, OSError) as error:
            self.failure = str(error)
        self._on_ended()

    def _take(self, event: dict) -> None:
        now = self.activity
        if event["event"] == "notice":
            self.activity = Activity(
                now.stage, now.share, now.left_s, (*now.notices, event["text"])
            )
        elif event["event"] == "stage":
            self.activity = Activity(event["stage"], event["share"], event["left_s"], now.notices)
        elif event["event"] == "step":
            self._curves.add_loss(event["elapsed_s"], event["loss"])
            left_s = event["elapsed_s"] * (1 / max(event["progress"], 1e-6) - 1)
            self.activity = Activity(LEARNING, event["progress"], left_s, now.notices)
        elif event["event"] == "scores":
            self._curves.add_accuracy(event["ap"])
            self.run.change(after=event)

    def _settle(self, failure: str) -> None:
        if self.run.read().state != "unfinished":
            return
        if self._cancelled:
            self.run.cancel()
        elif self._process.returncode == 0 and self._advanced:
            self.run.change(state="trained", reason="")
        elif not self._stopping.is_set():
            self.failure = failure
            self.run.note_failure(failure)
