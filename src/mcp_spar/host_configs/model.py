"""What a row says about a host."""

import re
from typing import Any, Literal

from msgspec import Struct, field

from mcp_spar.protocol.target import Transport

KeyPath = tuple[str, ...]

# Our own commands read a token from this. It is not for the servers that they launch.
BEARER_VARIABLE = "MCP_SPAR_BEARER"


class HostFormat(Struct, frozen=True, kw_only=True):
    """One host's config format. A fact that a row omits is unknown, and gives a warning."""

    name: str
    title: str

    # The file. A place is a path that starts with {home}, {project}, {config} (the system's
    # folder for settings), {xdg} (~/.config) or a $VARIABLE; in "A|B", B is used if A's is unset.
    places: tuple[str, ...] = ()
    # The host reads these too, but `config` does not suggest them. They may also start with
    # {etc}, {library} or {program-data}, each of which exists on one operating system.
    other_places: tuple[str, ...] = ()
    unread_places: tuple[str, ...] = ()
    format: Literal["json", "toml", "yaml", "form"] = "json"
    accepts: tuple[str, ...] = ()
    refuses: tuple[str, ...] = ()
    keys: tuple[KeyPath, ...] = (("mcpServers",),)
    by_file_name: dict[str, dict[str, Any]] = {}
    then: str = "Restart it afterwards."

    # The entry. `url_keys` gives the transport of an entry with no `type`, and the first of
    # them is the one to write. `types` is empty where the host has no such key.
    is_any: bool = False  # The row stands for a host that is not known.
    has_extension_servers: bool = False  # An entry with only `settings` belongs to an extension.
    had_command_object: bool = False  # Its older versions took `command` as an object.
    expands_percent: bool = False  # On Windows it fills in %VARIABLE%.
    nested_note: str = ""  # What to know of servers under `mcp.servers`.
    command_array: bool = False
    command_key: str = "command"
    required: dict[str, Any] = {}  # Keys that it needs in every entry, and what to write there.
    repeats_name: bool = False  # Its older versions need the name inside the entry too.
    other_types: tuple[str, ...] = ()  # Entries of these types are not MCP servers.
    env_key: str = "env"
    headers_key: str = "headers"
    url_keys: dict[str, Transport] = field(default_factory=lambda: {"url": "auto"})
    types: dict[str, Transport] = {}
    needs_type: tuple[Literal["stdio", "remote"], ...] = ()
    strict_types: bool = True
    only_strings: bool = False
    other_keys: tuple[str, ...] = ()
    reserved_names: tuple[str, ...] = ()
    name_characters: str | None = None  # As in a regular expression's [...].
    include_key: str | None = None
    exclude_key: str | None = None
    most_tools: int | None = None

    # Switching a server off: by a key of its entry, or by its name in a list of the file, where
    # "*" is the project. `how_to_switch_off` is set if the host is known to heed no other key.
    off_switches: dict[str, bool] = {}
    excluded_list: KeyPath = ()
    allowed_list: KeyPath = ()
    how_to_switch_off: str = ""

    # Variables: the styles of `variables.py`, the first being the one to write.
    styles: tuple[str, ...] = ()
    styles_verified: bool = True  # It is known to expand no other style.
    unset: Literal["literal", "empty"] = "empty"

    # The launch. `inherits` is None where the child gets the whole environment. A `desktop`
    # host is not started from a shell, so it lacks the PATH that a shell's profile builds.
    inherits: tuple[str, ...] | None = None
    withholds: str | None = None  # A pattern for NAME=value.
    # While this variable is set, the host passes on only those that follow it.
    strict_when: tuple[str, ...] = ()
    ignores_variables: str | None = None  # A pattern for the names that an entry cannot set.
    desktop: bool = False
    starts_in_root: bool = False
    expands_tilde: bool = False
    appends_path: bool = False  # The entry's PATH goes after the host's, not in its place.
    may_use_shell: bool = False  # Some versions start the command through the user's shell.
    runs_cmd_scripts: bool = True
    older_startup_seconds: float | None = None  # `limits` has the present default.
    startup_keys: dict[str, float] = {}  # Dotted key of the entry -> seconds in its unit.
    startup_variable: str | None = None  # In milliseconds.
    modern_over: tuple[str, ...] | None = None  # Where it speaks the modern era by default.
    modern_switch: str = ""

    def type_for(self, transport: Transport) -> str | None:
        """The value of `type` that selects this transport."""
        wanted = (transport,) if transport == "stdio" else (transport, "auto")
        return next((n for kind in wanted for n, has in self.types.items() if has == kind), None)

    def speaks(self, transport: Transport) -> bool:
        return bool({transport, "auto"} & {*self.types.values(), *self.url_keys.values()})

    def respelled(self, key: str) -> str:
        """Swaps `command` and the host's own word for it, as a file is read or written.

        So all other code can say `command`, and a file that wrongly says so still shows as wrong.
        """
        return {"command": self.command_key, self.command_key: "command"}.get(key, key)

    def missing_from(self, fields: dict[str, Any]) -> dict[str, Any]:
        """The required keys that `fields` lacks, with values. Only a command needs `args`."""
        present = {*fields} if "command" in fields else {*fields, "args"}
        return {key: value for key, value in self.required.items() if key not in present}

    def ignores(self, variable: str) -> bool:
        return bool(self.ignores_variables and re.fullmatch(self.ignores_variables, variable))

    def name_doubt(self, name: str) -> str | None:
        """Why the host may not take a server of this name."""
        if name in self.reserved_names:
            return f"{self.title} keeps the name {name} for itself and skips the entry."
        if self.name_characters and not re.fullmatch(f"[{self.name_characters}]+", name):
            return f"{self.title} may refuse a name with anything but [{self.name_characters}]."
        return None

    @property
    def entry_keys(self) -> set[str]:
        keys = {"command", self.env_key, *self.url_keys, *self.other_keys, *self.off_switches}
        keys |= set(self.required)
        keys |= {key.partition(".")[0] for key in self.startup_keys}
        keys |= {key for key in (self.include_key, self.exclude_key) if key}
        keys |= set() if self.command_array else {"args"}
        keys |= {"type"} if self.types else set()
        return keys | ({self.headers_key} if self.url_keys else set())
