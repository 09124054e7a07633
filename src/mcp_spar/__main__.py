"""Where the command starts. It makes the process sound before anything slow is imported."""

import gc
import os
import sys

_INTERRUPTED = 130
# With Python's 700, imports and large JSON values set off many collections that free nothing.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main() -> None:
    try:
        _run()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _run() -> None:
    import signal  # Even this takes some milliseconds, in which Ctrl-C may come.

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        _replace_closed_streams()
        from mcp_spar.base import system
        from mcp_spar.cli import main as run_command

        system.IS_THE_COMMAND = True
        run_command()
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own exit would show a traceback.


def _interrupt(number: int, interrupted: object) -> None:
    """Inside an import a KeyboardInterrupt can be swallowed, or turned into another error."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            os._exit(_INTERRUPTED)
    raise KeyboardInterrupt


def _replace_closed_streams() -> None:
    """Otherwise the next file that is opened would get the stream's number, and its traffic."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, open(number, "w" if number else "r", closefd=False))  # noqa: SIM115


if __name__ == "__main__":
    main()
