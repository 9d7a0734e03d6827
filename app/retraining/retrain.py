"""Carries out one retraining run: it builds the training set, fine-tunes and applies the gate."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from app.flight.ingest.detection_sources import model_method
from app.retraining.control import ControlInput
from app.retraining.curves import CurveWriter
from app.retraining.efforts import CROPS, Pace, frame_px_for
from app.retraining.evaluation import compare_models, record_ruling
from app.retraining.fine_tuning import fine_tune
from app.retraining.promotion import conclude, earlier_sources, parent_path
from app.retraining.runs import Record, Run
from app.retraining.sources import open_sources
from app.retraining.taught_classes import with_taught_classes
from app.retraining.time_budget import DetectionSpeed
from app.retraining.training_set import TrainingSet
from app.retraining.training_set_builder import Stage, TrainingSetBuilder
from app.retraining.wording import LEARNING
from detector.devices import choose_device
from detector.errors import UserError
from detector.inference.loading import open_model
from detector.inference.predictor import Predictor
from detector.models.card import read_card
from detector.models.checkpoint import load_model, replace_card
from detector.training.loop import Step
from detector.training.quantization import calibrate_int8
from detector.training.resume import resume_file
from detector.training.scoring.scores import Scores

_LEAST_LEARNING_SHARE = 0.4
_STANDARD_SCENES_SIZE = (10 * 960, 540)  # five of them, for both models
_MONITORING_SHARE = 0.03
_GATE_PASSES = 4  # over a held-out picture: two for the gate, and two to try int8
_PLANNED_SHARE = 0.9  # of a time limit, so that a run is not cut short by a hair
_CROPS_A_STEP = 6
_LEAST_TIMED_CROPS = 500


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
        self._parent_path = parent_path(record)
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
        self._teach_verifier(training_set)
        ruling = compare_models(run, training_set, self._old, self._open_new, report)
        if scores := ruling.after:
            where = f"on {scores.overall.boxes} held-out boxes"
            measured = {f"AP {where}": scores.overall.ap, f"AP50 {where}": scores.overall.ap50}
            card = msgspec.structs.replace(read_card(run.candidate), scores=measured)
            replace_card(run.candidate, card)
        record = record_ruling(run, training_set, ruling)
        settled = record.state == "undecided" and all(each.answered for each in record.changes)
        return conclude(run) if settled else record

    def _open_new(self) -> Predictor:
        return Predictor(open_model(self._run.candidate), self._device, notify=self._listener.say)

    def _teach_verifier(self, training_set: TrainingSet) -> None:
        before, images = read_card(self._run.candidate), [*training_set.new, *training_set.replayed]
        if (card := with_taught_classes(before, self._open_new, images)) != before:
            replace_card(self._run.candidate, card)

    def _planned_crops(self, pace: Pace) -> tuple[int, int]:
        """Returns the crops to learn from, and how many of them there will be time for."""
        budget = self._record.budget
        if budget.steps:
            crops = _CROPS_A_STEP * budget.steps
        elif budget.effort or not budget.minutes:
            crops = CROPS[budget.effort or "quick"]
        else:
            crops = max(CROPS["quick"], pace.crops_within(60 * _PLANNED_SHARE * budget.minutes))
        if not budget.minutes:
            return crops, crops
        return crops, min(crops, pace.crops_within(60 * budget.minutes))

    def _build_training_set(self) -> TrainingSet:
        run, card = self._run, self._parent.card
        budget, pace = self._record.budget, self._speed.pace(card)
        crops, in_time = self._planned_crops(pace)
        whole_s = pace.seconds_for(in_time)
        begin = self._stage(lambda share: max(whole_s - self._spent_s(), in_time * pace.crop_s))
        begin("Reading what it will learn from")(0)
        run.clear_scratch()
        given = list(map(Path, self._record.sources))
        earlier = [path for path in earlier_sources(self._parent_path) if path not in given]
        sources = open_sources(given, earlier, card, run.scratch, self._listener.say)
        model_key = model_method(self._parent_path, card, 0).fingerprint
        training_set = TrainingSetBuilder(
            sources, given, self._old, model_key, frame_px_for(in_time), run.scratch, begin
        ).build()
        training_set.crops, training_set.steps, training_set.seed = crops, budget.steps, budget.seed
        if held_out := training_set.held_out:
            speed = DetectionSpeed.of_scoring(self._old, held_out[0])
            training_set.judging_s = _GATE_PASSES * sum(speed.detection_s(e.size) for e in held_out)
        if budget.minutes and not budget.steps:
            overhead_s = self._spent_s() + self._gate_s(training_set)
            left = budget.minutes * (1 - _MONITORING_SHARE) - overhead_s / 60
            training_set.minutes = max(left, _LEAST_LEARNING_SHARE * budget.minutes)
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
        earlier = self._record.head_start
        head_start = load_model(Run.numbered(earlier).candidate) if earlier else None
        end = fine_tune(
            parent, name, head_start, training_set, out, scratch, device, report, goes_on
        )
        if end.crops_seen >= _LEAST_TIMED_CROPS:
            crop_s = end.elapsed_s / end.crops_seen
            self._run.change(passes_a_crop=crop_s / self._speed.pass_s(parent.card))
        done, planned = end.crops_seen, training_set.crops
        if training_set.steps:
            done, planned = end.step, training_set.steps
        self._run.change(learnt_share=min(done / planned, 1) if planned else 1)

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
