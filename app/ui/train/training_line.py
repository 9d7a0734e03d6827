"""Shows the training run's progress in the status line, so that every workspace has it."""

import textwrap
from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QProgressBar

from app.retraining.wording import activity_text
from app.ui.train.trainer import Trainer
from app.ui.widgets.basics import button, label, row


class TrainingLine(QFrame):
    def __init__(self, trainer: Trainer, show_train: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("jobs")
        self.hide()
        self._trainer = trainer
        self.text, self._bar = label(), QProgressBar(textVisible=False)
        self._bar.setFixedWidth(80)
        show = button("Show", show_train)
        self.setLayout(row(self.text, self._bar, show, spacing=8, margins=(12, 0, 8, 0)))
        trainer.ticked.connect(self._refresh)
        trainer.runs_changed.connect(self._refresh)

    def _refresh(self) -> None:
        self.setVisible(bool(child := self._trainer.child))
        if child:
            text = f"Training: {activity_text(child.activity, paused=child.paused)}"
            self.text.setText(textwrap.shorten(text, 60, placeholder="…"))
            self._bar.setValue(round(100 * child.activity.share))
