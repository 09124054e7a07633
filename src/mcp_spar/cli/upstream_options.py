"""Turns a server that is named on the command line into the upstream of a run."""

from typing import Any

from msgspec.structs import replace

from mcp_spar.cli.options import upstream_from
from mcp_spar.cli.parsing import flag_of, refuse_typed
from mcp_spar.cli.server_options import bearer_from, names_a_server, reset_from, target_from
from mcp_spar.mcp_client.trust import CA_FILE
from mcp_spar.server.proxy.survey import upstream_of
from mcp_spar.server.proxy.upstream import Upstream


def upstream_for_run(given: dict[str, Any]) -> Upstream | None:
    """`--upstream` and `--upstream-header` are the older names of `--url` and `--header`."""
    headers = (*given["upstream_headers"], *given["headers"])
    if not names_a_server(given):
        if given["upstream"] is None:
            reason = "is for a server of yours. Add --url URL, --config FILE or -- COMMAND."
            refuse_typed(["headers", "bearer", "host", "reset"], reason)
        headers += (f"Authorization: Bearer {bearer_from(given)}",) * bool(given["bearer"])
        upstream = upstream_from({**given, "upstream_headers": headers})
        return upstream and replace(upstream, reset=reset_from(given), ca_file=CA_FILE.get())
    refuse_typed(["upstream"], "names a second server. Name only one.")
    upstream = upstream_of(target_from({**given, "headers": headers}), reset_from(given))
    call = upstream_from({**given, "upstream": upstream.url, "words": upstream.command})
    assert call is not None
    flags = ("url", "config", "server", "host", "bearer", "ca_file")
    typed = [word for key in flags if given[key] is not None for word in (flag_of(key), given[key])]
    typed += [word for header in headers for word in ("--header", header)]
    return replace(
        upstream, tool=call.tool, tool_arguments=call.tool_arguments, named_by=tuple(typed)
    )
