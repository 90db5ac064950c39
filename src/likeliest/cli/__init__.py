"""The command line. Each command imports what it needs only when it runs."""

import gc
import signal
import sys


def main() -> None:
    if hasattr(signal, "SIGPIPE"):
        # As other programs do, end quietly when the reader of a pipe has gone.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Imports and formulas make many objects and hardly any garbage.
    gc.set_threshold(100_000)
    try:
        from .app import app

        app(prog_name="likeliest")
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        print(f"Error: {error.strerror or error}.", file=sys.stderr)
        sys.exit(2)
    except Exception:
        # Python's own code for this is 1, which scripts would take for "no maximum".
        import traceback

        traceback.print_exc()
        print("This is a fault in likeliest itself.", file=sys.stderr)
        sys.exit(70)
    finally:
        gc.freeze()  # or Python would search them all for cycles on its way out
