"""Asks about the boxes on which two models disagree, without saying which model made each."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLabel, QWidget

from app.retraining.runs import Record, Run
from app.ui.train.trainer import Trainer
from app.ui.widgets.basics import Grow, button, column, label, row

_PICTURE_PX = 320
_ANSWERS = {True: "YES", False: "NO", None: "CANNOT TELL"}


class Questions(QWidget):
    def __init__(self, trainer: Trainer) -> None:
        super().__init__()
        self._trainer = trainer
        self._run: Run | None = None
        self._unanswered: list[int] = []
        self._answered: list[int] = []
        self._gone_back_over: list[int] = []
        """Answered questions that are to be asked again, with the next one last."""
        self.current = -1
        self.picture = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.picture.setFixedSize(_PICTURE_PX, _PICTURE_PX)
        self.count, self.question = label(role="heading"), label(role="figure", wrap=True)
        self._answers = (
            button("Yes  (Y)", partial(self._answer, True), "Y"),
            button("No  (N)", partial(self._answer, False), "N"),
            button("Cannot tell  (S)", partial(self._answer, None), "S"),
        )
        self._back = button("Back", self._go_back, "Backspace")
        self.decide = button("Decide", self._decide, role="primary")
        self.decide.setAutoDefault(True)  # so that Enter presses it
        buttons = row(*self._answers, self.decide, self._back, None)
        words = column(None, self.count, self.question, 12, buttons, None, spacing=24)
        self.setLayout(row(self.picture, Grow(words), spacing=24, margins=0))

    def show_run(self, run: Run, record: Record) -> None:
        if run != self._run:
            self._run, self._answered, self._gone_back_over = run, [], []
        self._changes = record.changes
        self._unanswered = [i for i, each in enumerate(record.changes) if not each.answered]
        coming = [*reversed(self._gone_back_over), *self._unanswered, -1]
        self._ask(coming[0])

    def _ask(self, index: int) -> None:
        self.current, picture = index, QPixmap()
        picture.loadFromData(self._changes[index].jpeg)
        self.picture.setPixmap(picture)
        left = len(self._unanswered) + len(self._gone_back_over)
        name, given = self._changes[index].class_name, self._changes[index].is_object
        said = f". YOU SAID: {_ANSWERS[given]}" if index in self._gone_back_over else ""
        self.count.setText(f"{left} LEFT{said}" if left else "")
        self.question.setText(
            f"Does the box hold one {name}?" if index >= 0 else "That was the last question."
        )
        for each in self._answers:
            each.setVisible(index >= 0)
        self._back.setEnabled(bool(self._answered))
        self.decide.setVisible(index < 0)
        self.decide.setEnabled(True)
        if index < 0 and self._answered:
            self.decide.setFocus()

    def _answer(self, is_object: bool | None) -> None:
        if self._run:
            self._answered.append(self.current)
            del self._gone_back_over[-1:]
            self._trainer.answer(self._run, self.current, is_object)

    def _go_back(self) -> None:
        self._gone_back_over.append(self._answered.pop())
        self._ask(self._gone_back_over[-1])

    def _decide(self) -> None:
        if self._run:
            self.decide.setEnabled(False)
            self._back.setEnabled(False)
            self._trainer.conclude(self._run)
