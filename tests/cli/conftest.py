import json
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from likeliest.cli.app import app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder with a copy of the examples."""
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run():
    def run(line, code=0, stdin=None):
        result = CliRunner().invoke(app, shlex.split(line), input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def ask(run):
    """What a command prints with --json."""
    return lambda line, stdin=None: json.loads(
        run(f"{line} --json", stdin=stdin).stdout, parse_constant=pytest.fail
    )
