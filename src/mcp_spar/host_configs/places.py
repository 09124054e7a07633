"""Where each host keeps its files, and which host a given file belongs to."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mcp_spar.host_configs.document import ConfigDocument
from mcp_spar.host_configs.model import HostFormat
from mcp_spar.host_configs.table import ALIASES, ANY_HOST, HOSTS

_OWN_FILE_NAMES = {
    "claude_desktop_config.json": "claude-desktop",
    "cline_mcp_settings.json": "cline",
    "mcp_config.json": "windsurf",
    "mcp-config.json": "copilot-cli",
    "managed-mcp.json": "claude-code",
}
# A key that only one host uses gives the host away: at the top of a file, or in an entry.
_TOP_KEYS = {
    "context_servers": "zed",
    "servers": "vscode",
    "inputs": "vscode",
    "mcp": "opencode",
    "projects": "claude-code",
}
_ENTRY_KEYS = {
    "httpUrl": "gemini-cli",
    "trust": "gemini-cli",
    "serverUrl": "windsurf",
    "disabledTools": "windsurf",
    "autoApprove": "cline",
    "transport": "cline",
    "headersHelper": "claude-code",
    "alwaysLoadTools": "qwen-code",
}


def path_of(place: str, environ: Mapping[str, str], project: Path) -> Path | None:
    """The file that a row's place names here, or None if it needs a variable that is unset."""
    home = Path.home()
    xdg = Path(environ.get("XDG_CONFIG_HOME") or home / ".config")
    config = {
        "darwin": home / "Library" / "Application Support",
        "win32": Path(environ.get("APPDATA") or home / "AppData" / "Roaming"),
    }.get(sys.platform, xdg)
    roots = {"{home}": home, "{xdg}": xdg, "{config}": config, "{project}": project}
    roots |= {
        "darwin": {"{library}": Path("/Library/Application Support")},
        "win32": {"{program-data}": Path("C:/ProgramData")},
    }.get(sys.platform, {"{etc}": Path("/etc")})
    for choice in place.split("|"):
        first, _, rest = choice.partition("/")
        if root := roots.get(first) or environ.get(first[1:]):
            return Path(os.path.normpath(Path(root) / rest))
    return None


def paths_of(host: HostFormat, project: Path, every: bool = False) -> list[Path]:
    """The host's usual files. `every` adds its other files, and those mistaken for its files."""
    places = host.places + (host.other_places + host.unread_places if every else ())
    paths = (path_of(place, os.environ, project) for place in places)
    return list(dict.fromkeys(path for path in paths if path))


def existing_files(
    project: Path, only: HostFormat | None = None
) -> Iterator[tuple[Path, HostFormat]]:
    """The config files of this user and project, with those that people mistake for them."""
    for host in [only] if only else HOSTS.values():
        for path in paths_of(host, project, every=True):
            if os.path.isfile(path):
                yield path, host


def _place_at(path: Path, places: tuple[str, ...]) -> str | None:
    """The longest place whose fixed part is how `path` ends."""
    choices = [choice for place in places for choice in place.split("|") if choice[0] == "{"]
    fits = [c for c in choices if path.as_posix().endswith("/" + c.partition("/")[2])]
    return max(fits, key=len, default=None)


def is_unread(path: Path, host: HostFormat) -> bool:
    # A copy of a settings file is known by its name. `mcp.json` is too common a name for that.
    names = {place.rpartition("/")[2] for place in host.unread_places if "settings" in place}
    return path.name in names or _place_at(path, host.unread_places) is not None


def project_of(path: Path, host: HostFormat) -> Path | None:
    """The project that a file is in, if it lies where the host keeps a project's servers."""
    known = host.places + host.unread_places
    place = _place_at(path, tuple(p for p in known if p.startswith("{project}")))
    project = path.parents[place.count("/") - 1] if place else None
    return None if project == Path.home() else project


def guess_host(path: Path, document: ConfigDocument) -> HostFormat:
    """By the file's place, then its name, then its content."""
    for host in HOSTS.values():
        places = host.places + host.other_places + host.unread_places
        if _place_at(path, places) or path in paths_of(host, Path.cwd(), every=True):
            return host
    if path.name in _OWN_FILE_NAMES:
        return HOSTS[_OWN_FILE_NAMES[path.name]]
    words = re.sub(r"[^a-z]+", "-", f"-{path.name.lower()}-")
    names = {name: name for name, host in HOSTS.items() if host.places} | ALIASES
    last = max(names, key=lambda name: words.rfind(f"-{name}-"))
    if f"-{last}-" in words and HOSTS[names[last]].places:
        return HOSTS[names[last]]
    if document.format == "yaml":
        return HOSTS["goose"]
    if document.format == "toml" or path.suffix.lower() == ".toml":
        return HOSTS["codex"]
    return HOSTS.get(_host_by_keys(document.value), ANY_HOST)


def _host_by_keys(value: Any) -> str:
    if not isinstance(value, dict):
        return ""
    if isinstance(servers := value.get("mcpServers"), dict) and "projects" not in value:
        keys = {key for entry in servers.values() if isinstance(entry, dict) for key in entry}
        return next((name for key, name in reversed(_ENTRY_KEYS.items()) if key in keys), "")
    return next((name for key, name in _TOP_KEYS.items() if key in value), "")
