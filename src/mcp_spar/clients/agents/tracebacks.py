"""Tells what an agent said from the code that its traceback quotes."""

import re

_EXCEPTION = re.compile(r"[\w.]*(Error|Exception)\b")


def without_quoted_code(output: str) -> str:
    """Indented lines go, since they have code such as `run(max_turns=20, timeout=5)`."""
    lines = (re.sub(r"^\s*\| ", "", line) for line in output.splitlines())
    return "\n".join(line for line in lines if not line[:1].isspace())


def last_exception(output: str) -> str | None:
    return next(filter(_EXCEPTION.match, reversed(without_quoted_code(output).splitlines())), None)
