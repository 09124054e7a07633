"""What each revision of the protocol has. Code asks this table and never compares dates."""

import msgspec
from msgspec.structs import replace

META_VERSION = "io.modelcontextprotocol/protocolVersion"
META_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
META_CLIENT = "io.modelcontextprotocol/clientInfo"
META_SERVER = "io.modelcontextprotocol/serverInfo"
META_LOG_LEVEL = "io.modelcontextprotocol/logLevel"
META_SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
TASKS = "io.modelcontextprotocol/tasks"
TASKS_URL = "https://modelcontextprotocol.io/seps/2663-tasks-extension"

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")


class Revision(msgspec.Struct, frozen=True):
    name: str
    modern: bool = False
    batches: bool = False
    streamable_http: bool = False
    version_header: bool = False
    discovery_order: bool = False
    step_up: bool = False
    audio: bool = False
    progress_messages: bool = False
    completions_capability: bool = False
    structured_results: bool = False
    resource_links: bool = False
    titles: bool = False
    resource_indicators: bool = False
    pkce_discovery: bool = False
    scope_selection: bool = False
    scope_union: bool = False
    client_documents: bool = False
    issuer_binding: bool = False
    application_type: bool = False
    form_elicitation: bool = False
    url_elicitation: bool = False
    choice_lists: bool = False
    default_dialect: bool = False
    elicitation_ids: bool = False
    tasks_extension: bool = False
    primed_streams: bool = False
    argument_errors_in_results: bool = False
    missing_resource_code: int = -32002

    @property
    def era(self) -> str:
        return "modern" if self.modern else "legacy"


_FIRST = Revision("2024-11-05")
_STREAMABLE = replace(
    _FIRST,
    name="2025-03-26",
    batches=True,
    streamable_http=True,
    audio=True,
    progress_messages=True,
    completions_capability=True,
)
_STRUCTURED = replace(
    _STREAMABLE,
    name="2025-06-18",
    batches=False,
    version_header=True,
    structured_results=True,
    resource_links=True,
    titles=True,
    resource_indicators=True,
    form_elicitation=True,
)
LATEST_LEGACY = replace(
    _STRUCTURED,
    name="2025-11-25",
    discovery_order=True,
    step_up=True,
    pkce_discovery=True,
    scope_selection=True,
    client_documents=True,
    url_elicitation=True,
    choice_lists=True,
    default_dialect=True,
    elicitation_ids=True,
    primed_streams=True,
    argument_errors_in_results=True,
)
LATEST = replace(
    LATEST_LEGACY,
    name="2026-07-28",
    modern=True,
    tasks_extension=True,
    scope_union=True,
    issuer_binding=True,
    application_type=True,
    elicitation_ids=False,
    primed_streams=False,
    missing_resource_code=-32602,
)

# Newest first, which is the order of preference.
REVISIONS = {r.name: r for r in (LATEST, LATEST_LEGACY, _STRUCTURED, _STREAMABLE, _FIRST)}


# Sections that had another address in an early revision.
_MOVED = {
    (_FIRST.name, "basic#messages"): "basic/messages",
    (_FIRST.name, "basic#requests"): "basic/messages#requests",
    (_STREAMABLE.name, "basic/authorization#authorization-server-discovery"): (
        "basic/authorization#server-metadata-discovery"
    ),
    (_STRUCTURED.name, "client/elicitation#requested-schema"): "client/elicitation#request-schema",
}
# Sections that an early revision lacks, with the first revision that has each.
_ADDED = {
    "basic/authorization#step-up": LATEST_LEGACY,
    "basic/authorization#resource-parameter": _STRUCTURED,
    "basic/transports#protocol-version-header": _STRUCTURED,
    "client/elicitation": _STRUCTURED,
    "server/tools#output-schema": _STRUCTURED,
    "basic/authorization": _STREAMABLE,
    "basic/lifecycle#timeouts": _STREAMABLE,
    "basic/transports#": _STREAMABLE,
}


def spec_url(page: str, revision: Revision = LATEST) -> str:
    """A section that `revision` lacks is cited from the first revision that has it."""
    first = next((added for start, added in _ADDED.items() if page.startswith(start)), _FIRST)
    revision = min(revision, first, key=lambda each: list(REVISIONS).index(each.name))
    page = _MOVED.get((revision.name, page), page)
    return f"https://modelcontextprotocol.io/specification/{revision.name}/{page}"
