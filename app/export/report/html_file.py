"""Writes the report as one HTML file that needs no other, from resources/report.html."""

import base64
from collections.abc import Sequence

import jinja2

from app.export.report.contents import describe_report
from app.export.request import Request
from app.flight.review.review import Review
from app.home.paths import RESOURCES
from app.system.threads.progress import OnProgress
from detector.atomic import write_atomically


def write_html(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters["base64"] = lambda jpeg: base64.b64encode(jpeg).decode()
    pages.filters["kind"] = lambda block: type(block).__name__
    template = pages.from_string((RESOURCES / "report.html").read_text("utf-8"))
    page = template.render(report=describe_report(reviews, request, progress))
    progress(1)
    write_atomically(request.out, page.encode(errors="replace"))
