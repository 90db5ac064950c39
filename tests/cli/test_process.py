"""What only a real process shows."""

import logging
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from likeliest.cli import main
from likeliest.cli.console import guarded

PROGRAM = [sys.executable, "-m", "likeliest"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")


def imports(*arguments):
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    return set(re.findall(r"\| +(\w+)$", result.stderr, re.MULTILINE))


def test_help_loads_nothing_heavy():
    loaded = imports("fit", "--help")
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "sympy", "polars"}


def test_a_warm_fit_loads_only_what_it_needs(run):
    run("fit weibull examples/bearings.csv")
    loaded = imports("fit", "weibull", "examples/bearings.csv")
    assert not loaded & {"numba", "sympy", "scipy", "matplotlib", "rich"}


def test_a_report_on_one_sample_needs_no_scipy():
    assert "scipy" not in imports("fit", "weibull", "examples/bearings.csv", "--report", "r.html")


def test_compiling_is_told_once(capsys):
    guarded(lambda: [logging.getLogger("likeliest").info("Compiling") for _ in range(3)])()
    assert capsys.readouterr() == ("", "Compiling\n")


@pytest.mark.parametrize(("error", "code"), [(OSError(28, "No space"), 2), (KeyError(), 70)])
def test_no_other_error_exits_like_a_failed_fit(monkeypatch, error, code):
    monkeypatch.setattr("likeliest.cli.app.app", Mock(side_effect=error))
    monkeypatch.setattr(signal, "signal", Mock())
    monkeypatch.setattr("likeliest.cli.gc", Mock())
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == code


def test_a_narrow_encoding_is_no_error():
    command = [*PROGRAM, "fit", "normal", "-"]
    settings = os.environ | {"PYTHONIOENCODING": "latin-1"}
    data = "時間\n1\n2\n".encode()
    printed = subprocess.run(command, input=data, env=settings, capture_output=True, check=True)
    assert b"Columns: \\u6642\\u9593" in printed.stdout
    assert b"\x1b" not in printed.stdout


@posix
def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*PROGRAM, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


@posix
def test_ctrl_c_ends_it_quietly():
    os.mkfifo("slow.csv")
    process = subprocess.Popen(
        [*PROGRAM, "fit", "normal", "slow.csv"],
        stderr=subprocess.PIPE,
        # A test run in the background would pass on that the signal is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("slow.csv", "w"):  # returns once the command is reading
        process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)


@posix
def test_a_file_on_standard_input_is_not_overwritten():
    path = Path("examples/bearings.csv")
    before = path.read_bytes()
    with path.open() as data:
        command = [*PROGRAM, "fit", "weibull", "-", "--output", path]
        assert subprocess.run(command, stdin=data, capture_output=True).returncode == 2
    assert path.read_bytes() == before
