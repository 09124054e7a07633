"""The hosts, one row each. docs/doctor.md says which facts were seen by running the host."""

from msgspec.structs import replace

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.host_configs.model import HostFormat

_LAX = ("comment", "trailing-comma")
# What the official SDKs pass on to a child by default, on POSIX and on Windows.
_WINDOWS = (
    *("APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PROCESSOR_ARCHITECTURE", "SYSTEMDRIVE"),
    *("SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE", "PROGRAMFILES", "PATHEXT", "COMSPEC"),
)
_FEW = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", *_WINDOWS)

_GEMINI = HostFormat(
    name="gemini-cli",
    title="Gemini CLI",
    places=("{home}/.gemini/settings.json", "{project}/.gemini/settings.json"),
    accepts=("comment",),
    refuses=("bom", "utf-16", "trailing-comma"),
    only_strings=True,
    url_keys={"httpUrl": "http", "url": "auto"},
    types={"stdio": "stdio", "http": "http", "sse": "sse"},
    other_keys=("cwd", "trust", "oauth", "authProviderType", "description", "targetAudience"),
    include_key="includeTools",
    exclude_key="excludeTools",
    styles=("braces", "default", "bare"),
    unset="literal",
    withholds=r"TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT",
    startup_keys={"timeout": 0.001},
    modern_over=(),
    then="Check it with `gemini mcp list`.",
)

_CODEX = HostFormat(
    name="codex",
    title="Codex",
    places=("$CODEX_HOME/config.toml|{home}/.codex/config.toml", "{project}/.codex/config.toml"),
    format="toml",
    accepts=("bom", "trailing-comma"),
    refuses=("utf-16", "not-utf-8"),
    keys=(("mcp_servers",),),
    headers_key="http_headers",
    url_keys={"url": "http"},
    only_strings=True,
    other_keys=(
        *("cwd", "env_vars", "env_http_headers", "bearer_token_env_var", "enabled", "required"),
        *("scopes", "oauth", "oauth_resource", "tool_timeout_sec", "tools"),
    ),
    name_characters="a-zA-Z0-9_:@/.-",
    include_key="enabled_tools",
    exclude_key="disabled_tools",
    inherits=(*_FEW, "LANG", "LC_ALL", "TMPDIR", "TZ", "__CF_USER_TEXT_ENCODING"),
    older_startup_seconds=10,
    startup_keys={"startup_timeout_sec": 1, "startup_timeout_ms": 0.001},
    modern_over=("stdio",),
    modern_switch="Or set mcp_2026_07_28 = true under [features].",
    then="Check it with `codex mcp list`.",
)

_ROWS = (
    HostFormat(
        name="claude-desktop",
        title="Claude Desktop",
        places=(
            "{config}/Claude/claude_desktop_config.json",
            "$LOCALAPPDATA/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"
            "/claude_desktop_config.json",
        ),
        refuses=("bom", "utf-16", *_LAX),
        url_keys={},
        only_strings=True,
        styles_verified=False,
        inherits=_FEW,
        desktop=True,
        starts_in_root=True,
        then="Quit the app and start it again afterwards.",
    ),
    HostFormat(
        name="claude-code",
        title="Claude Code",
        places=("{project}/.mcp.json", "$CLAUDE_CONFIG_DIR/.claude.json|{home}/.claude.json"),
        unread_places=(
            "{home}/.claude/settings.json",
            "{home}/.claude/settings.local.json",
            "{home}/.claude/mcp.json",
            "{home}/.claude/.mcp.json",
            "{project}/.claude/settings.json",
            "{project}/.claude/settings.local.json",
            "{project}/.claude/mcp.json",
        ),
        accepts=("bom",),
        refuses=("utf-16", *_LAX),
        keys=(("mcpServers",), ("projects", "*", "mcpServers")),
        types={
            "stdio": "stdio",
            "http": "http",
            "streamable-http": "http",
            "sse": "sse",
            "ws": "other",
        },
        needs_type=("remote",),
        only_strings=True,
        other_keys=("headersHelper", "oauth", "timeout", "alwaysLoad"),
        reserved_names=("workspace", "computer-use", "claude-in-chrome"),
        styles=("braces", "default"),
        unset="literal",
        runs_cmd_scripts=False,
        startup_variable="MCP_TIMEOUT",
        modern_over=("stdio", "http"),
        then="Check it with `claude mcp list`; a project's servers wait for your approval.",
    ),
    _CODEX,
    HostFormat(
        name="vscode",
        title="VS Code",
        places=("{project}/.vscode/mcp.json", "{config}/Code/User/mcp.json"),
        accepts=(*_LAX, "bom", "odd-space"),
        keys=(("servers",),),
        by_file_name={
            **{
                name: {"keys": (("mcpServers",),), "styles": ("braces", "default")}
                for name in (".mcp.json", "mcp-config.json")
            },
            "settings.json": {"keys": (("mcp", "servers"),)},
        },
        types={"stdio": "stdio", "http": "auto", "sse": "auto"},
        other_keys=(
            *("cwd", "envFile", "dev", "sandboxEnabled", "oauth", "gallery", "version"),
            "protocolVersion",
        ),
        styles=("env", "editor", "input"),
        expands_tilde=True,
        appends_path=True,
        then='Start it with the command "MCP: List Servers".',
    ),
    HostFormat(
        name="cursor",
        title="Cursor",
        places=("{project}/.cursor/mcp.json", "{home}/.cursor/mcp.json"),
        refuses=("trailing-comma",),
        types={"stdio": "stdio", "http": "auto", "streamable-http": "auto", "sse": "auto"},
        strict_types=False,
        other_keys=("envFile", "auth"),
        styles_verified=False,
        styles=("env", "editor"),
        desktop=True,
    ),
    HostFormat(
        name="opencode",
        title="OpenCode",
        places=(
            *(
                f"{folder}/opencode.{end}"
                for folder in ("{project}", "{project}/.opencode", "{xdg}/opencode")
                for end in ("json", "jsonc")
            ),
            "$OPENCODE_CONFIG",
        ),
        accepts=(*_LAX, "bom"),
        keys=(("mcp",), ("mcp", "servers")),
        command_array=True,
        env_key="environment",
        types={"local": "stdio", "remote": "auto"},
        needs_type=("stdio", "remote"),
        only_strings=True,
        other_keys=("cwd", "enabled", "disabled", "oauth", "protocol", "codemode", "pool"),
        styles=("plain-env", "plain-file"),
        startup_keys={"timeout": 0.001, "timeout.startup": 0.001},
        modern_over=(),
        then="Check it with `opencode mcp list`.",
    ),
    _GEMINI,
    replace(
        _GEMINI,
        name="qwen-code",
        title="Qwen Code",
        places=("{home}/.qwen/settings.json", "{project}/.qwen/settings.json"),
        url_keys={"httpUrl": "http", "url": "sse"},
        accepts=("comment", "bom"),
        refuses=("utf-16", "trailing-comma"),
        types={},
        only_strings=False,
        modern_switch='Over stdio, "versionNegotiation": "auto" in the entry also does it.',
        other_keys=(*_GEMINI.other_keys, "timeout", "alwaysLoadTools", "versionNegotiation"),
        styles=("braces", "bare"),
        withholds=None,
        startup_keys={"discoveryTimeoutMs": 0.001},
        then="Check it with `qwen mcp list`.",
    ),
    HostFormat(
        name="windsurf",
        title="Windsurf",
        places=("{home}/.codeium/windsurf/mcp_config.json", "{home}/.codeium/mcp_config.json"),
        url_keys={"serverUrl": "auto", "url": "auto"},
        other_keys=("disabled",),
        exclude_key="disabledTools",
        most_tools=100,
        styles=("env", "file"),
        styles_verified=False,
        desktop=True,
    ),
    HostFormat(
        name="zed",
        title="Zed",
        places=(
            "$APPDATA/Zed/settings.json|{xdg}/zed/settings.json",
            "{project}/.zed/settings.json",
        ),
        accepts=_LAX,
        keys=(("context_servers",),),
        url_keys={"url": "http"},
        only_strings=True,
        other_keys=("settings", "source", "enabled", "timeout", "remote", "oauth"),
        styles_verified=False,
        may_use_shell=True,
        then="Zed starts it when the file is saved.",
    ),
    HostFormat(
        name="cline",
        title="Cline",
        places=(
            "$CLINE_MCP_SETTINGS_PATH|{home}/.cline/data/settings/cline_mcp_settings.json",
            "{config}/Code/User/globalStorage/saoudrizwan.claude-dev/settings"
            "/cline_mcp_settings.json",
        ),
        refuses=("bom", "utf-16", *_LAX),
        url_keys={"url": "sse"},
        types={"stdio": "stdio", "streamableHttp": "http", "sse": "sse"},
        only_strings=True,
        other_keys=(
            *("cwd", "disabled", "autoApprove", "timeout", "transport", "transportType"),
            *("oauth", "metadata", "remoteConfigured"),
        ),
        styles=("env",),
        unset="literal",
        desktop=True,
        runs_cmd_scripts=False,
    ),
    HostFormat(name="chatgpt", title="ChatGPT desktop", format="form", url_keys={"url": "http"}),
)

HOSTS = {row.name: row for row in _ROWS}

# For a file with `mcpServers` that could be any of several hosts': what one of them allows passes.
ANY_HOST = HostFormat(
    name="unknown",
    title="the host",
    url_keys={"url": "auto", "httpUrl": "http", "serverUrl": "auto"},
    types={
        "stdio": "stdio",
        "http": "http",
        "streamable-http": "http",
        "streamableHttp": "http",
        "sse": "sse",
        "ws": "other",
    },
    other_keys=("cwd", "envFile", "disabled", "enabled", "timeout"),
    include_key="includeTools",
    exclude_key="excludeTools",
    styles=("braces", "default", "env", "editor"),
    styles_verified=False,
    unset="literal",
)

ALIASES = {
    "gemini": "gemini-cli",
    "qwen": "qwen-code",
    "vs-code": "vscode",
    "codex-cli": "codex",
    "chatgpt-desktop": "chatgpt",
}


def host_named(name: str) -> HostFormat:
    word = name.strip().lower().replace(" ", "-").replace("_", "-")
    if host := HOSTS.get(ALIASES.get(word, word)):
        return host
    raise InputError(unknown_name("host", name, HOSTS))
