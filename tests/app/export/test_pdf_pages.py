import cv2
import numpy as np
import pypdfium2
import pytest

from app.export.report.blocks import Heading, Picture, Report, Section, Table, Text
from app.export.report.pdf_file import layout

_STRIP = cv2.imencode(".jpg", np.zeros((20, 200, 3), np.uint8))[1].tobytes()
_ROWS = [[Text("08:00")], [Text("08:15")], [Text("LAST")]]


@pytest.mark.parametrize(
    "blocks",
    [
        [Heading("FIRST"), Text("Note", "quiet"), Text("Mind", "warning"), Table(["From"], _ROWS)],
        [Heading("FIRST"), Picture(_STRIP, ""), Text("LAST", "quiet")],
    ],
)
def test_a_page_never_ends_between_a_heading_its_notes_and_what_they_are_of(blocks):
    sections = [Section("Study", [Text("Filler")] * count + blocks) for count in range(35, 44)]
    with pypdfium2.PdfDocument(layout(Report("Study", sections), lambda _: None)) as pdf:
        pages = [page.get_textpage().get_text_range() for page in pdf]
    assert len(pages) > len(sections)
    assert all(("FIRST" in page) == ("LAST" in page) for page in pages)
