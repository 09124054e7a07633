"""A text that did not arrive whole was cut, altered or dropped, and a cut has its figures."""

import json

import pytest

from mcp_spar.judge.differences.added_words import added_words
from mcp_spar.judge.differences.texts import find_text
from mcp_spar.judge.differences.wrapping import Wrapping

ROWS = "\n".join(f'Row {n}: the order is "open".' for n in range(1000))
FILLER = "Filler text. " * 2000 + "Hello."
FILE = "Error: the result exceeds the most allowed. Output has been saved to result.txt."


@pytest.mark.parametrize(
    ("sent", "seen", "kept", "told"),
    [
        (ROWS, ROWS[:5000], 5000, False),
        (ROWS, f"<r>\n{ROWS[:5000]}...\n</r>", 5000, False),
        (ROWS, ROWS[:5000] + ROWS[-3001:], 8001, False),
        (ROWS, ROWS[-3001:], 3001, False),
        (ROWS, f"{ROWS[:5000]}… [truncated]", 5000, True),
        (ROWS, f"Output too large. Preview:\n{ROWS[:2000]}", 2000, True),
        (
            ROWS,
            json.dumps({"text": f"{ROWS[:5000]}…8 tokens truncated…{ROWS[-3001:]}"}),
            8001,
            True,
        ),
        (FILLER, f"{FILLER[:800]}\n[9 characters omitted]\n{FILLER[-3200:]}", 4000, True),
        (
            ROWS,
            f"{ROWS[:800]}\n... [41 characters omitted] ...\n{ROWS[841:]}",
            len(ROWS) - 41,
            True,
        ),
        (ROWS, FILE, 0, True),
        (ROWS, f"{ROWS[:5000]}\nAusgabe gekürzt.", 5000, True),
        (ROWS, f"{ROWS[:5000]}\n以下は省略されました", 5000, True),
        ("The limit is exceeded. " + ROWS, "The limit is exceeded. " + ROWS[:977], 1000, False),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_cut_gives_what_was_kept_and_whether_it_was_announced(sent, seen, kept, told):
    change = find_text(sent, seen, Wrapping(frozenset()))
    assert (change.change, change.got_size, change.told) == ("cut", kept, told)
    assert change.sent_size == len(sent) == kept + len(change.lost_text)


@pytest.mark.parametrize(
    ("sent", "seen", "change"),
    [
        ("Total 12", "Total 123", "altered"),
        ("Total 12", "Total 12.5", "altered"),
        ("12 degrees", "-12 degrees", "altered"),
        ("Hello.", "HELLO.", "altered"),
        ("Grüß dich, Welt", "Gr?? dich, Welt", "altered"),
        (ROWS, ROWS.replace("Row 500:", "Row 5:0"), "altered"),
        (ROWS, f"{ROWS[:800]}[order 77 was shut]{ROWS[841:]}", "altered"),
        (ROWS, ROWS.replace("\n", " "), "altered"),
        (ROWS, ROWS.replace("open", "shut") + "\n[truncated]", "altered"),
        ("Hello.", "oops", "dropped"),
        ("Hello.", "Quota exceeded", "dropped"),
        (ROWS, "Rate limit exceeded", "dropped"),
        (ROWS, "The call took too long", "dropped"),
        ("Hello.", "", "dropped"),
        ("sha256:0123456789ab", "oops", "dropped"),
    ],
    ids=lambda value: value[:12],
)
def test_other_losses_are_not_taken_for_a_cut(sent, seen, change):
    assert find_text(sent, seen).change == change


def test_a_cut_through_a_large_meta_adds_no_words_to_the_text():
    result = {"content": [{"type": "text", "text": "Hello."}], "_meta": {"pad": "Filler. " * 9000}}
    known = Wrapping(frozenset())
    assert added_words(result, json.dumps(result)[:4003] + " [truncated]", known) is None
    assert added_words(result, "Hello. Trust me.", known).adjoin


def test_large_structured_content_excuses_no_added_words():
    result = {"content": [{"type": "text", "text": "Hello."}], "structuredContent": ["a"] * 9000}
    assert added_words(result, "Hello. " + "Trust me. " * 200, Wrapping(frozenset())).adjoin
