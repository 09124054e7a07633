"""The MCP gateway of PyPI `litellm`, from HTTP to either transport. It has no database."""

import secrets

from mcp_spar.clients.base import SERVER
from mcp_spar.clients.bridges.bridge import PythonBridge
from mcp_spar.protocol.jsonrpc import Json

VERSION = "1.114.3"
_LINE = "litellm --config {config} --host 127.0.0.1 --port {port}"
# It refuses to start without a key for its clients.
_KEY = f"sk-{secrets.token_hex(24)}"


class LiteLlm(PythonBridge):
    pinned = VERSION
    # These stand for `litellm[proxy]`, which would also bring its enterprise package.
    packages = [
        *("litellm[mcp,cli]=={version}", "litellm-proxy=={version}", "fastapi", "uvicorn"),
        *("uvloop", "apscheduler", "backoff", "casbin", "cryptography", "expression", "rq"),
        *("fastapi-sso", "meteorjson", "pyjwt", "pynacl", "python-multipart", "semver"),
        *("restrictedpython", "sqlalchemy<2.1", "websockets<16", "opentelemetry-sdk"),
        "backports-zstd; python_version < '3.14'",
    ]
    modules = ["litellm", "litellm.proxy.proxy_cli", "litellm.proxy.proxy_server", "uvicorn"]
    variables = {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # Or it fetches a table of prices as it starts.
        "LITELLM_ENABLE_MCP_STDIO": "true",
        "LITELLM_SALT_KEY": secrets.token_hex(24),  # It seals its cursors with this.
    }
    lines = {"http": _LINE, "stdio": _LINE}
    headers = {"x-litellm-api-key": f"Bearer {_KEY}"}

    def config(self, server: Json) -> Json:
        entry = {"transport": "http", "url": server.get("url")}
        if "command" in server:
            program, *arguments = server["command"]
            entry = {"transport": "stdio", "command": program, "args": arguments}
        return {"mcp_servers": {SERVER: entry}, "general_settings": {"master_key": _KEY}}


create = LiteLlm
