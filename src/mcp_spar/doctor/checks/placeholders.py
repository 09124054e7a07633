"""Placeholders that are left after the host's own rules, and variables that are not set."""

import os
import re
from collections.abc import Callable
from itertools import pairwise

from mcp_spar.base import system
from mcp_spar.doctor.checks.command_line import program_name, runs_a_shell
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.quoting import TABLES
from mcp_spar.host_configs import variables
from mcp_spar.host_configs.config import URL_KEYS
from mcp_spar.host_configs.variables import VARIABLE_STYLES, Placeholder
from mcp_spar.protocol.values import at, list_at, object_at

# These variables hold folders, so their values are safe to show.
_FOLDERS = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PWD")
# What instructions, and our own corrected entries, leave for the reader to fill in.
_SAMPLE = re.compile(r"(?i)(^|[ =])(<hidden>|<your[-_ ][\w -]+>|your[-_][\w-]+[-_]here)$")


def check(draft: ExaminedServer) -> None:
    # A shell expands its own arguments, and mcp-remote the variables in its headers.
    expands_itself = runs_a_shell(draft.words) or any("mcp-remote" in w for w in draft.words)
    named = draft.fields.get("bearer_token_env_var")
    if isinstance(named, str) and not os.environ.get(named) and not draft.lacks:
        _token_variable(draft, named)
    code = _inline_code(draft.words)
    for field, text, put in draft.texts():
        if _SAMPLE.search(text):
            message = f"`{field}` still holds sample text, where a value of yours belongs."
            draft.find("config", "warning", message, "Put your own value there.")
        for found in variables.placeholders(text):
            if text == code and found.style not in draft.host.styles:
                continue
            is_argument = field.startswith(("args[", "command["))
            if not _is_meant(found, text) or (is_argument and expands_itself):
                continue
            if found.style not in draft.host.styles:
                text = _foreign(draft, field, text, found, put)
            elif found.style == "input":
                _input(draft, field, found)
            elif variables.value_of(found, os.environ, draft.entry.project) is None:
                _unset(draft, field, found)


def _inline_code(words: list[str]) -> str | None:
    """A program given as an argument, in which ${x} is its own language's."""
    if words and program_name(words[0]) not in ("docker", "podman", "nerdctl"):
        return next(
            (word for flag, word in pairwise(words) if flag in ("-c", "-e", "--eval")), None
        )
    return None


def _is_meant(found: Placeholder, text: str) -> bool:
    """Hides a `$word` that may be a piece of a password and no variable at all."""
    if found.style != "bare":
        return True
    alone = re.search(rf"(^|[ =:]){re.escape(found.text)}($|[/:])", text)
    return bool(alone) and found.name.isupper()


def _shown(found: Placeholder) -> str:
    return f"${{{found.name}:-...}}" if found.style == "default" else found.text


def _foreign(
    draft: ExaminedServer, field: str, text: str, found: Placeholder, put: Callable[[str], None]
) -> str:
    if found.style == "percent" and system.WINDOWS and draft.host.expands_percent:
        return text
    verb, so = "does not expand", ", so"
    if not draft.host.styles_verified:
        verb, so = "is not known to expand", "; expect that"
    message = (
        f"{draft.title} {verb} {_shown(found)} in `{field}`{so} the placeholder is passed on "
        "literally in place of the value."
    )
    is_variable = found.style in VARIABLE_STYLES
    new = variables.reference(draft.host, found.name) if is_variable else None
    if new is None and (found.style == "editor" or (is_variable and found.name in _FOLDERS)):
        new = variables.value_of(found, os.environ, draft.entry.project)
    if new is not None:
        put(text := text.replace(found.text, new))
        draft.corrected(message, f"Write {new} in its place.")
        if is_variable and found.name not in os.environ:
            draft.lacks.append(f"a value for {found.name}")
    elif is_variable and (fix := _forwarded(draft, field, text, found)):
        draft.corrected(message, fix)
    else:
        draft.find("config", "error", message, "Write the value itself there.")
        draft.lacks.append(f"a value for {_shown(found)}")
    _stop_if_needed(draft, field)
    return text


def _forwarded(draft: ExaminedServer, field: str, text: str, found: Placeholder) -> str | None:
    """Codex has keys that name a variable, in place of placeholders."""
    table, _, name = field.partition(".")
    fields, variable = draft.fields, found.name
    if "env_vars" not in draft.host.entry_keys or table not in TABLES:
        return None
    if table == "env" and text == found.text:
        fields["env_vars"] = [*list_at(fields, "env_vars"), name]
        fix = f'Remove it from `env`, and forward it with env_vars = ["{name}"].'
        fix += "" if name == variable else f" That cannot rename, so export it as {name}."
        variable = name
    elif name.lower() == "authorization" and text == f"Bearer {found.text}":
        fields["bearer_token_env_var"] = variable
        fix = f'Remove the header, and set bearer_token_env_var = "{variable}".'
    elif table == "http_headers" and text == found.text:
        fields["env_http_headers"] = {**object_at(fields, "env_http_headers"), name: variable}
        fix = f'Remove the header, and set env_http_headers = {{ "{name}" = "{variable}" }}.'
    else:
        return None
    del fields[table][name]
    if not fields[table]:
        del fields[table]
    if variable not in os.environ:
        draft.lacks.append(f"a value for {variable}")
    return fix


def _input(draft: ExaminedServer, field: str, found: Placeholder) -> None:
    kind, _, name = found.name.partition(":")
    top = draft.config.document.value
    ids = [at(item, "id") for item in list_at(at(top, "mcp") or top, "inputs")]
    if kind == "input" and name not in ids:
        message = f"`{field}` uses {found.text}, but the file's `inputs` has no such id."
        fix = f'Add {{"id": "{name}", "type": "promptString", "password": true}} to `inputs`.'
        draft.find("config", "error", message, fix)
    draft.lacks.append(f"a value for {found.text}, which {draft.title} supplies")
    _stop_if_needed(draft, field)


def _unset(draft: ExaminedServer, field: str, found: Placeholder) -> None:
    if "file" in found.style:
        message = f"`{field}` uses {found.text}, and that file cannot be read."
        draft.find("config", "error", message, "Create the file, or correct its path.")
    else:
        message = f"`{field}` uses {found.text}, but {found.name} is not set here."
        fix = f"Set {found.name} in the environment that {draft.title} starts from."
        if found.name == "CLAUDE_PROJECT_DIR":
            fix = "It is set only inside the server. Write ${CLAUDE_PROJECT_DIR:-.} instead."
        draft.find("config", "warning", message, fix)
    draft.lacks.append(f"a value for {found.text}")
    _stop_if_needed(draft, field)


def _token_variable(draft: ExaminedServer, named: str) -> None:
    fix = f"Put the token in a variable where {draft.title} starts, and give that name here."
    if re.fullmatch(r"[A-Z_][A-Z0-9_]*", named):
        message = f"`bearer_token_env_var` names {named}, which is not set here."
    else:
        message = "`bearer_token_env_var` names no variable that is set. Is it the token itself?"
        draft.quoter.redactor.add(named)
    draft.find("config", "error", message, fix)
    draft.lacks.append("the token")


def _stop_if_needed(draft: ExaminedServer, field: str) -> None:
    """Skips the launch if the program's name or the URL has a placeholder with no value."""
    if draft.lacks and field in ("command", "command[0]", "cwd", *URL_KEYS):
        draft.skip(f"Not tried, for want of {draft.lacks[-1]}.")
