"""The line of a crash that a finding quotes."""

from mcp_spar.judge.differences.wording import last_line


def test_a_traceback_that_has_lost_its_heading_still_gives_its_error():
    frame = '  File "/lib/http/client.py", line 1386, in getresponse\n    response.begin()\n'
    error = "ConnectionResetError: [Errno 104] Connection reset by peer"
    assert last_line(f"...\n{frame * 9}{error}\n") == error
