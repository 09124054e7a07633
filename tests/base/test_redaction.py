"""What is masked, what is not, and that a client's copy of a text is masked like the server's."""

import json

import pytest

from mcp_spar.base.redaction import fingerprint, redact, redact_headers, redact_url
from mcp_spar.judge.text import appears_in

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJtZSJ9.c2ln"
OURS = "spar_refresh_" + "k" * 43


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("Send Bearer %s", "dG9rZW4xMjM="),
        ("BEARER %sé", "abc123456789"),
        ("bearer %s is wrong", "abcdefghijklmnopqrstuvwxyz"),
        ("First line\n%s", JWT),
        ("code%%3D%s\tnext", OURS),
        ('{"user": "me", "password": "%s"}', "correct horse"),
        ("{'api_key': '%s'}", "hunter2"),
    ],
)
def test_a_secret_is_masked_alike_under_any_escaping(template, secret):
    sent = passed_on = template % secret
    assert redact(sent) == template % fingerprint(secret) == redact(redact(sent))
    for _ in range(3):
        passed_on = json.dumps({"text": passed_on})
        assert secret not in redact(passed_on) and appears_in(redact(sent), redact(passed_on))


@pytest.mark.parametrize(
    "value",
    [
        "Use Bearer authentication.",
        'Bearer resource_metadata="https://a.example/m", error="invalid_token"',
        "eyJhbGciOiJIUzI1NiJ9 is a header alone",
        "mcp__spar_code_search",
        {"progressToken": "p1", "nextPageToken": "p2", "required": ["token"]},
    ],
)
def test_ordinary_text_is_kept(value):
    assert redact(value) == value and redact(json.dumps(value)) == json.dumps(value)


def test_structured_content_is_masked_like_its_text():
    sent = {"token": "USDC", "Authorization": "Basic bWU6cHc="}
    assert json.loads(redact(json.dumps(sent))) == redact(sent) != sent


def test_a_url_loses_the_values_of_its_query_and_fragment():
    one, two = fingerprint("1"), fingerprint("2")
    assert redact_url("http://h/a=b?c=1#d=2") == f"http://h/a=b?c={one}#d={two}"
    assert redact_url("http://h/#d=2") == f"http://h/#d={two}"


@pytest.mark.parametrize(
    ("start", "piece"), [("", "eyJ-"), ("eyJaaaaaaaa.", "eyJ-"), ("Bearer ", "a_"), ('":', "\\")]
)
def test_a_megabyte_of_near_misses_is_kept(start, piece):
    """A pattern that backtracks would take an hour over these."""
    text = start + piece * 250_000 + '="'
    assert redact(text) == text


def test_the_headers_of_every_reply_stay_readable():
    usual = {"date": "Tue, 28 Jul 2026 12:00:00 GMT", "server": "uvicorn", "vary": "Origin"}
    assert redact_headers(usual.items()) == usual
    assert redact_headers([("Server-Key", "k")]) == {"server-key": fingerprint("k")}
