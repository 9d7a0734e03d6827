"""Lays out a report as one HTML file that needs no other, from resources/report.html."""

import base64

import jinja2

from app.export.report.blocks import Report
from app.home.paths import RESOURCES
from app.system.threads.progress import OnProgress


def layout(report: Report, progress: OnProgress) -> bytes:
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters["base64"] = lambda jpeg: base64.b64encode(jpeg).decode()
    pages.filters["kind"] = lambda block: type(block).__name__
    template = pages.from_string((RESOURCES / "report.html").read_text("utf-8"))
    page = template.render(report=report)
    progress(1)
    return page.encode(errors="replace")
