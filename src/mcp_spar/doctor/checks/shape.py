"""Whether an entry has the keys, and the kinds of value, that its host expects."""

import difflib
import re

from mcp_spar.doctor.checks.command_line import split_line
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.quoting import TABLES
from mcp_spar.host_configs import render, resolve
from mcp_spar.host_configs.config import URL_KEYS
from mcp_spar.protocol.target import HttpTarget, Transport

# Each group holds the keys that different hosts use for one setting.
_SYNONYMS = (
    ("env", "environment", "envs"),
    ("headers", "http_headers"),
    ("args", "arguments"),
    ("command", "cmd"),
    ("url", "serverUrl", "httpUrl", "uri"),
    ("includeTools", "enabled_tools"),
    ("excludeTools", "disabled_tools", "disabledTools"),
)
_FOR_COMMANDS = ("args", "env", "env_vars", "cwd")
_FOR_URLS = ("http_headers", "env_http_headers", "bearer_token_env_var", "oauth", "oauth_resource")
_SEEN_TO_IGNORE_CWD = ("claude-code",)


def check(draft: ExaminedServer) -> None:
    if not isinstance(draft.entry.fields, dict):
        message = "The entry is not an object, so it has no command or URL."
        fix = "Put the server's fields under a name; `mcp-spar config HOST` prints a sample."
        draft.fail("config", message, fix)
        return
    if doubt := draft.host.name_doubt(draft.entry.name):
        is_sure = draft.entry.name in draft.host.reserved_names
        draft.find("config", "error" if is_sure else "warning", doubt, "Give it another name.")
    _nesting(draft)
    _off_switch(draft)
    _keys(draft)
    _required_keys(draft)
    _tables(draft)
    _ignored_variables(draft)
    _url_as_command(draft)
    if draft.fields.get("command"):
        _command(draft)
    elif (key := draft.url_key) and isinstance(draft.fields[key], str) and draft.fields[key]:
        draft.fields.pop("command", None)
        _remote(draft, key)
    elif draft.host.has_extension_servers and "settings" in draft.fields:
        draft.skip(f"An extension provides this server, so only {draft.title} can start it.")
    elif set(draft.fields) == {"enabled"}:
        draft.skip("This entry only switches on a server that is defined elsewhere.")
    else:
        keys = " or ".join(f"`{key}`" for key in ("command", *draft.host.url_keys)[:2])
        draft.fail("config", "The entry names no command and no URL.", f"Add {keys}.")


def _nesting(draft: ExaminedServer) -> None:
    for key, owner in (("transport", "cline"), ("command", "zed")):
        if not isinstance(draft.entry.fields.get(key), dict):
            continue
        fix = f"Move the fields inside `{key}` up into the entry."
        if draft.host.name != owner and not draft.host.is_any:
            draft.corrected(f"{draft.title} does not take an object for `{key}`.", fix)
        elif draft.host.had_command_object:
            message = f"`command` is an object, {draft.title}'s older form. It may no longer load."
            draft.corrected(message, fix, "warning")


def _off_switch(draft: ExaminedServer) -> None:
    """An entry that its host does switch off is not checked, so this one has another's switch."""
    for key, value in (("disabled", True), ("enabled", False)):
        given = draft.fields.get(key)
        if key in draft.host.off_switches and not isinstance(given, bool | None):
            draft.fields[key] = str(given).lower() in ("true", "yes", "on", "1")
            draft.corrected(f"`{key}` is not a boolean.", "Write true or false, with no quotes.")
            if draft.fields[key] is value:
                draft.skip("Not launched, since it is meant to be off.")
        if given is not value:
            continue
        if advice := draft.host.how_to_switch_off:
            message = f"{draft.title} ignores `{key}`, and starts this server all the same."
            draft.find("config", "warning", message, advice)
        else:
            message = f"{draft.title} is not known to heed `{key}`, so it may start this server."
            fix = f"Remove the entry, or switch the server off in {draft.title}."
            draft.find("config", "warning", message, fix)
            draft.skip("Not launched, since it is meant to be off.")


def _ignored_variables(draft: ExaminedServer) -> None:
    if names := list(filter(draft.host.ignores, draft.fields.get(draft.host.env_key, ()))):
        message = f"{draft.title} does not let an entry set {', '.join(names)}, and ignores that."
        fix = f"Set it in a script that starts the server, or where {draft.title} starts."
        draft.find("config", "warning", message, fix)


def _keys(draft: ExaminedServer) -> None:
    known, fields = draft.host.entry_keys, draft.fields
    for key in [key for key in fields if key not in known]:
        if key in ("type", "disabled", "enabled") or (key == "args" and draft.host.command_array):
            continue
        if key in URL_KEYS and not draft.host.url_keys:
            continue
        group = next((group for group in _SYNONYMS if key in group), ())
        close = difflib.get_close_matches(key.lower(), sorted(known), n=1, cutoff=0.85)
        meant = next((k for k in (*group, *close) if k in known and k not in fields), None)
        if meant:
            draft.fields = fields = {meant if k == key else k: v for k, v in fields.items()}
            draft.corrected(f"{draft.title} has no key `{key}`.", f"Rename it to `{meant}`.")
        elif key == "bearer_token" and "bearer_token_env_var" in known:
            fields.setdefault("bearer_token_env_var", "MCP_TOKEN")
            del fields[key]
            draft.lacks.append("the token")
            fix = "Put the token in a variable, and name that in `bearer_token_env_var`."
            draft.corrected(f"{draft.title} refuses a token written in `bearer_token`.", fix)
        elif key in ("cwd", "envFile") and fields.get("command"):
            seen = key == "cwd" and draft.host.name in _SEEN_TO_IGNORE_CWD
            verb = "ignores" if seen else "is not known to use"
            fix = "Use absolute paths." if key == "cwd" else "Put the variables in the entry."
            draft.find("config", "warning", f"{draft.title} {verb} `{key}`.", fix)
        elif key not in (*TABLES, "name", "description"):
            draft.notes.append(f"The doctor does not know `{key}` for {draft.title}.")


def _required_keys(draft: ExaminedServer) -> None:
    if missing := draft.host.missing_from(draft.fields):
        draft.fields = missing | draft.fields
        keys = " and ".join(f"`{key}`" for key in missing)
        draft.corrected(f"{draft.title} skips an entry that lacks {keys}.", f"Add {keys}.")


def _tables(draft: ExaminedServer) -> None:
    for key in TABLES:
        table = draft.fields.get(key)
        if table is None:
            draft.fields.pop(key, None)
        elif not isinstance(table, dict):
            items = table if isinstance(table, list) else [table]
            pairs = (re.fullmatch(r"([\w-]+)(?:=|: ?)(.*)", str(item)) for item in items)
            draft.fields[key] = {pair[1]: pair[2] for pair in pairs if pair}
            draft.corrected(f"`{key}` is not an object.", "Write it as names with their values.")
        elif draft.host.only_strings:
            for name in [name for name, value in table.items() if not isinstance(value, str)]:
                table[name] = "" if table[name] is None else resolve.text_of(table[name])
                message = f"`{key}.{name}` is not a string, which {draft.title} requires."
                draft.corrected(message, "Put the value in quotes.")


def _url_as_command(draft: ExaminedServer) -> None:
    command = draft.fields.get("command")
    url = command[0] if isinstance(command, list) and len(command) == 1 else command
    is_url = isinstance(url, str) and re.fullmatch(r"https?://\S+", url)
    if not is_url or draft.fields.get("args"):
        return
    chosen = render.selecting(draft.host, "sse" if str(url).endswith("/sse") else "http", str(url))
    dropped = ("command", "args", "type", *URL_KEYS)
    draft.fields = chosen | {k: v for k, v in draft.fields.items() if k not in dropped}
    draft.target()
    if draft.host.url_keys:  # Any other host is told of a bridge, as for any URL.
        fix = f"Give it as `{draft.url_key}`." if draft.is_from_file else "Give it with --url."
        draft.corrected("The command is a URL, which cannot be launched.", fix)


def _command(draft: ExaminedServer) -> None:
    fields, host = draft.fields, draft.host
    command, args = fields["command"], fields.get("args")
    if isinstance(args, str):
        args = split_line(args)
        draft.corrected("`args` is one string, not a list.", "Give each argument as its own item.")
    elif not isinstance(args, list):
        if args is not None:
            draft.corrected("`args` is not a list.", "Give each argument as an item of a list.")
        args = []
    words = [*(command if isinstance(command, list) else [command]), *args]
    if not all(isinstance(word, str) for word in words):
        draft.corrected("The command line has an item that is not a string.", "Put it in quotes.")
    if host.command_array and (not isinstance(command, list) or args):
        message = f"{draft.title} wants `command` as one array, with the arguments in it."
        draft.corrected(message, "Put the program and its arguments in `command`; drop `args`.")
    elif not host.command_array and isinstance(command, list):
        message = f"`command` is an array, but {draft.title} wants a string."
        draft.corrected(message, "Put the program in `command` and the rest in `args`.")
    if host.command_array:
        fields.pop("args", None)
    draft.words = [resolve.text_of(word) for word in words]
    if not resolve.text_of(words[0]).strip():
        draft.fail("config", "The command is empty.", "Name the program that is the server.")
    _drop_unused_keys(draft, (*URL_KEYS, *_FOR_URLS), "`command`")
    _type(draft, "stdio")


def _remote(draft: ExaminedServer, key: str) -> None:
    fields, host = draft.fields, draft.host
    if not host.url_keys:
        headers = {k: resolve.text_of(v) for k, v in fields.get("headers", {}).items()}
        draft.fields = render.fields_for(host, HttpTarget(fields[key], headers))
        message = f"{draft.title} only launches commands from this file, and this entry is a URL."
        fix = "Add the URL under Settings > Connectors, or use a stdio bridge such as mcp-remote."
        draft.corrected(message, fix)
        draft.can_visit = False
        return
    _drop_unused_keys(draft, _FOR_COMMANDS, "a URL")
    kind = resolve.text_of(fields.get("type"))
    _type(draft, "sse" if kind.lower() == "sse" or fields[key].endswith("/sse") else "http")
    for helper in filter(fields.get, ("headersHelper", "http_headers_helper")):
        draft.lacks.append(f"the headers of `{helper}`, which the doctor does not run")


def _drop_unused_keys(draft: ExaminedServer, keys: tuple[str, ...], beside: str) -> None:
    for key in [key for key in keys if key in draft.fields]:
        if draft.host.format == "toml":
            del draft.fields[key]
            draft.corrected(f"{draft.title} refuses `{key}` beside {beside}.", f"Remove `{key}`.")
        elif key in URL_KEYS:
            del draft.fields[key]
            message = f"The entry has both `command` and `{key}`; the doctor took the command."
            draft.corrected(message, "Keep only one of them.", "warning")


def _type(draft: ExaminedServer, meant: Transport) -> None:
    host, given = draft.host, draft.fields.get("type")
    is_stdio, right = meant == "stdio", host.type_for(meant)
    if given is None:
        if ("stdio" if is_stdio else "remote") not in host.needs_type:
            return
        message = f"The entry has no `type`, and {draft.title} does not load it without one."
    elif not host.types:
        return
    elif (selected := host.types.get(resolve.text_of(given))) is None:
        known = f"knows only {', '.join(host.types)}" if host.strict_types else "may not know that"
        message = f"`type` is {resolve.text_of(given)}, but {draft.title} {known}."
    elif (selected == "stdio") != is_stdio:
        message = f"`type` is {given}, but the entry has {'a command' if is_stdio else 'a URL'}."
    else:
        return
    draft.fields = {"type": right} | {k: v for k, v in draft.fields.items() if k != "type"}
    draft.corrected(message, f'Set "type": "{right}".', "error" if host.strict_types else "warning")
