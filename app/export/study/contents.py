"""Decides what a study's workbook, PDF and web page hold, and in which order."""

from collections.abc import Sequence

from app.export.report.blocks import Block, Heading, Report, Section, Table
from app.export.report.files import is_workbook, save_report
from app.export.request import Request
from app.export.study import lines, summary, turns, zones
from app.export.study.crossing_log import log_sections
from app.export.study.onward import onward_sections
from app.flight.review.review import Review
from app.flight.sites.site_store import site_of
from app.flight.sites.stock import stock_by_day
from app.flight.traffic.study import Study, study_reviews
from app.system.threads.progress import OnProgress, part_of


def requested_study(reviews: Sequence[Review], request: Request, progress: OnProgress) -> Study:
    return study_reviews(reviews, progress, (request.from_s, request.to_s), request.interval_min)


def write_study(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    study = requested_study(reviews, request, part_of(progress, 0, 0.5))
    printed = not is_workbook(request.out)
    # A junction's zones hold queues, and stock is of whole flights.
    has_stock = bool(zones.zone_names(study)) and not (study.junction or request.is_ranged)
    results, details = _results(study, printed=printed, has_stock=has_stock)
    if has_stock:
        results += zones.stock_blocks(
            stock_by_day(reviews, lambda _: progress(0.5)), printed=printed
        )
    site = summary.site_picture(
        max(reviews, key=lambda each: len(each.lines_and_zones)),
        part_of(progress, 0.5, 0.7),
        blur_people=request.blur_people,
    )
    facts = reviews[0].flight.facts
    title = f"{'Traffic study' if lines.line_names(study) else 'Zone counts'}: "
    title += (site_of(facts.id) or facts).name
    first_page = [*summary.opening(study, reviews), *summary.key_figures(study), *results]
    method = Section("Method", [*summary.method(study, reviews), *site])
    if printed:  # one section, since most would fill little of a page of their own
        in_order = sorted([*details, method], key=_is_long)
        rest = [block for each in in_order for block in _under_heading(each)]
        sections = [Section(title, first_page + rest)]
    else:
        sections = [Section(title, first_page, "Summary"), *details, *log_sections(study), method]
    save_report(Report(title, sections), request.out, part_of(progress, 0.7, 1))


def _results(study: Study, *, printed: bool, has_stock: bool) -> tuple[list[Block], list[Section]]:
    """Returns the main results, for the first page, and the sections that hold all of them."""
    main: list[Block] = []
    sections: list[Section] = []
    each_interval = f"in each {study.interval.total_seconds() / 60:g}-minute interval"
    if junction := study.junction:
        intervals = turns.turns_by_interval(study, junction)
        main += [Heading("Turns in the whole study"), *turns.diagram(study, junction, study.whole)]
        main.append(Heading(title := f"Vehicles {each_interval}"))
        main.append(intervals.chart(title, stacked=True))
        sections += turns.turn_sections(study, junction, intervals, printed=printed)
    if lines.line_names(study):
        intervals = lines.lines_by_interval(study)
        if not junction:
            main += [Heading("At each line"), lines.line_totals(study)]
            main.append(Heading(title := f"Crossings {each_interval}"))
            main.append(intervals.chart(title, stacked=False))
        sections += lines.line_sections(study, intervals, printed=printed)
    if zones.zone_names(study):
        intervals = zones.zones_by_interval(study)
        if not (main or has_stock):
            main.append(Heading(title := f"Mean occupancy {each_interval}"))
            main.append(intervals.chart(title, stacked=False))
        sections += zones.zone_sections(study, intervals, printed=printed)
    return main, [*sections, *onward_sections(study)]


def _is_long(section: Section) -> bool:
    return any(isinstance(each, Table) and each.is_list for each in section.blocks)


def _under_heading(section: Section) -> list[Block]:
    return [Heading(section.title), *section.blocks]
