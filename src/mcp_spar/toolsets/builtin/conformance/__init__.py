"""The fixtures that the official conformance suite expects, and one for each other feature.

The suite fixes the names that start with `test_` or `test://` and what they return.
"""

from collections.abc import Mapping

from mcp_spar.toolsets.builtin.conformance import content, jobs, questions, streams
from mcp_spar.toolsets.toolset import Toolset


def build(options: Mapping[str, str]) -> Toolset:
    fixtures = Toolset("conformance", changes=True, logs=True, tasks=True)
    content.add_tools(fixtures)
    content.add_resources(fixtures)
    content.add_prompts(fixtures)
    streams.add_notifying_tools(fixtures)
    streams.add_changing_tools(fixtures)
    questions.add_single_questions(fixtures)
    questions.add_rounds(fixtures)
    jobs.add_jobs(fixtures)
    return fixtures
