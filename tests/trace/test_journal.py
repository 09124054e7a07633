"""The journal gives back what a trace file would hold."""

from mcp_spar.trace.journal import Journal
from mcp_spar.trace.writer import Trace
from tests.support.close_up import CloseUp, checked, listening


def test_a_call_kept_as_bytes_reads_as_it_was_traced():
    trace, journal, published = Trace(), Journal(), []
    trace.keep_in(journal, lambda event: None)
    trace.listen(published.append)
    with listening(checked({}), trace) as (listener, _):
        CloseUp(listener.url, published, None).call(headers={"User-Agent": "Zoë"})
    assert published[1]["http"]["headers"]["user-agent"] == "Zoë"
    assert [trace.redactor.entry(entry) for entry in journal.entries()] == published
