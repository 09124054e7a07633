"""Which lines of a long trace a report shows."""

import pytest

from mcp_spar.report.crashes import CrashReport


@pytest.mark.parametrize("first", ["panic: nil map", "thread 'main' (7) panicked at a.rs:3:1:"])
def test_a_panic_is_shown_from_its_first_line(first):
    trace = "\n".join(["a log line", first, *(f"frame {number}" for number in range(20))])
    assert CrashReport("", trace).last_lines(2) == ["...", first, "frame 0", "..."]
