"""Shows a model's card: its classes, limits, scores, training data and licence."""

from PySide6.QtWidgets import QScrollArea, QWidget

from app.home.lineage import ancestors
from app.home.model_library import ModelEntry
from app.ui.widgets.basics import column, label


class CardView(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("The model's card")

    def show_entry(self, entry: ModelEntry) -> None:
        page = QWidget()
        page.setLayout(layout := column(margins=(0, 0, 12, 0)))
        for heading, paragraphs in _sections(entry).items():
            if paragraphs:
                layout.addSpacing(10)
                layout.addWidget(label(heading, "heading"))
            for text in paragraphs:
                layout.addWidget(label(text, wrap=True, selectable=True))
        layout.addStretch()
        self.setWidget(page)


def _sections(entry: ModelEntry) -> dict[str, list[str]]:
    card = entry.card
    if card is None:
        return {"CANNOT BE USED": [entry.problem], "FILE": [str(entry.path)]}
    network = card.network
    if card.architecture:
        network = f"{card.architecture.name}, started from {card.parent or 'random weights'}"
    scale = "" if card.input_scale == 1 else f", on frames resized to {card.input_scale:.0%}"
    line = [path.stem for path in ancestors(entry.path)]
    return {
        "FINDS": [", ".join(card.classes)],
        "LICENCE": [card.licence or "Not stated"],
        "CAME FROM": [", from ".join(line)] * bool(line),
        "LIMITS": list(card.limits),
        "SCORES, OUT OF 100": [f"{100 * v:.1f}   {k}" for k, v in card.scores.items()],
        "LEARNT FROM": list(card.training_data),
        "NETWORK": [
            f"{network}. Shows boxes from {card.threshold:.0%} confidence{scale}.",
            "It can be retrained." if card.architecture else "It cannot be retrained.",
        ],
        "FILE": [str(entry.path)],
    }
