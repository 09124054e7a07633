"""Every syntax error names its line, its column and its cause."""

import pytest

from mcp_spar.protocol.jsonrpc import ParseError, decode
from tests.support.command import spar_in_process


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "line 1, column 1: it is empty"),
        (b'{"a": 1,\n}', "line 1, column 8: a comma before the closing bracket"),
        (b"[1, ]", "line 1, column 3: a comma before the closing bracket"),
        (b'{\n "a": "NaN", "b": NaN}', "line 2, column 19: JSON has no NaN"),
        (b"[-Infinity]", "line 1, column 2: JSON has no -Infinity"),
        (b"[1, 1e999]", "line 1, column 5: the number is too large"),
        (b"{'a': 1}", "line 1, column 2: a single quote"),
        ('{"é": \u201cx\u201d}'.encode(), "line 1, column 7: a curly quote"),
        (b'{"a": True}', "line 1, column 7: a word of another language"),
        (b'{\n// why\n"a": 1}', "line 2, column 1: a // comment"),
        (b'{"a": 1 "b": 2}', "line 1, column 9: expected a comma"),
        (b"{a: 1}", "line 1, column 2: expected a key in double quotes"),
        (b'{"a": [1', "line 1, column 9: the text ends too early"),
        (b'{"a": "b', "line 1, column 7: the text that starts here has no closing quote"),
        (b'["C:\\Users"]', "line 1, column 5: a backslash that starts no escape"),
        (b'["a\nb"]', "line 1, column 4: a raw line break"),
        (b"{} {}", "line 1, column 4: there is more after the end"),
        (b'[\n"caf\xe9"]', "line 2, column 5: a byte that is not UTF-8"),
    ],
)
def test_a_syntax_error_is_located(data, problem):
    with pytest.raises(ParseError) as raised:
        decode(data)
    assert raised.value.problem[: len(problem)] == problem
    assert str(raised.value) == f"Parse error: {raised.value.problem}."


@pytest.mark.parametrize(
    "words",
    [
        ["call", "x", '{"a": NaN}', "--", "never-started"],
        ["doctor", "--call", "x", "--arguments", '{"a": NaN}', "--", "never-started"],
        ["run", "--tool", "x", "--arguments", '{"a": NaN}', "--", "never-started"],
    ],
    ids=lambda words: words[0],
)
def test_nan_in_arguments_is_located(words):
    assert "line 1, column 7: JSON has no NaN" in spar_in_process(*words).stderr


@pytest.mark.parametrize("words", [["run", "--baseline"], ["scenarios"]], ids=" ".join)
def test_a_mistake_in_a_file_is_located(words, tmp_path):
    (tmp_path / "mine.json").write_text('{\n  "format": 1,\n}')
    done = spar_in_process(*words, "mine.json", cwd=tmp_path)
    assert "mine.json is not valid JSON: line 2, column 14: a comma before" in done.stderr
