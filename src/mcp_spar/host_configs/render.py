"""Writes an entry in a host's own syntax, and says where it goes."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from mcp_spar.host_configs import yaml_text
from mcp_spar.host_configs.model import HostFormat, KeyPath
from mcp_spar.host_configs.places import paths_of
from mcp_spar.protocol.target import HttpTarget, StdioTarget, Target, Transport

_WIDTH = 100


def render(host: HostFormat, name: str, target: Target) -> str:
    """A whole config file that holds this one server, or the fields of a settings form."""
    if host.format == "form":
        return _form(name, target)
    fields = fields_for(host, target)
    named = {"name": name} if host.repeats_name else {}
    return render_fields(host, name, named | host.missing_from(fields) | fields)


def where(host: HostFormat) -> str:
    """One or two sentences on where a rendered entry goes."""
    if host.format == "form":
        return f"Type these into {host.title}'s form for a new MCP server, under Settings."
    paths = [path for path in paths_of(host, Path()) if path.suffix != ".jsonc"]
    choices = [f"{path}" if path.is_absolute() else f"{path} in your project" for path in paths]
    verb = "Add this to" if host.format == "toml" else "Merge this into"
    return f"{verb} {', or '.join(choices)}. {host.then}"


def fields_for(host: HostFormat, target: Target) -> dict[str, Any]:
    if isinstance(target, HttpTarget) and not host.url_keys:
        target = bridged(target)
    if isinstance(target, HttpTarget):
        headers = {host.headers_key: target.headers} if target.headers else {}
        return selecting(host, target.transport, target.url) | headers
    kind = host.type_for("stdio")
    fields: dict[str, Any] = {"type": kind} if kind and "httpUrl" not in host.url_keys else {}
    if host.command_array:
        fields["command"] = list(target.command)
    else:
        fields |= {"command": target.command[0], "args": list(target.command[1:])}
    if target.variables:
        fields[host.env_key] = target.variables
    if target.cwd and "cwd" in host.entry_keys:
        fields["cwd"] = target.cwd
    return fields


def selecting(host: HostFormat, transport: Transport, url: str) -> dict[str, Any]:
    """The fields that make this host use `transport` at `url`."""
    transport = "http" if transport == "auto" else transport
    # Take the first key that fits. For an unknown host, the later keys are the rarer ones.
    key = next((key for key, its in host.url_keys.items() if its in (transport, "auto")), "url")
    if host.url_keys.get(key) == transport and "remote" not in host.needs_type:
        return {key: url}
    kind = "sse" if transport == "sse" and "sse" in host.types else host.type_for(transport)
    return {"type": kind, key: url} if kind else {key: url}


def bridged(remote: HttpTarget) -> StdioTarget:
    """A command that relays stdio to a URL, for a host that can only launch commands."""
    words = ["npx", "-y", "mcp-remote", remote.url]
    env = {}
    for name, value in remote.headers.items():
        variable = re.sub(r"\W", "_", name).upper() + "_HEADER"
        words += ["--header", f"{name}:${{{variable}}}"]
        env[variable] = value
    return StdioTarget(tuple(words), env)


def render_fields(host: HostFormat, name: str, fields: Any, under: KeyPath | None = None) -> str:
    keys = (*(under or host.keys[0]), name)
    if isinstance(fields, dict):
        fields = {host.respelled(key): value for key, value in fields.items()}
    if host.format == "toml":
        lines = [f"{_toml_key(key)} = {_toml(v)}" for key, v in fields.items() if v is not None]
        return "\n".join([f"[{'.'.join(map(_toml_key, keys))}]", *lines])
    for key in reversed(keys):
        fields = {key: fields}
    return yaml_text.write(fields) if host.format == "yaml" else _json(fields, "")


def _json(value: Any, indent: str) -> str:
    """Indented, but with a short list on one line, as people write `args`."""
    flat, inner = json.dumps(value, ensure_ascii=False, default=str), indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{_json(key, '')}: {_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and len(indent + flat) > _WIDTH - 12:
        return "[\n" + ",\n".join(inner + _json(item, inner) for item in value) + f"\n{indent}]"
    return flat


def _toml(value: Any) -> str:
    """tomli-w cannot be asked for inline tables or single quotes, which paths with \\ want."""
    if isinstance(value, dict):
        pairs = [f"{_toml_key(k)} = {_toml(v)}" for k, v in value.items() if v is not None]
        return "{ " + ", ".join(pairs) + " }" if pairs else "{}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _toml(key)


def _form(name: str, target: Target) -> str:
    if isinstance(target, HttpTarget):
        rows = {"Type": ["Streamable HTTP"], "URL": [target.url]}
        rows["Headers"] = [f"{key}: {value}" for key, value in target.headers.items()]
    else:
        rows = {"Type": ["STDIO"], "Command": [target.command[0]]}
        rows["Arguments"] = [word or shlex.quote(word) for word in target.command[1:]]
        rows["Environment"] = [f"{key}={value}" for key, value in target.variables.items()]
    return "\n".join(
        f"{label + ':':<13}" + ("\n" + " " * 13).join(values or ["(none)"])
        for label, values in {"Name": [name], **rows}.items()
    )
