import inspect

import pytest

from app.export.formats import ExportFormat


@pytest.mark.parametrize("kind", ExportFormat)
def test_each_format_names_a_writer(kind):
    assert list(inspect.signature(kind.writer).parameters) == ["reviews", "request", "progress"]
