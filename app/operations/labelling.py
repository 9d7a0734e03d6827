"""Propagates drawn boxes, suggests frames to label, and exports and summarises a flight's
labels."""

from collections.abc import Sequence
from pathlib import Path

from app.export.labels import export_labels
from app.flight.labelling.corrections import Corrections
from app.flight.labelling.suggestions import Suggestion, suggest_frames
from app.flight.library import Summary
from app.flight.review.review import Review
from app.system.threads.progress import Progress


def propagate_labels(folder: Path, progress: Progress) -> bool:
    """Propagates the drawn boxes of the first frame that needs it. Returns whether there was
    one."""
    with Review(folder) as review:
        corrections = Corrections(review)
        for frame in filter(corrections.propagation.missing, corrections.frames.values()):
            corrections.propagation.make(
                frame, progress.begin("Following your boxes through the video")
            )
            return True
    return False


def choose_frames(folder: Path, progress: Progress) -> list[Suggestion]:
    with Review(folder) as review:
        return suggest_frames(Corrections(review), progress.begin("Choosing frames to check"))


def write_labels(folder: Path, format_name: str, out: Path, progress: Progress) -> str:
    return export_labels(folder, format_name, out, progress.begin("Exporting the labels"))


def describe_labelling(
    flights: Sequence[Summary], progress: Progress
) -> dict[Path, tuple[str, str]]:
    """Returns each flight's name, and a line that counts its verdicts and corrections."""
    described = {}
    for each in flights:
        progress.begin("Listing flights")
        if each.facts and not each.recording:
            with Review(each.folder) as review:
                described[each.folder] = each.facts.name, _labelling_of(review)
    return described


def _labelling_of(review: Review) -> str:
    frames, sightings = Corrections(review).frames.values(), review.sightings
    decisions = [e for row, e in sightings.decisions.items() if not sightings.drawn_box_behind(row)]
    drawn = [label.drawn for frame in frames for label in frame.labels]
    counts = {
        "verdict": sum(each.standing != "unreviewed" for each in decisions),
        "correction": sum(drawn) + sum(len(frame.wrong) for frame in frames),
        "complete frame": sum(bool(frame.complete_for) for frame in frames),
    }
    return ", ".join(f"{n} {name}{'s' * (n > 1)}" for name, n in counts.items() if n)
