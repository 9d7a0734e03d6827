"""Describes the log of every crossing, from which a reader can check any count."""

from app.export.report.blocks import Cell, Figure, Section, Style, Table, Text
from app.export.study.cells import texts
from app.flight.counts.crossings import Crossing
from app.flight.counts.flight_counts import FlightCounts
from app.flight.traffic.study import Study

_HEADINGS = (
    "Time", "Line or zone", "Direction", "Class", "Approach", "Movement", "Exit", "Operator",
    "Doubt", "Flight", "Flight time, s", "Sighting", "Speed, km/h",
)  # fmt: skip
_NOTHING = Text("")


def log_sections(study: Study) -> list[Section]:
    remarks = Text(
        "Every crossing that counts. A vehicle that went through a junction has two rows, in and "
        "out. “Operator” says what a person made of it. Its flight time finds it in the video.",
        "quiet",
    )
    sections = [Section("Crossings", [remarks, _table(study, study.whole.crossings)])]
    if study.removed:
        remarks = Text("The operator took these away, so they are in no count.", "quiet")
        sections.append(Section("Removed crossings", [remarks, _table(study, study.removed)]))
    return sections


def _table(study: Study, crossings: list[Crossing]) -> Table:
    counts_of = {each.flight: each for each in study.flights}
    rows = [_row(study, counts_of[each.flight], each) for each in crossings]
    return Table(_HEADINGS, rows, 3, is_list=True)


def _row(study: Study, counts: FlightCounts, crossing: Crossing) -> list[Cell]:
    turn = ["", "", ""]
    movement, junction = counts.movement_of(crossing), study.junction
    if movement and junction and (origin := junction.approach(movement.origin)):
        letter = junction.turn(origin.name, movement.destination)
        turn = [origin.name, letter and origin.bound + letter, movement.destination]
    direction = study.direction_name(crossing.line, crossing.direction)
    change = crossing.change + ", time estimated" * crossing.is_time_guessed
    return [
        Figure(study.local(crossing.clock), Style.TO_THE_SECOND),
        *texts((crossing.line, direction, crossing.study_class, *turn, change)),
        *texts((str(crossing.doubt or ""), crossing.flight.facts.name)),
        Figure(round(crossing.time_s, 2), Style.TENTHS),
        _NOTHING if crossing.sighting is None else Figure(crossing.sighting),
        Figure(crossing.speed_km_h, Style.TENTHS),
    ]
