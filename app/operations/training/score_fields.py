"""Gives scores the form that they have in JSON. Importing it loads no heavy library."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from detector.training.scoring.scores import Scores


def scores_json(scores: "Scores") -> dict[str, Any]:
    """Returns the overall figures at the top level, beside those by class, size and subset."""
    rest = asdict(scores)
    return rest.pop("overall") | rest
