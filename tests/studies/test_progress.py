import io
import sys

import pytest

from likeliest import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "patience", "is_shown"),
    [(Terminal, 0, True), (Terminal, 3600, False), (io.StringIO, 0, False)],
)
def test_a_bar_shows_only_for_a_long_job_on_a_terminal(monkeypatch, stream, patience, is_shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := stream())
    monkeypatch.setattr(progress, "PATIENCE", patience)
    with progress.progress(4, "[red]fits") as advance:
        advance(1)
        advance(2)
    assert bool(screen.getvalue()) == is_shown
    assert ("[red]fits" in screen.getvalue() and "75%" in screen.getvalue()) == is_shown
