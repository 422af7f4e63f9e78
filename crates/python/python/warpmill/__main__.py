"""The `warpmill` command."""

import signal
import sys

from ._native import run_command


def main() -> None:
    """Runs the command line, and ends the process."""
    # Python's own handler only sets a flag, which the command would never look at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    run_command(sys.argv)


if __name__ == "__main__":
    sys.argv[0] = "warpmill"
    main()
