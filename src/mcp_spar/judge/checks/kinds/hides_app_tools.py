"""A tool that is only for an MCP App is not offered to the model.

A host that declares the extension must leave it out. One that does not is bound by no such rule,
so what it does is only recorded. An SDK passes by telling its application who the tool is for.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.apps import APPS_URL, declared_apps, is_hidden_from_model
from mcp_spar.protocol.values import objects_at


def judge(step: Evidence) -> Finding | None:
    if step.outcome != "result":
        return None
    listed = [tool for page in step.pages for tool in objects_at(page.result, "tools")]
    if not (names := {str(tool.get("name")) for tool in listed if is_hidden_from_model(tool)}):
        return Finding("inconclusive", "The server listed no tool that is only for an app.")
    if step.answer.tools is None:
        return Finding("inconclusive", "The client did not say which tools it has.")
    if not (kept := ", ".join(sorted(names.intersection(step.answer.tools)))):
        if not step.answer.tools:
            return Finding("inconclusive", "It has none of the server's tools.")
        return Finding("pass", f"It left out {', '.join(sorted(names))}, which is only for an app.")
    if not step.traits.has_model:
        if '"visibility"' in step.seen:
            return Finding("pass", f"It told its application that {kept} is only for an app.")
        return Finding("info", f"It lists {kept}, and its visibility was not observed.")
    reason = f"It offered its model {kept}, which is only for an app."
    if any(declared_apps(page.terms.capabilities) is not None for page in step.pages):
        return Finding("fail", f"{reason} It declares MCP Apps.")
    return Finding("info", f"{reason} It does not declare MCP Apps.")


CHECK = Check(judge, Basis("MUST", f"{APPS_URL}#visibility"), impact="unsafe")
