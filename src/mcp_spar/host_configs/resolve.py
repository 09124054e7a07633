"""Resolves an entry to what its host would launch or connect to.

It is tolerant: a field in another host's spelling is read for what it means. Saying that the host
would not do the same is the doctor's job.
"""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcp_spar.base import system
from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.base.files import AnyPath, read_text
from mcp_spar.host_configs.config import URL_KEYS, Config, ConfigEntry, read_config
from mcp_spar.host_configs.limits import limits_of
from mcp_spar.host_configs.model import BEARER_VARIABLE, HostFormat, KeyPath
from mcp_spar.host_configs.table import host_named
from mcp_spar.host_configs.variables import expand
from mcp_spar.protocol.target import HttpTarget, StdioTarget, Target, Transport
from mcp_spar.protocol.values import at, list_at, object_at

# What a desktop host is taken to search, without the folders that a shell profile adds.
_DESKTOP_FOLDERS = (
    *("/usr/local/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "~/.local/bin"),
    *("/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"),
)
_ENV_LINE = re.compile(r"^\s*(?:export\s+)?(\w+)\s*=[ \t]*(\".*\"|'.*'|.*?)(?:\s+#.*)?\s*$", re.M)


def find_server(file: AnyPath, name: str | None = None, host: str | None = None) -> Target:
    """The server of this name in a host's config file. A file's only server needs no name."""
    config = read_config(file, host_named(host) if host else None)
    if config.document.unreadable:
        raise InputError(f"{file}: {config.document.unreadable}. Try `mcp-spar doctor {file}`.")
    # The last of a name wins, and this project's own come last.
    ordered = sorted(config.entries, key=lambda entry: entry.project == Path.cwd())
    entries = {entry.name: entry for entry in ordered}
    if name is None:
        if len(entries) != 1:
            names = f"Name one of: {', '.join(entries)}." if entries else "Check the file."
            raise InputError(f"{file} has {len(entries)} servers. {names}")
        [name] = entries
    if name not in entries:
        raise InputError(f"{file}: {unknown_name('server', name, entries)}")
    if target := resolve(entries[name], config.host):
        return target
    raise InputError(f"{file}: {name} has no command or URL. Try `mcp-spar doctor {file}`.")


def flattened(fields: Any) -> dict[str, Any]:
    """The fields, with those that Cline and older Zed nest one level down brought up."""
    flat = dict(fields) if isinstance(fields, dict) else {}
    if isinstance(flat.get("transport"), dict):
        flat.update(flat.pop("transport"))
    if isinstance(flat.get("command"), dict):
        inner = dict(flat.pop("command"))
        flat.update({"command": inner.pop("path", None), **inner})
    return flat


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def resolve(
    entry: ConfigEntry, host: HostFormat, environ: Mapping[str, str] = os.environ
) -> Target | None:
    """None if the entry names neither a command nor a URL."""
    fields = flattened(entry.fields)

    def filled(value: Any) -> str:
        return expand(text_of(value), host, environ, entry.project)

    def table(*keys: str) -> dict[str, str]:
        pairs = [pair for key in keys for pair in object_at(fields, key).items()]
        return {name: filled(value) for name, value in pairs if value is not None}

    if fields.get("command"):
        words = [filled(word) for key in ("command", "args") for word in _listed(fields.get(key))]
        folder = Path(entry.project.anchor) if host.starts_in_root else entry.project
        if host.expands_tilde:
            words = [_at_home(word) for word in words]
        if fields.get("cwd") and "cwd" in host.entry_keys:
            cwd = filled(fields["cwd"])
            folder /= _at_home(cwd) if host.expands_tilde else cwd
        env = inherited(host, environ)
        for item in _listed(fields.get("env_vars")):
            name = text_of(item.get("name") if isinstance(item, dict) else item)
            env.update({name: environ[name]} if name in environ else {})
        if fields.get("envFile") and "envFile" in host.entry_keys:
            env.update(_env_file(entry.project / filled(fields["envFile"])))
        own = {k: v for k, v in table("env", "environment", "envs").items() if not host.ignores(k)}
        for name in (k for k, v in object_at(fields, "env").items() if v is None):
            env.pop(name, None)  # In VS Code, null removes a variable.
        if host.appends_path and "PATH" in own and env.get("PATH"):
            own["PATH"] = os.pathsep.join([env["PATH"], own["PATH"]])
        return StdioTarget.with_environment(tuple(words), env | own, str(folder))
    key = next((key for key in (*host.url_keys, *URL_KEYS) if fields.get(key)), None)
    if key is None:
        return None
    headers = table("headers", "http_headers")
    headers |= {k: environ[v] for k, v in table("env_http_headers").items() if environ.get(v)}
    if token := environ.get(text_of(fields.get("bearer_token_env_var", ""))):
        headers["Authorization"] = f"Bearer {token}"
    return HttpTarget(filled(fields[key]), headers, None, transport_of(fields, key, host))


def transport_of(fields: dict[str, Any], url_key: str, host: HostFormat) -> Transport:
    by_type = host.types.get(text_of(fields.get("type")), "stdio")
    if by_type != "stdio" and url_key != "httpUrl":
        return by_type
    return host.url_keys.get(url_key, "auto")


def inherited(host: HostFormat, environ: Mapping[str, str]) -> dict[str, str]:
    """The part of this environment that the host would hand to a server."""
    is_strict = host.strict_when and environ.get(host.strict_when[0])
    allowed = host.strict_when[1:] if is_strict else host.inherits
    env = {
        name: value
        for name, value in environ.items()
        if (allowed is None or name in allowed)
        and name != BEARER_VARIABLE
        and not (host.withholds and re.match(host.withholds, f"{name}={value}"))
    }
    if host.desktop and not system.WINDOWS:
        env["PATH"] = os.pathsep.join(map(os.path.expanduser, _DESKTOP_FOLDERS))
    return env


def is_switched_off(entry: ConfigEntry, config: Config) -> bool:
    host, fields = config.host, flattened(entry.fields)

    def names(path: KeyPath) -> list[Any]:
        keys = (str(entry.project) if key == "*" else key for key in path)
        return list_at(config.document.value, *keys) if path else []

    # OpenCode 2, whose entries are under `mcp.servers`, has turned the switch round.
    is_newer_form = entry.under == ("mcp", "servers") and host.command_array
    switches = {"disabled": True} if is_newer_form else host.off_switches
    is_left_out = entry.name not in (names(host.allowed_list) or [entry.name])
    is_listed = is_left_out or entry.name in names(host.excluded_list)
    return is_listed or any(fields.get(key) is value for key, value in switches.items())


def startup_limit(
    fields: Any, host: HostFormat, environ: Mapping[str, str] = os.environ, older: bool = False
) -> float | None:
    """The seconds that the host, or an `older` version, waits for this server, if known."""
    for dotted, unit in host.startup_keys.items():
        value = at(flattened(fields), *dotted.split("."))
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < 1e12:
            return value * unit
    given = environ.get(host.startup_variable or "", "")
    if re.fullmatch("[1-9][0-9]{0,9}", given):
        return int(given) / 1000
    if older or (measured := limits_of(host.name)) is None:
        return host.older_startup_seconds
    return measured.startup_seconds.get("stdio" if "command" in flattened(fields) else "http")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _at_home(word: str) -> str:
    return str(Path.home()) + word[1:] if word == "~" or word[:2] in ("~/", "~\\") else word


def _env_file(path: Path) -> dict[str, str]:
    try:
        text = read_text(path) if os.path.isfile(path) else ""
    except InputError:
        return {}
    pairs = _ENV_LINE.findall(text)
    return {name: value[1:-1] if value[:1] in ("'", '"') else value for name, value in pairs}
