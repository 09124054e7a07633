"""The variables that point a program at the scripted model, and keep it from a real one."""

import os
from collections.abc import Mapping

DUMMY_KEY = "mcp-spar-dummy-key"

_KEYS = (
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
)
# These are replaced only where they are set, since setting one can make a library choose it.
_OTHER_KEYS = (
    "AI_GATEWAY_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_API_KEY",
    "AZURE_OPENAI_AD_TOKEN",
    "AZURE_OPENAI_API_KEY",
    "CEREBRAS_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CO_API_KEY",
    "CODEX_API_KEY",
    "COHERE_API_KEY",
    "DASHSCOPE_API_KEY",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "OLLAMA_API_KEY",
    "OPENAI_ADMIN_KEY",
    "OPENROUTER_API_KEY",
    "PERPLEXITY_API_KEY",
    "TOGETHER_API_KEY",
    "XAI_API_KEY",
)
# Each of these, if it were left on, would send the conversation to a service.
_SWITCHES = {
    "GOOGLE_GENAI_USE_VERTEXAI": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "GOOGLE_GENAI_USE_ENTERPRISE": "false",
    "LANGFUSE_TRACING_ENABLED": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    **{
        f"{product}_{switch}": "false"
        for product in ("LANGSMITH", "LANGCHAIN")
        for switch in ("TRACING", "TRACING_V2")
    },
}
# The same, but changed only where they are set.
_OTHER_SWITCHES = {
    **dict.fromkeys(("LANGSMITH_OTEL_ENABLED", "LANGCHAIN_OTEL_ENABLED"), "false"),
    **{f"CLAUDE_CODE_USE_{cloud}": "" for cloud in ("BEDROCK", "VERTEX", "FOUNDRY")},
    "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
}
# Addresses of other ways to a model, replaced where they are set, each with the path that it needs.
_OTHER_ADDRESSES = {
    "AZURE_OPENAI_ENDPOINT": "",
    "AZURE_API_BASE": "",
    "AZURE_OPENAI_BASE_URL": "/v1",
    "AZURE_AI_ENDPOINT": "",
    "ANTHROPIC_BEDROCK_BASE_URL": "",
    "ANTHROPIC_FOUNDRY_BASE_URL": "",
    "ANTHROPIC_VERTEX_BASE_URL": "",
    **{f"{name}_BASE_URL": "/v1" for name in ("GROQ", "MISTRAL", "OPENROUTER", "TOGETHER", "XAI")},
    "OLLAMA_API_BASE": "",
    "AWS_BEDROCK_RUNTIME_ENDPOINT": "",
    "LANGCHAIN_ENDPOINT": "",
    "LANGSMITH_ENDPOINT": "",
    "LITELLM_PROXY_API_BASE": "",
    "OPENAI_WEBSOCKET_BASE_URL": "/v1",
}
_AWS_ACCOUNT = (
    *("AWS_ACCESS_KEY_ID", "AWS_CONFIG_FILE", "AWS_CONTAINER_CREDENTIALS_", "AWS_PROFILE"),
    *("AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
)


def model_variables(url: str, current: Mapping[str, str] = os.environ) -> dict[str, str]:
    """What to add to the environment `current`, for the model at the origin `url`."""
    variables = {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_BASE": f"{url}/v1",
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_BASE": url,
        "ANTHROPIC_API_URL": url,
        "GOOGLE_GEMINI_BASE_URL": url,
        "GOOGLE_VERTEX_BASE_URL": url,
        "GEMINI_API_BASE": url,
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": url,
        "OLLAMA_HOST": url,
        **dict.fromkeys((*_KEYS, *(key for key in _OTHER_KEYS if current.get(key))), DUMMY_KEY),
        **_SWITCHES,
        **{name: off for name, off in _OTHER_SWITCHES.items() if current.get(name)},
        **{name: url + path for name, path in _OTHER_ADDRESSES.items() if current.get(name)},
    }
    if not _has_aws_account(current):
        variables |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), DUMMY_KEY)
    if any(name.startswith("OTEL_EXPORTER_") for name in current):
        variables["OTEL_SDK_DISABLED"] = "true"
    if any(name.lower() in ("http_proxy", "all_proxy") for name in current):
        direct = current.get("no_proxy") or current.get("NO_PROXY")
        hosts = direct if direct == "*" else ",".join(filter(None, (direct, "127.0.0.1")))
        variables |= {"NO_PROXY": hosts, "no_proxy": hosts}
    return variables


def _has_aws_account(current: Mapping[str, str]) -> bool:
    """Such credentials are left alone: they serve other services too, and only sign a request."""
    home = current.get("HOME") or current.get("USERPROFILE")
    has_files = home is not None and os.path.isdir(os.path.join(home, ".aws"))
    return has_files or any(name.startswith(_AWS_ACCOUNT) for name in current)
