"""A model's card."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QVBoxLayout, QWidget

from app.home.lineage import ancestors
from app.home.model_library import ModelEntry
from app.ui.widgets.basics import label


class CardView(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)

    def show_entry(self, entry: ModelEntry) -> None:
        page = QWidget()
        layout = QVBoxLayout(page)
        layout.setContentsMargins(20, 0, 20, 0)
        layout.setSpacing(3)
        layout.addWidget(label(entry.name, "title", wrap=True))
        for heading, text in _sections(entry).items():
            if text:
                body = label(text, wrap=True)
                body.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
                layout.addSpacing(12)
                layout.addWidget(label(heading, "heading"))
                layout.addWidget(body)
        layout.addStretch()
        self.setWidget(page)


def _sections(entry: ModelEntry) -> dict[str, str]:
    card = entry.card
    if card is None:
        return {"CANNOT BE USED": entry.problem, "FILE": str(entry.path)}
    network = card.network
    if card.architecture:
        network = f"{card.architecture.name}, started from {card.parent or 'random weights'}"
    scale = "" if card.input_scale == 1 else f", on frames resized to {card.input_scale:.0%}"
    return {
        "FINDS": ", ".join(card.classes),
        "LIMITS": "\n".join(card.limits),
        "SCORES, OUT OF 100": "\n".join(f"{100 * v:.1f}   {k}" for k, v in card.scores.items()),
        "LEARNT FROM": "\n".join(card.training_data),
        "CAME FROM": ", from ".join(path.stem for path in ancestors(entry.path)),
        "LICENCE": card.licence or "Not stated",
        "NETWORK": f"{network}. Shows boxes from {card.threshold:.0%} confidence{scale}.",
        "RETRAINING": "It can be retrained." if card.architecture else "It cannot be retrained.",
        "FILE": str(entry.path),
    }
