import json
from types import SimpleNamespace

import pytest

from app.cli import main


@pytest.fixture
def skytally(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        value = json.loads(out) if "--json" in arguments and out else None
        return SimpleNamespace(status=status, out=out, err=err, json=value)

    return run
