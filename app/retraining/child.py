"""Runs `skytally retrain` or `train` as a child process, and reads its JSON lines of progress."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from app.retraining.control import GO_ON, PAUSE, STOP
from app.retraining.curves import CurveWriter
from app.retraining.runs import Run
from app.retraining.wording import LEARNING, Activity
from app.system.child_process import ERROR_START, start_command
from app.system.threads.awake import staying_awake
from app.system.threads.worker import Worker
from detector.errors import UserError


class TrainingChild(Worker):
    """A thread that owns one run's process. `stop` kills it, and the run can be resumed later."""

    def __init__(self, run: Run, device: str, on_ended: Callable[[], None]) -> None:
        """`on_ended` runs in this worker's thread."""
        super().__init__("training")
        self.run, self.activity, self.failure = run, Activity(), ""
        self.paused = self.stopping_early = self._cancelled = False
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
            self._send(PAUSE if paused else GO_ON)

    def stop_and_keep(self) -> None:
        """Ends the learning now, and lets the run go on with the weights that it has."""
        self.stopping_early, self.paused = True, False
        self._send(STOP)

    def cancel(self) -> None:
        """Kills the process, and throws away what the run has learnt."""
        self._cancelled = True
        self.stop()

    def stop(self) -> None:
        super().stop()
        self._process.kill()

    def _send(self, word: str) -> None:
        with suppress(OSError, ValueError):  # it has just ended
            print(word, file=self._process.stdin, flush=True)

    def _run(self) -> None:
        failure, last = "", ""
        with staying_awake(lambda: not self.paused), suppress(OSError), self._process as process:
            for line in process.stderr or ():
                if line.startswith('{"event"') and line.endswith("\n"):
                    # A full disk costs only the curve here.
                    with suppress(OSError, UserError, ValueError):
                        self._handle_event(json.loads(line))
                elif failure or line.startswith(ERROR_START):
                    failure += line.removeprefix(ERROR_START)
                else:
                    last = line.strip() or last
        try:
            self._record_outcome(failure.strip() or f"It ended unexpectedly. {last}".strip())
        except (UserError, OSError) as error:
            self.failure = str(error)
        self._on_ended()

    def _handle_event(self, event: dict) -> None:
        now = self.activity
        if event["event"] == "notice":
            self.activity = replace(now, notices=(*now.notices, event["text"]))
        elif event["event"] == "stage":
            self.activity = Activity(event["stage"], event["share"], event["left_s"], now.notices)
        elif event["event"] == "step":
            self._curves.add_loss(event["elapsed_s"], event["loss"])
            left_s = event["elapsed_s"] * (1 / max(event["progress"], 1e-6) - 1)
            self.activity = Activity(LEARNING, event["progress"], left_s, now.notices)
        elif event["event"] == "scores":
            self._curves.add_accuracy(event["ap"])
            self.run.change(after=event)

    def _record_outcome(self, failure: str) -> None:
        if self.run.read().state != "unfinished":
            return
        if self._cancelled:
            self.run.cancel()
        elif self._process.returncode == 0 and self._advanced:
            self.run.change(state="trained", reason="")
        elif not self._stopping.is_set():
            self.failure = failure
            self.run.note_failure(failure)
