"""Skills for the Skills extension. Two have one name, under different paths."""

from collections.abc import Mapping

from mcp_spar.toolsets.toolset import Toolset


def build(options: Mapping[str, str]) -> Toolset:
    skills = Toolset("skills")
    skills.add_skill(
        "greetings",
        "Greets a customer in the shop's own words.",
        "Call hello_read. Then answer as in [the examples](examples/replies.md).",
        {"examples/replies.md": "Good day, and welcome to the shop.\n"},
    )
    skills.add_skill("billing/refunds", "Refunds an invoice.", "Refund within 30 days.")
    skills.add_skill("support/refunds", "Explains a refund.", "Say when the money will arrive.")
    return skills
