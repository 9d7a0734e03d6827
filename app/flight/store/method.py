"""Names all that made an examination's result: the model, its settings and the engine."""

from typing import Any

import msgspec

from app.flight.store.records import decode, encode
from app.video.files import SAME_TIME_S


class Method(msgspec.Struct, frozen=True, kw_only=True):
    """A result is reused or resumed only by an equal method."""

    name: str
    """The name of the model, or of the file that the boxes came from."""
    fingerprint: str
    """The hash of the weights or file, then the engine's version and a hash of the model's card,
    each after a space. The first engine gave only the first."""
    verifier: str = ""
    """The hash of the weights that made its embeddings. It is empty if there are none."""
    classes: tuple[str, ...]
    threshold: float
    lowest_score: float
    input_scale: float = 1.0
    """The factor by which the model enlarges frames."""
    live: bool = False
    """Whether it ran while recording, on as many frames as there was time for."""

    @property
    def bridge_s(self) -> float:
        """The longest time between two examined frames that does not count as a gap."""
        return 2.0 if self.live else SAME_TIME_S

    @property
    def weights(self) -> str:
        return self.fingerprint.partition(" ")[0]

    @property
    def shares_anchors(self) -> bool:
        """Whether all edits of a sighting have one anchor. In the first engine they did not."""
        return self.fingerprint != self.weights

    def serves_for(self, wanted: "Method") -> bool:
        """Returns whether the two are equal but for their names, since a model can be renamed."""
        return msgspec.structs.replace(self, name=wanted.name) == wanted


def unpack_fingerprint(fingerprint: str) -> dict[str, Any]:
    """Splits format 1's `WEIGHTS engine-N card-HASH`. The first engine wrote only the weights."""
    weights_and_engine, _, card = fingerprint.partition(" card-")
    weights, _, engine = weights_and_engine.partition(" engine-")
    return {"weights": weights, "card": card, "engine": int(engine) if engine.isdecimal() else 1}


def encode_method(method: Method) -> str:
    fields = msgspec.structs.asdict(method)
    parts = unpack_fingerprint(fields.pop("fingerprint"))
    return encode(fields | parts)


def decode_method(text: str) -> Method:
    fields = decode(text, dict[str, Any])
    engine = f" engine-{fields['engine']}" if fields["engine"] > 1 else ""
    card = f" card-{fields['card']}" if fields["card"] else ""
    return decode(encode(fields | {"fingerprint": fields["weights"] + engine + card}), Method)
