"""Names all that made an examination's result: the model, its settings and the engine."""

import msgspec

from app.analysis.verifying import TrackVerification
from app.tracking.box_filter import LOWEST_SCORE
from app.video.files import SAME_TIME_S
from detector.inference.stills import CANDIDATE_SCORE
from detector.verification.calibration import Calibration
from detector.verification.verifier import Verifier


class Method(msgspec.Struct, frozen=True, kw_only=True):
    """A result is reused or resumed only by an equal method."""

    name: str
    """The name of the model, or of the file that the boxes came from."""
    path: str = ""
    """Where the model was, since it need not be an installed one and blurring may need it again."""
    licence: str | None = None
    """The model's licence as its card stated it, or None if the result is too old to record it."""
    weights: str
    """The hash of the model's weights, or of that file."""
    card: str = ""
    """The hash of the model's card. It is empty for a file, and for results of the first engine."""
    engine: int = 1
    """The `ENGINE_VERSION` that ran."""
    verifier: str = ""
    """The hash of the weights that made its embeddings. It is empty if there are none."""
    calibration: Calibration | None = None
    """The model's, if it has one. Its scale was then chosen, and its tracks verified."""
    classes: tuple[str, ...]
    threshold: float
    lowest_score: float
    input_scale: float = 1.0
    """The factor by which the model enlarges frames."""
    live: bool = False
    """Whether it ran while recording, on as many frames as there was time for."""

    @property
    def candidate_score(self) -> float:
        """The detector's score from which a box is worth following. A verified model's fainter
        boxes are as many again as the rest, and could not reach its threshold."""
        is_usual = self.calibration and not self._goes_lower_than_usual
        return CANDIDATE_SCORE if is_usual else self.lowest_score

    @property
    def _goes_lower_than_usual(self) -> bool:
        return self.lowest_score < LOWEST_SCORE

    @property
    def bridge_s(self) -> float:
        """The longest time between two examined frames that does not count as a gap."""
        return 2.0 if self.live else SAME_TIME_S

    @property
    def fingerprint(self) -> str:
        """The weights, engine, card and verifier as one key, under which pseudo-labels are kept."""
        engine = f" engine-{self.engine}" if self.engine > 1 else ""
        card = f" card-{self.card}" if self.card else ""
        return self.weights + engine + card + (f" {self.verifier[:16]}" if self.verifier else "")

    @property
    def shares_anchors(self) -> bool:
        """Whether all edits of a sighting have one anchor. In the first engine they did not."""
        return self.engine > 1

    def verification(self, most_looks_a_frame: int | None = None) -> TrackVerification | None:
        """Returns a new verify stage for the engine, if the model is one that is verified."""
        if not self.calibration:
            return None
        verifier = Verifier(self.classes, self.calibration)
        vehicle_score = None if self._goes_lower_than_usual else self.threshold
        return TrackVerification(verifier, self.lowest_score, most_looks_a_frame, vehicle_score)

    def serves_for(self, wanted: "Method") -> bool:
        """Returns whether the two are equal but for name, path and licence, which change no box."""
        description = {"name": wanted.name, "path": wanted.path, "licence": wanted.licence}
        return msgspec.structs.replace(self, **description) == wanted
