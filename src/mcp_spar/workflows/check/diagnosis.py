"""Asks the doctor why a server did not get as far as its tool list."""

from msgspec.structs import replace

from mcp_spar.base.redaction import Redactor
from mcp_spar.doctor.examination import Examination, config_of, visit_all
from mcp_spar.doctor.quoting import Quoter
from mcp_spar.doctor.visit import VisitOptions
from mcp_spar.host_configs.config import read_config
from mcp_spar.host_configs.table import host_named
from mcp_spar.judge.finding import Finding
from mcp_spar.mcp_client import HttpTarget, StdioTarget, Target, failures


async def diagnosis(
    target: Target, failure: failures.McpFailure, redactor: Redactor
) -> list[Finding]:
    """The doctor's findings, or the failure itself if the doctor sees nothing wrong."""
    is_bare = isinstance(target, HttpTarget) and not target.bearer and not target.headers
    if is_bare and isinstance(failure, failures.HttpStatus) and failure.status == 401:
        found = [("The server wants a sign-in (HTTP 401).", "Add --sign-in, or --bearer TOKEN.")]
    else:
        found = (
            [] if isinstance(failure, failures.PastALimit) else await _ask_doctor(target, failure)
        )
    return [
        Finding.of("does-not-start", problem=redactor.text(message), fix=redactor.text(fix))
        for message, fix in found
        or [(failure.explanation, failure.advice or "Act on that message.")]
    ]


async def _ask_doctor(target: Target, failure: failures.McpFailure) -> list[tuple[str, str]]:
    options = VisitOptions(failure.seconds if isinstance(failure, failures.NoAnswer) else None)
    if isinstance(target, StdioTarget):
        bare: Target = replace(target, variables={k: v for k, v in target.variables.items() if v})
    else:
        bare = HttpTarget(target.url)
        options = replace(options, bearer=target.bearer, headers=dict(target.headers))
    config, only = config_of(bare, None), []
    if origin := target.origin:  # The host's own rules may be the cause.
        config = read_config(origin.file, host_named(origin.host) if origin.host else None)
        only = [origin.name] if origin.name else []
    examination = Examination(config, Quoter(), only)
    await visit_all(examination.to_visit, options)
    findings = [found for server in examination.report().servers for found in server.findings]
    errors = [finding for finding in findings if finding.severity == "error"]
    return [(finding.message, finding.fix) for finding in errors or findings]
