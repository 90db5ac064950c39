"""The command line. Each command imports what it needs only when it runs."""

import signal
import sys


def main() -> None:
    if hasattr(signal, "SIGPIPE"):
        # As other programs do, end quietly when the reader of a pipe has gone.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        from .app import app

        app(prog_name="likeliest")
    except KeyboardInterrupt:
        sys.exit(130)
