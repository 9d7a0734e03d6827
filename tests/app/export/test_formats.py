import inspect

import pytest

from app.export.formats import Kind


@pytest.mark.parametrize("kind", Kind)
def test_each_format_names_a_writer(kind):
    assert list(inspect.signature(kind.writer).parameters) == ["reviews", "request", "progress"]
