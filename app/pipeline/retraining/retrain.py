"""One run, from its sources to the gate's ruling. Each stage that has ended is passed over."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from app.pipeline.finders import model_method
from app.pipeline.retraining.curves import CurveWriter
from app.pipeline.retraining.gathering import Gatherer, Stage
from app.pipeline.retraining.judging import carry_out, judge
from app.pipeline.retraining.learning import learn
from app.pipeline.retraining.lessons import Lessons
from app.pipeline.retraining.orders import Orders
from app.pipeline.retraining.pace import Pace
from app.pipeline.retraining.promotion import conclude, earlier_sources
from app.pipeline.retraining.runs import Record, Run
from app.pipeline.retraining.sources import open_sources
from app.pipeline.retraining.wording import LEARNING
from detector.devices import choose_device
from detector.errors import UserError
from detector.inference.loading import open_model
from detector.inference.predictor import Predictor
from detector.models.checkpoint import Model, load_model, save_model
from detector.training.eight_bits import allow_eight_bits
from detector.training.loop import Step
from detector.training.resume import resume_file
from detector.training.scores import Scores

_LEAST_LEARNING_SHARE = 0.4
_STANDARD_SCENES_SIZE = (10 * 960, 540)  # five of them, for both models
_WATCHING_SHARE = 0.03


@dataclass(frozen=True)
class Listener:
    say: Callable[[str], None]
    progress: Callable[[str, float, float], None]
    """Takes the stage, its share that is done, and the seconds left of the run."""


def retrain(run: Run, device: str, listener: Listener, orders: Orders) -> Record:
    with run.working():
        if (record := run.read()).state != "unfinished":
            raise UserError(f"Run {run.number} has ended. Start another.")
        run.change(reason="")
        try:
            record = _Retraining(run, record, device, listener, orders).finish()
        except (UserError, OSError) as error:
            run.note_failure(str(error))
            raise
        run.clear_scratch()
        return record


class _Retraining:
    def __init__(
        self, run: Run, record: Record, device: str, listener: Listener, orders: Orders
    ) -> None:
        self._run, self._record, self._listener, self._orders = run, record, listener, orders
        self._started_s = time.monotonic()
        self._device = device
        self._parent_path = Path(record.parent)
        self._parent = load_model(self._parent_path)
        self._old = Predictor(open_model(self._parent_path), device, notify=listener.say)
        self._pace = Pace.measure(self._old)

    def finish(self) -> Record:
        run, path = self._run, self._run.scratch / "lessons.json"
        if not path.exists():
            self._gather().save(path)
        lessons = Lessons.load(path)
        if not run.candidate.exists() or resume_file(run.candidate).exists():
            self._learn(lessons)
        report = self._stage(lambda share: (1 - share) * self._judging_s(lessons))(
            "Comparing old and new"
        )
        report(0)
        if ranges := self._parent.network.byte_ranges:
            allow_eight_bits(run.candidate, lessons.new, lessons.held_out, ranges)
        new = Predictor(open_model(run.candidate), self._device, notify=self._listener.say)
        ruling = judge(run, lessons, self._old, new, report)
        if scores := ruling.after:
            model = load_model(run.candidate)
            where = f"on {scores.overall.boxes} held-out boxes"
            measured = {f"AP {where}": scores.overall.ap, f"AP50 {where}": scores.overall.ap50}
            card = msgspec.structs.replace(model.card, scores=measured)
            save_model(Model(model.network, card), run.candidate)
        record = carry_out(run, lessons, ruling)
        settled = record.state == "undecided" and all(each.answered for each in record.changes)
        return conclude(run) if settled else record

    def _gather(self) -> Lessons:
        run, card = self._run, self._parent.card
        window_px = self._parent.network.architecture.window_px
        minutes, steps = self._record.budget.minutes, self._record.budget.steps
        minutes = minutes or self._pace.usual_minutes(window_px, card.input_scale)
        least = _LEAST_LEARNING_SHARE * minutes
        begin = self._stage(lambda share: max(60 * minutes - self._spent_s(), 60 * least))
        begin("Reading what it will learn from")(0)
        run.clear_scratch()
        given = list(map(Path, self._record.sources))
        earlier = [path for path in earlier_sources(self._parent_path) if path not in given]
        sources = open_sources(given, earlier, card, run.scratch, self._listener.say)
        maker = model_method(self._parent_path, card, 0).fingerprint
        pace = partial(Pace.of_scoring, self._old)
        lessons = Gatherer(
            sources, given, self._old, maker, pace, 60 * minutes, run.scratch, begin
        ).gather()
        left = minutes * (1 - _WATCHING_SHARE) - (self._spent_s() + self._judging_s(lessons)) / 60
        lessons.minutes, lessons.steps = None if steps else max(left, least), steps
        self._listener.say(
            f"Learning from {len(lessons.new)} pictures and {len(lessons.replayed)} earlier ones, "
            f"with {len(lessons.held_out)} held out."
        )
        return lessons

    def _learn(self, lessons: Lessons) -> None:
        curves, judging_s = CurveWriter(self._run), self._judging_s(lessons)

        def report(event: Step | Scores | str) -> None:
            if isinstance(event, Step):
                curves.add_loss(event.elapsed_s, event.loss)
                left_s = event.elapsed_s * (1 / event.progress - 1) + judging_s
                self._listener.progress(LEARNING, event.progress, left_s)
            elif isinstance(event, Scores):
                curves.add_accuracy(getattr(event.overall, lessons.measure))
            else:
                self._listener.say(event)

        places = self._run.candidate, self._run.scratch, choose_device(self._device)
        learn(self._parent, self._parent_path.stem, lessons, *places, report, self._orders.goes_on)

    def _stage(self, left_s: Callable[[float], float]) -> Stage:
        def begin(stage: str) -> Callable[[float], None]:
            def report(share: float) -> None:
                self._orders.wait_while_paused()
                self._listener.progress(stage, share, left_s(share))

            return report

        return begin

    def _spent_s(self) -> float:
        return time.monotonic() - self._started_s - self._orders.paused_s

    def _judging_s(self, lessons: Lessons) -> float:
        return lessons.judging_s + self._pace.looking_s(_STANDARD_SCENES_SIZE)
