"""Propagates, suggests, finds, exports and summarises a flight's training labels."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from app.export.labels import flight_dataset
from app.flight.labelling.corrections import Corrections
from app.flight.labelling.label_propagation import LabelPropagation
from app.flight.labelling.similar_objects import MOST_OFFERS, Offer, accept_offers, find_similar
from app.flight.labelling.suggestions import Suggestion, suggest_frames
from app.flight.library import Summary
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.edits import Anchor
from app.flight.store.flight import Flight
from app.operations.sites import member_in
from app.system.threads.progress import Progress
from detector.labels.conversion import convert
from detector.proposals.query_by_example import Query


def propagate_labels(folder: Path, progress: Progress) -> bool:
    """Propagates the boxes of the first frame that needs it, and returns whether there was one."""
    with Flight(folder) as flight:
        propagation = LabelPropagation(flight)
        if pending := propagation.pending():
            propagation.make(pending[0], progress.begin("Following your boxes through the video"))
        return bool(pending)


def choose_frames(folder: Path, progress: Progress) -> list[Suggestion]:
    with Review(folder) as review:
        return suggest_frames(Corrections(review), progress.begin("Choosing pictures to check"))


def other_flights_of_site(folder: Path) -> list[Path]:
    site, own_id = member_in(folder) or (None, "")
    folders = [Path(each.folder) for each in site.flights if each.id != own_id] if site else []
    return list(filter(is_flight, folders))


def find_more(
    folder: Path, example: Anchor, flights: Sequence[Path], progress: Progress
) -> list[Offer]:
    """Finds what looks like a box of one flight, in those flights. The most alike comes first."""
    with Flight(folder) as flight, flight.footage() as footage:
        query = Query(footage.shot_at(example.time_s).pixels, np.array(example.xyxy, np.float32))
    offers = []
    for each in flights:
        with Review(each, locating=False) as review:
            name = review.flight.facts.name
            found = find_similar(
                review, query, example.class_name, progress.begin(f"Searching {name}")
            )
        named = [offer._replace(caption=f"{name}, {offer.caption}") for offer in found]
        offers += found if each == folder else named
    return sorted(offers, key=lambda offer: -offer.likeness)[:MOST_OFFERS]


def label_offers(offers: Sequence[Offer], class_name: str, progress: Progress) -> list[Path]:
    """Labels the offers, and returns the folders of their flights."""
    folders = list(dict.fromkeys(offer.folder for offer in offers))
    for folder in folders:
        progress.begin("Labelling")
        with Review(folder, locating=False) as review:
            accept_offers(review, [each for each in offers if each.folder == folder], class_name)
    return folders


def write_labels(folder: Path, format_name: str, out: Path, progress: Progress) -> str:
    """Exports the labelled frames in that format, and returns what to tell the operator."""
    report = progress.begin("Exporting the labels")
    with tempfile.TemporaryDirectory() as scratch:
        dataset = flight_dataset(
            folder, Path(scratch), lambda share: report(share / 2), partial=format_name != "yolo"
        )
        count = len(dataset.images)
        notes = convert(dataset, format_name, out, lambda done: report((1 + done / count) / 2))
    notes += [problem.text for problem in dataset.problems]
    return "\n".join([f"Saved {count} labelled frame(s) in {out}", *notes])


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
