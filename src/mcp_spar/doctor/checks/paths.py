"""A `~` that nothing expands, and folders and scripts that are not where the host will look."""

import difflib
import os
import re
from pathlib import Path

from mcp_spar.base import system
from mcp_spar.doctor.checks.command_line import program_name, runs_a_shell
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.host_configs import places, variables
from mcp_spar.protocol.target import StdioTarget

_TILDE = re.compile(r"^(--?[\w-]+=)?~(?=$|[/\\])")
_INTERPRETER = re.compile(
    r"(python|pypy|ruby|php|perl)[\d.]*w?|py|node(js)?|deno|bun|tsx|ts-node|uv|java|dotnet|(ba|z)?sh"
)
_SCRIPT = re.compile(r"[^-=][^=\n;(]*\.(py|[cm]?[jt]s|jar|sh|rb|php|pl|dll)")
_FOLDER_FLAGS = ("--directory", "--cwd")
# What follows one of these is not for the interpreter to open.
_NO_SCRIPT = ("-m", "-c", "-e", "--eval", "x", "tool")


def check(draft: ExaminedServer) -> None:
    if not draft.words:
        return
    _tildes(draft)
    _working_folder(draft)
    _env_file(draft)
    if draft.can_visit:
        _script(draft)


def is_windows_path(word: str) -> bool:
    return not system.WINDOWS and bool(re.match(r"[A-Za-z]:[\\/]|\\\\", word))


def found_elsewhere(draft: ExaminedServer, relative: str) -> str | None:
    """Where a relative path does exist, among the folders that the user may have had in mind."""
    folders = [draft.fields.get("cwd"), draft.config.path.parent, draft.entry.project, Path.home()]
    paths = (os.path.join(f, relative) for f in folders if isinstance(f, str | Path))
    return next((os.path.abspath(path) for path in paths if os.path.exists(path)), None)


def near_miss(path: str) -> str:
    """A sentence on the first part of a path that is missing."""
    missing = Path(path)
    while not os.path.exists(missing.parent) and missing.parent != missing:
        missing = missing.parent
    try:
        close = difflib.get_close_matches(missing.name, os.listdir(missing.parent), 1, 0.75)
    except (OSError, ValueError):
        close = []
    if close:
        return f" Did you mean {missing.parent / close[0] / Path(path).relative_to(missing)}?"
    return "" if missing == Path(path) else f" There is no folder {missing}."


def _tildes(draft: ExaminedServer) -> None:
    shell = runs_a_shell(draft.words)
    for field, text, put in draft.texts():
        is_env = field.startswith(f"{draft.host.env_key}.")
        if not _TILDE.match(text) or (shell and not is_env and field not in ("command", "cwd")):
            continue
        if draft.host.expands_tilde and not is_env:
            continue
        put(absolute := _TILDE.sub(lambda match: (match[1] or "") + str(Path.home()), text))
        message = f"`{field}` starts with ~, which only a shell expands; it is passed on literally."
        fix = f"Write the absolute path{'' if is_env else ', ' + absolute}."
        # A server may expand its own arguments, but nothing expands a program's or a script's.
        sure = field in ("command", "command[0]", "cwd") or _SCRIPT.fullmatch(text)
        draft.needs_a_shell(message, fix, "error" if sure else "warning")


def _working_folder(draft: ExaminedServer) -> None:
    target = draft.target()
    if not isinstance(target, StdioTarget) or not target.cwd or os.path.isdir(target.cwd):
        return
    if "cwd" not in draft.fields:
        draft.skip(f"Not tried: its project's folder, {target.cwd}, is gone.")
        return
    message = (
        f"The working folder {target.cwd} does not exist. Hosts report that as if the command "
        f"were missing.{near_miss(target.cwd)}"
    )
    draft.fail("launch", message, "Correct `cwd`, or remove it.")


def _env_file(draft: ExaminedServer) -> None:
    name = draft.fields.get("envFile")
    if isinstance(name, str) and "envFile" in draft.host.entry_keys:
        project = draft.entry.project
        if not os.path.isfile(
            path := project / variables.expand(name, draft.host, os.environ, project)
        ):
            message = f"The `envFile` {path} does not exist."
            draft.find("config", "error", message, "Create the file, or correct its path.")


def _script(draft: ExaminedServer) -> None:
    target = draft.target()
    if not isinstance(target, StdioTarget) or not _INTERPRETER.fullmatch(
        program_name(target.command[0])
    ):
        return
    words, folder = target.command, target.cwd or ""
    for index, word in enumerate(words[1:], 1):
        if word in _NO_SCRIPT or runs_a_shell(words):
            return
        if words[index - 1] in _FOLDER_FLAGS:
            if not (found := _present(draft, index, word, folder, "folder")):
                return
            folder = found
        elif _SCRIPT.fullmatch(word) and not re.match(r"\w\w+:", word):
            _present(draft, index, word, folder, "script")
            return
        elif not word.startswith("-") and word != "run" and not words[index - 1].startswith("-"):
            return  # It names something else to run, whose arguments these are.


def _present(draft: ExaminedServer, index: int, word: str, folder: str, kind: str) -> str | None:
    """The path that works for this argument, after correcting the entry if need be."""
    path = os.path.normpath(os.path.join(folder, word))
    is_relative = not os.path.isabs(word)
    if os.path.exists(path):
        user_files = places.paths_of(draft.host, Path(os.devnull))
        anywhere = draft.config.path in user_files and draft.entry.under[:1] != ("projects",)
        if is_relative and anywhere and Path(folder) == Path.cwd() and "cwd" not in draft.fields:
            draft.set_word(index, path)
            message = f"{word} is a relative path, so it works only in a session in {folder}."
            draft.corrected(message, f"Write the absolute path, {path}.", "warning")
        return path
    if is_windows_path(word):
        message = f"The {kind} {word} is a Windows path, which does not exist on this system."
        draft.fail("launch", message, "Correct it, or run the doctor on that machine.")
        return None
    message = f"The {kind} {path} does not exist."
    if is_relative:
        message += f" {word} is relative, and {draft.title} starts the server in {folder}."
    if is_relative and (found := found_elsewhere(draft, word)):
        draft.set_word(index, found)
        draft.find("launch", "error", message, f"Write the absolute path, {found}.", corrects=True)
        return found
    fix = f"Give the {kind}'s absolute path; if it is built from source, build it first."
    draft.fail("launch", message + near_miss(path), fix)
    return None
