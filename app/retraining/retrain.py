"""Carries out one retraining run: it builds the training set, fine-tunes and applies the gate."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from app.flight.ingest.detection_sources import model_method
from app.retraining.control import ControlInput
from app.retraining.curves import CurveWriter
from app.retraining.evaluation import compare_models, record_ruling
from app.retraining.fine_tuning import fine_tune
from app.retraining.promotion import conclude, earlier_sources
from app.retraining.runs import Record, Run
from app.retraining.sources import open_sources
from app.retraining.time_budget import DetectionSpeed
from app.retraining.training_set import TrainingSet
from app.retraining.training_set_builder import Stage, TrainingSetBuilder
from app.retraining.wording import LEARNING
from detector.devices import choose_device
from detector.errors import UserError
from detector.inference.loading import open_model
from detector.inference.predictor import Predictor
from detector.models.checkpoint import Model, load_model, save_model
from detector.training.loop import Step
from detector.training.quantization import calibrate_int8
from detector.training.resume import resume_file
from detector.training.scoring.scores import Scores

_LEAST_LEARNING_SHARE = 0.4
_STANDARD_SCENES_SIZE = (10 * 960, 540)  # five of them, for both models
_MONITORING_SHARE = 0.03


@dataclass(frozen=True)
class Listener:
    say: Callable[[str], None]
    progress: Callable[[str, float, float], None]
    """Takes the stage's name, the share of it that is done, and the seconds left of the run."""


def retrain(run: Run, device: str, listener: Listener, control: ControlInput) -> Record:
    """Takes a run to its end, skipping the stages that were finished before an interruption."""
    with run.working():
        if (record := run.read()).state != "unfinished":
            raise UserError(f"Run {run.number} has ended. Start another.")
        run.change(reason="")
        try:
            record = _Retraining(run, record, device, listener, control).finish()
        except (UserError, OSError) as error:
            run.note_failure(str(error))
            raise
        run.clear_scratch()
        return record


class _Retraining:
    def __init__(
        self, run: Run, record: Record, device: str, listener: Listener, control: ControlInput
    ) -> None:
        self._run, self._record, self._listener, self._control = run, record, listener, control
        self._started_s = time.monotonic()
        self._device = device
        self._parent_path = Path(record.parent)
        self._parent = load_model(self._parent_path)
        self._old = Predictor(open_model(self._parent_path), device, notify=listener.say)
        self._speed = DetectionSpeed.measure(self._old)

    def finish(self) -> Record:
        run, path = self._run, self._run.scratch / "lessons.json"
        if not path.exists():
            self._build_training_set().save(path)
        training_set = TrainingSet.load(path)
        if not run.candidate.exists() or resume_file(run.candidate).exists():
            self._fine_tune(training_set)
        begin = self._stage(lambda share: (1 - share) * self._gate_s(training_set))
        report = begin("Comparing old and new")
        report(0)
        if ranges := self._parent.network.int8_ranges:
            calibrate_int8(run.candidate, training_set.new, training_set.held_out, ranges)
        new = Predictor(open_model(run.candidate), self._device, notify=self._listener.say)
        ruling = compare_models(run, training_set, self._old, new, report)
        if scores := ruling.after:
            model = load_model(run.candidate)
            where = f"on {scores.overall.boxes} held-out boxes"
            measured = {f"AP {where}": scores.overall.ap, f"AP50 {where}": scores.overall.ap50}
            card = msgspec.structs.replace(model.card, scores=measured)
            save_model(Model(model.network, card), run.candidate)
        record = record_ruling(run, training_set, ruling)
        settled = record.state == "undecided" and all(each.answered for each in record.changes)
        return conclude(run) if settled else record

    def _build_training_set(self) -> TrainingSet:
        run, card = self._run, self._parent.card
        window_px = self._parent.network.architecture.window_px
        minutes, steps = self._record.budget.minutes, self._record.budget.steps
        minutes = minutes or self._speed.usual_minutes(window_px, card.input_scale)
        least = _LEAST_LEARNING_SHARE * minutes
        begin = self._stage(lambda share: max(60 * minutes - self._spent_s(), 60 * least))
        begin("Reading what it will learn from")(0)
        run.clear_scratch()
        given = list(map(Path, self._record.sources))
        earlier = [path for path in earlier_sources(self._parent_path) if path not in given]
        sources = open_sources(given, earlier, card, run.scratch, self._listener.say)
        model_key = model_method(self._parent_path, card, 0).fingerprint
        speed = partial(DetectionSpeed.of_scoring, self._old)
        training_set = TrainingSetBuilder(
            sources, given, self._old, model_key, speed, 60 * minutes, run.scratch, begin
        ).build()
        overhead_s = self._spent_s() + self._gate_s(training_set)
        left = minutes * (1 - _MONITORING_SHARE) - overhead_s / 60
        training_set.minutes, training_set.steps = None if steps else max(left, least), steps
        self._listener.say(
            f"Learning from {len(training_set.new)} pictures and "
            f"{len(training_set.replayed)} earlier ones, "
            f"with {len(training_set.held_out)} held out."
        )
        return training_set

    def _fine_tune(self, training_set: TrainingSet) -> None:
        curves, judging_s = CurveWriter(self._run), self._gate_s(training_set)

        def report(event: Step | Scores | str) -> None:
            if isinstance(event, Step):
                curves.add_loss(event.elapsed_s, event.loss)
                left_s = event.elapsed_s * (1 / event.progress - 1) + judging_s
                self._listener.progress(LEARNING, event.progress, left_s)
            elif isinstance(event, Scores):
                curves.add_accuracy(getattr(event.overall, training_set.measure))
            else:
                self._listener.say(event)

        parent, name, goes_on = self._parent, self._parent_path.stem, self._control.goes_on
        out, scratch, device = self._run.candidate, self._run.scratch, choose_device(self._device)
        fine_tune(parent, name, training_set, out, scratch, device, report, goes_on)

    def _stage(self, left_s: Callable[[float], float]) -> Stage:
        def begin(stage: str) -> Callable[[float], None]:
            def report(share: float) -> None:
                self._control.wait_while_paused()
                self._listener.progress(stage, share, left_s(share))

            return report

        return begin

    def _spent_s(self) -> float:
        return time.monotonic() - self._started_s - self._control.paused_s

    def _gate_s(self, training_set: TrainingSet) -> float:
        return training_set.judging_s + self._speed.detection_s(_STANDARD_SCENES_SIZE)
