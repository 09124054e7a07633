"""Any split of the bytes gives the same messages."""

from hypothesis import given
from hypothesis import strategies as st

from mcp_spar.protocol.framing import Event, EventParser, LineSplitter, encode_event

PIECES = [b"\n", b"\r", b"\r\n", b"data:", b"data: ", b"id: ", b"event: ", b"retry: 5", b":", b"{}"]
PIECES += [b"\xef\xbb\xbf", "\u2028é".encode(), b"x" * 30]
streams = st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=40).map(b"".join)
cuts = st.lists(st.integers(0, 300), max_size=30).map(sorted)


def in_parts(data, places):
    return [data[start:end] for start, end in zip([0, *places], [*places, None], strict=True)]


@given(streams, cuts)
def test_lines(data, places):
    splitter = LineSplitter(limit=40)
    lines = [line for part in in_parts(data, places) for line in splitter.feed(part)]
    expected = data.removesuffix(b"\n").split(b"\n") if data else []
    assert lines + splitter.finish() == [line if len(line) <= 40 else None for line in expected]


@given(streams, cuts)
def test_events(data, places):
    parser = EventParser()
    events = [event for part in in_parts(data, places) for event in parser.feed(part)]
    assert events == EventParser().feed(data)


@given(st.lists(st.text(min_size=1), max_size=5), st.sampled_from(PIECES[:3]), cuts)
def test_events_survive_the_round_trip(texts, line_end, places):
    sent = [Event(text.replace("\r", "?").encode(), id=str(n)) for n, text in enumerate(texts)]
    parts, parser = (
        in_parts(b"".join(encode_event(e, line_end) for e in sent), places),
        EventParser(),
    )
    assert [event for part in parts for event in parser.feed(part)] == sent
