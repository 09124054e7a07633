"""What is redacted, what is not, and that one secret always gets one fingerprint."""

import base64
import hashlib
import html
import json
import subprocess
import sys
from urllib.parse import quote, quote_plus

import pytest

from mcp_spar.base.fingerprints import fingerprint
from mcp_spar.base.redaction import Redactor, redact, redact_url
from mcp_spar.base.text import last_words
from mcp_spar.judge.differences.texts import appears_in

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
        ("starting\nAPI_KEY=%s\nready", "swordfish"),
        ("SHOP_TOKEN=%s", "swordfish"),
        ("OPENAI_KEY=%s", "plan-ted"),
        ("x-api-key: %s, retrying", "made-up-value"),
        ("Authorization: Basic %s", "bWU6cHc5OQ=="),
        ("ran srv --api-key %s --fast", "made-up-1"),
        ("GET /mcp?access_token=%s&page=2", "made-up-1"),
        ("cannot reach postgres://app:%s@db/shop", "pw"),
        ("Bad key\n%s.", "sk-made-up-0123456789"),
    ],
)
def test_a_secret_is_redacted_alike_under_any_escaping(template, secret):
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
        {"properties": {"token": {"type": "string"}, "password": {"description": "Your own."}}},
        {"password": ["is too short"], "tokens": ["un-", "-able2"]},
        {"token": "expired", "cookie": "Chocolate chip", "key": "user-1234", "password": ""},
        {"token": "{step1/structuredContent/token}", "api_key": "${SHOP_KEY}"},
        "Invalid token: expired. Pass --token or set max_tokens=4096, PRIMARY_KEY=id.",
        "connect(password=password, token=self.token, secret=read_secret())",
        "task-management-overview at http://127.0.0.1:8000/a@b?page=2",
    ],
)
def test_ordinary_text_is_kept(value):
    assert redact(value) == value and redact(json.dumps(value)) == json.dumps(value)


def test_structured_content_is_redacted_like_its_text():
    sent = {"token": "USDC-1", "Authorization": "Basic bWU6cHc="}
    assert json.loads(redact(json.dumps(sent))) == redact(sent) != sent


def test_a_url_loses_the_values_of_its_query_and_fragment():
    one, two = fingerprint("1"), fingerprint("2")
    assert redact_url("http://h/a=b?c=1#d=2") == f"http://h/a=b?c={one}#d={two}"
    assert redact_url("http://h/#d=2") == f"http://h/#d={two}"


@pytest.mark.parametrize(
    ("start", "piece"),
    [("", "eyJ-"), ("eyJaaaaaaaa.", "eyJ-"), ("Bearer ", "a_"), ('":', "\\"), ("", "://a")],
)
def test_a_long_text_of_near_misses_is_kept(start, piece):
    """A pattern that backtracks would take minutes over these."""
    text = start + piece * 50_000 + '="'
    assert redact(text) == text


def test_the_headers_of_every_reply_stay_readable():
    usual = {"date": "Tue, 28 Jul 2026 12:00:00 GMT", "server": "uvicorn", "vary": "Origin"}
    assert Redactor().headers(usual.items()) == usual
    assert Redactor().headers([("Server-Key", "k")]) == {"server-key": fingerprint("k")}


AWKWARD = 'p@ss/w"o\\rd é&<😀>+1'
SPELLINGS = {
    "plain": AWKWARD,
    "json": json.dumps(AWKWARD)[1:-1],
    "json twice": json.dumps(json.dumps(AWKWARD)[1:-1])[1:-1],
    "go": json.dumps(AWKWARD, ensure_ascii=False)[1:-1].replace("<", "\\u003c"),
    "php": json.dumps(AWKWARD)[1:-1].replace("/", "\\/"),
    "python": ascii(AWKWARD)[1:-1],
    "percent": quote(AWKWARD),
    "percent twice": quote(quote(AWKWARD, safe="")),
    "form": quote_plus(AWKWARD),
    "html": html.escape(AWKWARD),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_known_secret_has_one_fingerprint_in_every_spelling(spelling):
    redactor = Redactor().learn({"password": AWKWARD})
    assert redactor.text(f"No: {SPELLINGS[spelling]}!") == f"No: {fingerprint(AWKWARD)}!"


def test_a_password_that_is_a_number_is_redacted():
    sent, hidden = {"password": 48151623, "echo": "No 48151623"}, fingerprint("48151623")
    assert redact(sent) == {"password": hidden, "echo": f"No {hidden}"}


def test_a_list_of_secrets_is_redacted():
    assert redact({"api_keys": ["made-up-1"]}) == {"api_keys": [fingerprint("made-up-1")]}


@pytest.mark.parametrize(("length", "end"), [(15, "made-up-1 fails"), (14, "fails")])
def test_the_end_of_a_log_never_starts_inside_a_word(length, end):
    assert last_words("The key made-up-1 fails", length) == end


def test_a_known_secret_is_removed_from_keys_and_when_cut_short():
    redactor = Redactor().learn({"api_key": "made-up-0123456789"})
    shown = redactor.value({"made-up-0123456789": "Bad: made-up-0123456..."})
    assert "made-up" not in json.dumps(shown)


@pytest.mark.parametrize("word", ["test", "postgres", "1234", "tools/call"])
def test_a_common_word_as_a_password_leaves_other_text_alone(word):
    data = {"method": "tools/call", "text": f"The {word} is here."}
    assert Redactor().learn([data, {"password": word}]).value(data) == data


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("srv|--api-key|%s|--port|80", "made-up-1"),
        ("srv|--token=%s", "made-up-1"),
        ("srv|--pat|%s", "made-up-1"),
        ("srv|--password|%s", "correct horse"),
        ("env|DB_PASSWORD=%s|srv", "correct horse"),
        ("docker|-e|SETTING=%s|-e|PORT=80", "made-up-1"),
        ("srv|--header|X-Thing: Bearer %s", "made-up-1"),
        ("srv|postgres://u:%s@127.0.0.1/db", "made@up-1"),
        ("srv|Server=db;Password=%s;Pooling=true", "swordfish"),
        ("srv|https://%s@127.0.0.1/repo", "made-up-1"),
        ("--upstream|http://127.0.0.1:1/s/%s/mcp", "Zm9vYmFy-1234"),
        ("--upstream|http://127.0.0.1:1/%s/mcp", "sk-test-1"),
        ("--upstream|http://127.0.0.1:1/mcp/%s", "qzwxecrvtbynumik"),
        ("--upstream|http://127.0.0.1:1/mcp?key=%s", "made-up"),
        ("--client-command|python my.py --key '%s' -v", "correct horse"),
        ("--client-command|env MY_TOKEN=%s python my.py", "made-up-1"),
        ("sh|-c|MY_TOKEN=%s exec srv", "made-up-1"),
        ("--option|backend_token=%s", "made-up-1"),
        ('--config|{"apiKey":"%s","key":"name"}', "made-up-1"),
        ("srv|%s", "a1b2c3d4e5f6a1b2c3d4e5f6"),
    ],
)
def test_a_secret_in_a_command_is_hidden_there_and_wherever_it_is_echoed(template, secret):
    redactor = Redactor()
    shown = redactor.command((template % secret).split("|"))
    assert "|".join(shown) == template % fingerprint(secret)
    assert Redactor().command(shown) == shown
    assert redactor.text(f"Refused {secret}.") == f"Refused {fingerprint(secret)}."


@pytest.mark.parametrize(
    "line",
    [
        "run|oauth-token-expiry|--client|python-sdk@1.30.0|--token-seconds|5|--tool|get_token",
        "srv|--token-file|token.txt|--no-auth|main.py|--max-tokens|100000|--author|Somebody",
        "--upstream|http://127.0.0.1:1/api/v1/customer-support/mcp|--upstream-header|X-Key: ${KEY}",
        "uvx|git+https://127.0.0.1/a/b@0123456789abcdef|ssh://git@127.0.0.1/a",
    ],
)
def test_an_ordinary_command_is_kept(line):
    assert Redactor().command(line.split("|")) == line.split("|")


@pytest.mark.parametrize("lead", ["", "u", "u:", "user:"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
def test_a_known_secret_is_found_in_base64(lead, encode):
    secret, redactor = "made?up>>secret~17", Redactor()
    redactor.add(secret)
    for padding in (0, 45):
        encoded = encode(f"{'x' * padding}{lead}{secret} and more".encode()).decode()
        assert fingerprint(secret) in redactor.text(f"Basic {encoded}")
        assert fingerprint(secret) in redactor.text(json.dumps({"blob": encoded}))


@pytest.mark.parametrize(
    ("value", "is_hidden"),
    [
        ("rk_live_51HqLyjWDarjtT1zdp7dc", True),
        ("3f9c2a7e-51bd-4c08-9e6a-7d12b0c4f8a1", True),
        ("wJalrXUtnFEMI/K7MDENG/bPxRfiCYmadeUP", True),
        ("x86_64-conda-linux-gnu-gcc", False),
        ("/usr/lib/jvm/java-17-openjdk-amd64", False),
    ],
)
def test_a_random_value_is_a_secret_under_any_name(value, is_hidden):
    assert (value not in Redactor().learn_settings({"ANY": value}).text(f"<{value}>")) == is_hidden


def test_a_password_that_is_part_of_a_tools_name_is_hidden_everywhere_else():
    redactor = Redactor().learn_settings({"DB_PASSWORD": "wordpress"})
    redactor.learn({"name": "wordpress_list_posts", "inputSchema": {}})
    shown = redactor.text("mcp__fx__wordpress_list_posts refused wordpress")
    assert shown == f"mcp__fx__wordpress_list_posts refused {fingerprint('wordpress')}"


def test_the_pieces_of_a_shortened_secret_are_hidden():
    redactor = Redactor().learn_settings({"DB_PASSWORD": "made-up-secret"}).with_pieces()
    shown = redactor.text("It was made-up-s..., and became ...up-secret.")
    assert "made" not in shown and "secret" not in shown


def test_a_fingerprint_is_the_same_for_one_user_and_tells_another_nothing(tmp_path):
    def in_home(name):
        code = "import mcp_spar; print(mcp_spar.fingerprint('hunter2'))"
        env = {"HOME": str(tmp_path / name)}
        return subprocess.run([sys.executable, "-c", code], env=env, capture_output=True).stdout

    assert in_home("a") == in_home("a") != in_home("b")
    assert hashlib.sha256(b"hunter2").hexdigest()[:12].encode() not in in_home("a")
