"""Only our own files are replaced, and all of them or none."""

import errno
import json
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.base.output_folder import OutputFolder
from mcp_spar.base.shell import filled_command
from tests.support.command import spar_command


def write(path, **files):
    with closing(OutputFolder(path)) as folder:
        folder.replace({name: text.encode() for name, text in files.items()})


def held(path):
    return {file.name: file.read_text() for file in path.glob("[!.]*")}


def test_new_output_replaces_the_old_and_nothing_else(tmp_path):
    write(tmp_path, a="1", b="1", edited="1")
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "edited").write_text("mine")
    write(tmp_path, a="2")
    assert held(tmp_path) == {"a": "2", "mine": "mine", "edited": "mine"}


@pytest.mark.parametrize("name", ["mine", "edited"])
def test_a_clash_is_refused(tmp_path, name):
    write(tmp_path, edited="1")
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} is not from mcp-spar"):
        write(tmp_path, **{name: "2"})
    assert held(tmp_path)[name] == "mine"


def test_a_manifest_cannot_name_a_file_outside(tmp_path):
    write(tmp_path, a="1")
    manifest = json.loads((tmp_path / ".mcp-spar.json").read_text())
    (inner := tmp_path / "inner").mkdir()
    forged = {**manifest, "files": {"../a": manifest["files"]["a"]}}
    (inner / ".mcp-spar.json").write_text(json.dumps(forged))
    write(inner, b="2")
    assert (tmp_path / "a").read_text() == "1"


@pytest.mark.parametrize("method", ["write_bytes", "replace"])
@pytest.mark.parametrize("good_calls", range(3))
def test_a_full_disk_leaves_the_old_output_whole(tmp_path, monkeypatch, method, good_calls):
    write(tmp_path, a="1", b="1")
    real, calls = getattr(Path, method), iter(range(100))

    def sometimes(*arguments):
        if next(calls) == good_calls:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(Path, method, sometimes)
    with pytest.raises(WorkError, match="What it held is unchanged"):
        write(tmp_path, a="2", b="2")
    assert held(tmp_path) == {"a": "1", "b": "1"}
    write(tmp_path, a="3")
    assert held(tmp_path) == {"a": "3"}


@pytest.mark.parametrize(
    "words",
    [
        ["check", "--out", ".", "--", "never-started"],
        ["serve", "--trace", "junit.xml"],
        ["serve", "--http", "0", "--tls", "--save-ca", "junit.xml"],
    ],
)
def test_no_command_writes_over_a_file_of_the_users(tmp_path, words):
    (tmp_path / "junit.xml").write_text("<testsuites/>")
    done = spar_command(*words, cwd=tmp_path)
    assert done.returncode == 2 and "junit.xml is not" in done.stderr
    assert held(tmp_path) == {"junit.xml": "<testsuites/>"}


@pytest.mark.parametrize("word", ["{home}/x", "'{home}/x'", '"{home}/x"', '"{home}"/x'])
def test_a_value_stays_one_word_in_a_shell_script(word):
    value = """a b'c"$d"""
    command = filled_command(["sh", "-c", f"printf '<%s>' {word}"], {"{home}": value})
    assert subprocess.run(command, capture_output=True, text=True).stdout == f"<{value}/x>"
