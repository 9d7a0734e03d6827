"""Shows how one run is going or how it ended, with buttons for what can be done next."""

import textwrap
from collections.abc import Callable

from PySide6.QtWidgets import QMenu, QProgressBar, QWidget

from app.home.model_library import installed_model
from app.operations.retraining import flights_to_recount
from app.retraining.efforts import Effort
from app.retraining.runs import Record, Run
from app.retraining.wording import activity_text, advice, headline, recount_text
from app.ui.train.comparison import Comparison
from app.ui.train.curve_plots import CurvePlots
from app.ui.train.questions import Questions
from app.ui.train.trainer import Trainer
from app.ui.widgets.basics import Grow, ask_text, button, column, confirm, label, row, tip

_INTRODUCTION = (
    "1.  In Flights, confirm or dismiss some sightings. Press Correct boxes to fix boxes or add a "
    "class.\n\n"
    "2.  Tick those flights here, and press Retrain. It takes some minutes, and needs no network."
    "\n\n"
    "3.  The old and the new model are compared on footage that was kept aside. The new one is "
    "used only if it is better, and you can always roll back."
)
_MEANWHILE = " You can go on working meanwhile."
_IN_USE = " It is in use now."


class RunView(QWidget):
    def __init__(self, trainer: Trainer, effort: Callable[[], Effort]) -> None:
        super().__init__()
        self._trainer = trainer
        self.run: Run | None = None
        self.title, self.text = label(role="figure", wrap=True), label(wrap=True, selectable=True)
        self._about = label(role="muted", wrap=True)
        self.bar = QProgressBar(textVisible=False)
        self.keep = button("Stop and keep", self._stop_and_keep)
        self.keep.setToolTip("Ends the learning now, and goes on with what it has")
        self.cancel = button("Cancel", self._cancel)
        self.resume = button("Continue", self._on_run(trainer.resume), role="primary")
        self.use = button("Use this model", self._on_run(trainer.use), role="primary")
        self.roll_back = button("Roll back", trainer.roll_back)
        self.longer = button(
            "Train longer", self._on_run(lambda run: trainer.train_longer(run, effort()))
        )
        self.examine = button("Examine again", self._on_run(trainer.examine_again), role="primary")
        self.more = button("More", lambda: None)
        self.more.setMenu(menu := QMenu(self))
        menu.addAction("Rename this run…", self._rename)
        menu.addAction("Remove this run…", self._remove)
        tip(self.longer, "Learns on from where this run ended, for the effort that is chosen")
        tip(self.examine, "Counts the flights that it learnt from with the new model")
        tip(self.cancel, "Throws away what this run has learnt")
        tip(self.resume, "Goes on from where it was cut off")
        tip(self.roll_back, "Goes back to the model before. This one stays in Models")
        self.plots, self.comparison, self.questions = CurvePlots(), Comparison(), Questions(trainer)
        buttons = self.keep, self.resume, self.cancel, self.examine, self.use, self.longer
        top = row(Grow(self.title), *buttons, self.roll_back, self.more, spacing=8)
        status = self._about, self.bar, self.text
        results = self.questions, Grow(self.comparison, 2), Grow(self.plots)
        self.setLayout(column(top, *status, *results, None, spacing=10, margins=(20, 0, 0, 0)))
        trainer.ticked.connect(self._show_activity)
        self.show_run(None, None)

    def show_run(self, run: Run | None, record: Record | None) -> None:
        self.run, trainer = run, self._trainer
        state = record.state if record else ""
        running = bool(trainer.child and trainer.child.run == run)
        elsewhere = bool(run and state == "unfinished" and not running and run.is_being_worked_on())
        installed = installed_model(record.installed) if record else None
        in_use = bool(installed and installed == trainer.model_path)
        uncounted = flights_to_recount(record) if record and installed else []
        for widget, wanted in (
            (self._about, bool(record)),
            (self.bar, running),
            (self.keep, running),
            (self.cancel, state == "unfinished" and not elsewhere),
            (self.resume, state == "unfinished" and not (trainer.child or elsewhere)),
            (self.use, state in ("promoted", "trained") and not in_use),
            (self.roll_back, state == "promoted" and in_use),
            (self.longer, state in ("promoted", "refused") and not trainer.child),
            (self.examine, not all(map(trainer.controller.is_examining, uncounted))),
            (self.more, bool(record) and not (running or elsewhere)),
            (self.questions, state == "undecided"),
            (self.comparison, state in ("promoted", "refused", "trained")),
            (self.plots, state != "undecided" and bool(run and run.points())),
        ):
            widget.setVisible(wanted)
        if not (run and record):
            self.title.setText("Teach the model from your own flights")
            self.text.setText(_INTRODUCTION)
            return
        self.title.setText("This run is going on elsewhere" if elsewhere else headline(record))
        names = textwrap.shorten("; ".join(trainer.source_names(record)), 160, placeholder="…")
        self._about.setText(f"Run {run.number}, from {names}." + _MEANWHILE * running)
        lines = [(record.reason + _IN_USE * in_use).strip(), advice(record, "Press Train longer.")]
        lines += map(recount_text, record.recounts.values())
        self.text.setText("\n".join(filter(None, lines)))
        self.comparison.show_record(record)
        self.plots.show_points(run.points())
        if state == "undecided":
            self.questions.show_run(run, record)
        self._show_activity()

    def _show_activity(self) -> None:
        if (child := self._trainer.child) and child.run == self.run and self.isVisible():
            self.title.setText(activity_text(child.activity, paused=child.paused))
            self.text.setText("\n".join(child.activity.notices[-5:]))
            self.bar.setValue(round(100 * child.activity.share))
            self.keep.setEnabled(child.activity.is_learning and not child.stopping_early)
            self.plots.show_points(points := child.run.points())
            self.plots.setVisible(bool(points))

    def _on_run(self, action: Callable[[Run], None]) -> Callable[[], None]:
        return lambda: action(self.run) if self.run else None

    def _stop_and_keep(self) -> None:
        if self._trainer.child:
            self._trainer.child.stop_and_keep()

    def _cancel(self) -> None:
        question = "Throw away what this run has learnt? Your labels and models stay as they are."
        if (run := self.run) and confirm(self, question, "Throw away"):
            self._trainer.cancel(run)

    def _rename(self) -> None:
        if (run := self.run) and (name := ask_text(self, "Name of this run:")) is not None:
            self._trainer.rename(run, name)

    def _remove(self) -> None:
        question = "Remove this run and its curves? A model that it added to Models stays there."
        if (run := self.run) and confirm(self, question, "Remove"):
            self._trainer.remove(run)
