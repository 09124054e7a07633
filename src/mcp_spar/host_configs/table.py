"""The hosts, one row each. docs/reference/doctor.md says how each fact is known."""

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

# Gemini CLI withholds a variable for its name, or for a value that looks like a credential.
_GEMINI_WITHHOLDS = (
    r"(?is)(?!GEMINI_CLI_)(?:(?!GIT_CONFIG_)"
    r"[^=]*(?:TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT)"
    r"|(?:CLIENT_ID|DB_URI|CONNECTION_STRING|DATABASE_URL|AWS_DEFAULT_REGION|SLACK_WEBHOOK_URL"
    r"|AZURE_(?:CLIENT|TENANT)_ID|TWILIO_ACCOUNT_SID|GOOGLE_CLOUD_(?:PROJECT|ACCOUNT)"
    r"|FIREBASE_PROJECT_ID)="
    r"|[^=]*=.*?(?:-----BEGIN (?:(?:RSA|OPENSSH|EC|PGP) PRIVATE KEY|CERTIFICATE)-----"
    r"|(?:https?|ftp|smtp)://[^:\s]+:[^@\s]+@|(?:gh[pousr]|github_pat)_\w{36}|AIzaSy[\w-]{33}"
    r"|AKIA[A-Z0-9]{16}|eyJ[\w-]*\.[\w-]*\.|[sr]k_(?:live|test)_[A-Z0-9]{24}|xox[abpr]-[\w-]))"
)
_GEMINI_IGNORES = (
    r"(?i)NODE_(?:OPTIONS|CLI_FLAGS|PATH)|_FORCE_NODE_OPTIONS|ELECTRON_RUN_AS_NODE|(?:BASH_)?ENV"
    r"|PYTHON(?:PATH|STARTUP)|RUBY(?:OPT|LIB)|PERL5(?:OPT|LIB|DB)|(?:JAVA_TOOL|_JAVA)_OPTIONS"
    r"|CLASSPATH|LD_(?:PRELOAD|AUDIT|DEBUG|PROFILE|LIBRARY_PATH)|DOTNET_STARTUP_HOOKS"
    r"|DYLD_(?:INSERT_LIBRARIES|FORCE_FLAT_NAMESPACE|(?:FALLBACK_)?(?:LIBRARY|FRAMEWORK)_PATH)"
    r"|CORECLR_(?:PROFILER_PATH|ENABLE_PROFILING)"
)


def _for_all_users(folder: str, on_macos: str, file: str) -> str:
    return f"{{etc}}/{folder}/{file}|{{library}}/{on_macos}/{file}|{{program-data}}/{folder}/{file}"


def _system_settings(prefix: str, folder: str, on_macos: str) -> tuple[str, str]:
    """The two system files of Gemini CLI or its fork. The defaults lie beside the settings."""
    settings, defaults = f"${prefix}_SYSTEM_SETTINGS_PATH", "system-defaults.json"
    return (
        f"{settings}|{_for_all_users(folder, on_macos, 'settings.json')}",
        f"${prefix}_SYSTEM_DEFAULTS_PATH|{settings}/../{defaults}"
        f"|{_for_all_users(folder, on_macos, defaults)}",
    )


_GEMINI = HostFormat(
    name="gemini-cli",
    expands_percent=True,
    title="Gemini CLI",
    places=(
        "$GEMINI_CLI_HOME/.gemini/settings.json|{home}/.gemini/settings.json",
        "{project}/.gemini/settings.json",
    ),
    other_places=_system_settings("GEMINI_CLI", "gemini-cli", "GeminiCli"),
    accepts=("comment",),
    refuses=("bom", "utf-16", "trailing-comma"),
    only_strings=True,
    url_keys={"httpUrl": "http", "url": "auto"},
    types={"stdio": "stdio", "http": "http", "sse": "sse"},
    other_keys=("cwd", "trust", "oauth", "authProviderType", "description", "targetAudience"),
    include_key="includeTools",
    exclude_key="excludeTools",
    excluded_list=("mcp", "excluded"),
    allowed_list=("mcp", "allowed"),
    how_to_switch_off="Add its name to `mcp.excluded`.",
    styles=("braces", "default", "bare"),
    unset="literal",
    withholds=_GEMINI_WITHHOLDS,
    strict_when=("GITHUB_SHA", *_FEW, "LANG", "TMPDIR", "COLORTERM"),
    ignores_variables=_GEMINI_IGNORES,
    startup_keys={"timeout": 0.001},
    modern_over=(),
    then="Check it with `gemini mcp list`.",
)

_CODEX = HostFormat(
    name="codex",
    title="Codex",
    places=("$CODEX_HOME/config.toml|{home}/.codex/config.toml", "{project}/.codex/config.toml"),
    other_places=("{etc}/codex/config.toml",),
    format="toml",
    accepts=("bom", "trailing-comma"),
    refuses=("utf-16", "not-utf-8"),
    keys=(("mcp_servers",),),
    headers_key="http_headers",
    url_keys={"url": "http"},
    only_strings=True,
    other_keys=(
        *("cwd", "env_vars", "env_http_headers", "bearer_token_env_var", "required"),
        *("scopes", "oauth", "oauth_resource", "tool_timeout_sec", "tools", "environment_id"),
        *("default_tools_approval_mode", "supports_parallel_tool_calls", "omit_tools_from"),
        *("http_headers_helper", "http_headers_helper_env_vars", "startup_readiness"),
        "tool_input_schema_max_bytes",
    ),
    off_switches={"enabled": False},
    how_to_switch_off="Write enabled = false.",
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
        other_places=("{etc}/claude-code/managed-mcp.json|{library}/ClaudeCode/managed-mcp.json",),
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
        excluded_list=("projects", "*", "disabledMcpServers"),
        how_to_switch_off="Remove the entry, or disable the server under /mcp in Claude Code.",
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
        nested_note="`mcp.servers` is OpenCode 2's form; OpenCode 1 wants them under `mcp`.",
        title="OpenCode",
        places=(
            *(
                f"{folder}/opencode.{end}"
                for folder in ("{project}", "{project}/.opencode", "{xdg}/opencode")
                for end in ("json", "jsonc")
            ),
            "$OPENCODE_CONFIG",
        ),
        other_places=(
            "{xdg}/opencode/config.json",
            *(f"$OPENCODE_CONFIG_DIR/opencode.{end}" for end in ("json", "jsonc")),
            *(_for_all_users("opencode", "opencode", f"opencode.{e}") for e in ("json", "jsonc")),
        ),
        accepts=(*_LAX, "bom"),
        keys=(("mcp",), ("mcp", "servers")),
        command_array=True,
        env_key="environment",
        types={"local": "stdio", "remote": "auto"},
        needs_type=("stdio", "remote"),
        only_strings=True,
        other_keys=("cwd", "oauth", "protocol", "codemode", "pool"),
        off_switches={"enabled": False},
        how_to_switch_off='Write "enabled": false. Only OpenCode 2 knows `disabled`.',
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
        places=(
            "$QWEN_HOME/settings.json|{home}/.qwen/settings.json",
            "{project}/.qwen/settings.json",
        ),
        other_places=_system_settings("QWEN_CODE", "qwen-code", "QwenCode"),
        url_keys={"httpUrl": "http", "url": "sse"},
        accepts=("comment", "bom"),
        refuses=("utf-16", "trailing-comma"),
        types={},
        only_strings=False,
        modern_switch='Over stdio, "versionNegotiation": "auto" in the entry also does it.',
        other_keys=(*_GEMINI.other_keys, "timeout", "alwaysLoadTools", "versionNegotiation"),
        styles=("braces", "bare"),
        startup_keys={"discoveryTimeoutMs": 0.001},
        withholds=r"QWEN_(?:SERVER|DAEMON|CODE_EXTERNAL_TOOL_GUARD)_TOKEN=",
        strict_when=(),
        ignores_variables=None,
        then="Check it with `qwen mcp list`.",
    ),
    HostFormat(
        name="windsurf",
        title="Windsurf",
        places=("{home}/.codeium/windsurf/mcp_config.json", "{home}/.codeium/mcp_config.json"),
        url_keys={"serverUrl": "auto", "url": "auto"},
        off_switches={"disabled": True},
        exclude_key="disabledTools",
        most_tools=100,
        styles=("env", "file"),
        styles_verified=False,
        desktop=True,
    ),
    HostFormat(
        name="zed",
        has_extension_servers=True,
        had_command_object=True,
        title="Zed",
        places=(
            "$APPDATA/Zed/settings.json|{xdg}/zed/settings.json",
            "{project}/.zed/settings.json",
        ),
        accepts=_LAX,
        keys=(("context_servers",),),
        url_keys={"url": "http"},
        only_strings=True,
        other_keys=("settings", "source", "timeout", "remote", "oauth"),
        off_switches={"enabled": False},
        styles_verified=False,
        may_use_shell=True,
        then="Zed starts it when the file is saved.",
    ),
    HostFormat(
        name="cline",
        title="Cline",
        places=(
            "$CLINE_MCP_SETTINGS_PATH|$CLINE_DATA_DIR/settings/cline_mcp_settings.json"
            "|$CLINE_DIR/data/settings/cline_mcp_settings.json"
            "|{home}/.cline/data/settings/cline_mcp_settings.json",
            "{config}/Code/User/globalStorage/saoudrizwan.claude-dev/settings"
            "/cline_mcp_settings.json",
        ),
        refuses=("bom", "utf-16", *_LAX),
        url_keys={"url": "sse"},
        types={"stdio": "stdio", "streamableHttp": "http", "sse": "sse"},
        only_strings=True,
        other_keys=(
            *("cwd", "autoApprove", "timeout", "transport", "transportType"),
            *("oauth", "metadata", "remoteConfigured"),
        ),
        styles=("env",),
        unset="literal",
        off_switches={"disabled": True},
        how_to_switch_off='Write "disabled": true.',
        # The extension and the CLI share this file, and the extension passes on less.
        inherits=_FEW,
    ),
    HostFormat(
        name="copilot-cli",
        title="Copilot CLI",
        places=("$COPILOT_HOME/mcp-config.json|{home}/.copilot/mcp-config.json",),
        other_places=("{project}/.github/mcp.json",),
        accepts=_LAX,
        url_keys={"url": "http"},
        types={"local": "stdio", "stdio": "stdio", "http": "http", "sse": "sse"},
        other_keys=(
            *("cwd", "tools", "displayName", "filterMapping", "deferTools", "oidc", "auth"),
            *("oauthClientId", "oauthScopes", "oauthPublicClient", "oauthGrantType"),
        ),
        exclude_key="excludeTools",
        off_switches={"disabled": True},
        styles=("braces", "default", "bare"),
        unset="literal",
        startup_keys={"timeout": 0.001},
        modern_over=("stdio", "http"),
        then="Check it with `copilot mcp list`.",
    ),
    HostFormat(
        name="goose",
        title="Goose",
        places=("$APPDATA/Block/goose/config/config.yaml|{xdg}/goose/config.yaml",),
        other_places=("{home}/.config/goose/config.yaml",),
        format="yaml",
        keys=(("extensions",),),
        command_key="cmd",
        required={"enabled": True, "args": []},
        repeats_name=True,
        other_types=("builtin", "platform", "frontend", "inline_python"),
        env_key="envs",
        url_keys={"uri": "http"},
        types={"stdio": "stdio", "streamable_http": "http"},
        needs_type=("stdio", "remote"),
        only_strings=True,
        other_keys=("name", "description", "env", "env_keys", "bundled", "cwd"),
        include_key="available_tools",
        off_switches={"enabled": False},
        how_to_switch_off="Write `enabled: false`.",
        styles_verified=False,
        ignores_variables=(
            r"(?i)PATH|PATHEXT|LD_(LIBRARY_PATH|PRELOAD)|DYLD_(LIBRARY_PATH|INSERT_LIBRARIES)"
            r"|PYTHON(PATH|HOME)|NODE_OPTIONS|RUBYOPT|GEM_(PATH|HOME)|CLASSPATH|GOROOT|TE?MP"
        ),
        startup_keys={"timeout": 1},
        modern_over=("stdio", "http"),
        then="Start a new session afterwards.",
    ),
    HostFormat(name="chatgpt", title="ChatGPT desktop", format="form", url_keys={"url": "http"}),
)

HOSTS = {row.name: row for row in _ROWS}

# For a file with `mcpServers` that could be any of several hosts': what one of them allows passes.
ANY_HOST = HostFormat(
    name="unknown",
    is_any=True,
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
    other_keys=("cwd", "envFile", "timeout"),
    off_switches={"disabled": True, "enabled": False},
    excluded_list=("mcp", "excluded"),
    include_key="includeTools",
    exclude_key="excludeTools",
    styles=("braces", "default", "env", "editor"),
    styles_verified=False,
    unset="literal",
)

ALIASES = {
    "gemini": "gemini-cli",
    "qwen": "qwen-code",
    "copilot": "copilot-cli",
    "vs-code": "vscode",
    "codex-cli": "codex",
    "chatgpt-desktop": "chatgpt",
}


def host_named(name: str) -> HostFormat:
    word = name.strip().lower().replace(" ", "-").replace("_", "-")
    if host := HOSTS.get(ALIASES.get(word, word)):
        return host
    raise InputError(unknown_name("host", name, HOSTS))
