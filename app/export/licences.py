"""Says which model made a flight's result, and on what terms that model may be used."""

import re
from dataclasses import dataclass

from app.export.report.blocks import Cell, Text
from app.flight.store.method import Method
from app.home.model_library import ModelEntry, locate_model

_FORBIDS_COMMERCE = re.compile(
    r"non[\W_]?commercial|\bBY[\W_]NC\b|\bnot?\b[\w ]{0,20}\bcommercial"
    r"|\b(research|academic|educational)\b[\w ]{0,30}\bonly\b",
    re.IGNORECASE,
)
_VERIFIER_LICENCE = "the verifier that checked its boxes is for non-commercial use only"
_ADVICE = (
    "For paid work on vehicles, examine the flight again with the model starter-open, and keep to "
    "its licence."
)


def forbids_commerce(licence: str) -> bool:
    return bool(_FORBIDS_COMMERCE.search(licence))


@dataclass(frozen=True)
class ModelTerms:
    name: str
    licence: str

    @classmethod
    def of(cls, method: Method) -> "ModelTerms":
        licence = _unrecorded_licence(method) if method.licence is None else method.licence
        if method.verifier and not forbids_commerce(licence):
            licence = f"{licence or 'Not stated'}, but {_VERIFIER_LICENCE}"
        return cls(method.name, licence or "Not stated")

    @property
    def rows(self) -> list[list[Cell]]:
        """The model and its licence, for a table of names and values."""
        values = {"Model": self.name, "Its licence": self.licence}
        return [[Text(name, "quiet"), Text(value)] for name, value in values.items()]

    @property
    def warning(self) -> str:
        """What a reader must be told if the licence forbids commercial use, or else nothing."""
        if not forbids_commerce(self.licence):
            return ""
        return f"Not for commercial use: the licence of {self.name} forbids it. {_ADVICE}"


def _unrecorded_licence(method: Method) -> str:
    """Describes the licence of a result from the first release, which did not store it."""
    path = locate_model(method.name, method.path)
    card = ModelEntry.of(path).card if path else None
    if not (card and card.licence):
        return "Not recorded when the flight was examined"
    return f"Not recorded when the flight was examined. That model's is now: {card.licence}"
