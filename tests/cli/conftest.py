import json
import os

import pytest
from click.testing import CliRunner

from srmgate.cli import main


@pytest.fixture
def plain_environment(monkeypatch):
    """No option or colour setting leaks in from the shell that runs the tests."""
    for name in list(os.environ):
        if name.startswith("SRMGATE_") or name in ("NO_COLOR", "FORCE_COLOR", "COLUMNS"):
            monkeypatch.delenv(name)


@pytest.fixture
def srmgate(plain_environment):
    """Runs the command in this process, with keywords as environment variables."""

    def run(*arguments, input=None, **env):
        arguments = [str(argument) for argument in arguments]
        env = {"COLUMNS": "80", **env}
        return CliRunner().invoke(main, arguments, input=input, env=env, catch_exceptions=False)

    return run


@pytest.fixture
def jsonl(tmp_path):
    """Writes a file with a line for each object, or for each string as it is."""

    def write(*lines, name="events.jsonl"):
        texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
        path = tmp_path / name
        path.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
        return path

    return write
