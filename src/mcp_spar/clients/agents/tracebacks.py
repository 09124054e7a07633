"""Tells what an agent said from the code that its traceback quotes."""

import re

_EXCEPTION = re.compile(r"[\w.]*(Error|Exception)\b")
# A frame of Python's with its code, in an exception group too. Or each frame but the first of
# Node's or Java's, where the first one marks the line that names the error.
_FRAME = re.compile(
    r'^(?P<margin> *\| |)  File ".*", line \d+.*\n(?:(?P=margin)    .*\n)*'
    r"|^(?P<first>[ \t]+at \S.*\n)(?:[ \t]+at \S.*(?::\d+\)?|\))\n)+",
    re.MULTILINE,
)


def without_frames(output: str) -> str:
    """What is left is the agent's own words, and each exception with its message."""
    return _FRAME.sub(r"\g<first>", output + "\n").strip()


def without_quoted_code(output: str) -> str:
    """Indented lines go, since they have code such as `run(max_turns=20, timeout=5)`."""
    lines = (re.sub(r"^\s*\| ", "", line) for line in output.splitlines())
    return "\n".join(line for line in lines if not line[:1].isspace())


def last_exception(output: str) -> str | None:
    return next(filter(_EXCEPTION.match, reversed(without_quoted_code(output).splitlines())), None)
