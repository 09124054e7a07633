"""The steps that a check takes, and the file that lists them with what each must come to."""

from collections.abc import Collection, Sequence

import msgspec

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.base.files import AnyPath
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.loader import Mistake, load_table
from mcp_spar.scenarios.model import Names, Step, as_tuple
from mcp_spar.scenarios.validation import EARLIER_FIELD

FORMAT = 1
SUCCEEDS, FAILS, ARRIVES_WHOLE = EXPECTATIONS = ("succeeds", "fails", "arrives-whole")


class FlowStep(msgspec.Struct, frozen=True, kw_only=True):
    """A step must succeed, unless it is expected to fail. `contains` is about the model's copy.

    It has one of `call`, `read` and `prompt`. `elicit` is the user's answer to a call's form.
    """

    call: str | None = None
    read: str | None = None
    prompt: str | None = None
    arguments: Json = {}
    elicit: Json | None = None
    expect: Names = ()
    fails_with: str | None = None
    contains: Names = ()

    @property
    def must_fail(self) -> bool:
        return self.fails_with is not None or FAILS in as_tuple(self.expect)

    @property
    def must_arrive_whole(self) -> bool:
        return ARRIVES_WHOLE in as_tuple(self.expect)

    def as_step(self) -> Step:
        return Step(
            call=self.call,
            read=self.read,
            prompt=self.prompt,
            arguments=self.arguments,
            elicit=self.elicit,
        )


class _FlowFile(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    name: str = ""
    description: str = ""
    steps: list[Json] = []


def load_flow(path: AnyPath) -> list[FlowStep]:
    settings, steps = load_table(path, _FlowFile, "steps", FlowStep)
    try:
        if settings.format > FORMAT:
            raise Mistake("", f"its format is newer than {FORMAT}. Upgrade mcp-spar.")
        if not steps:
            raise Mistake("", 'it has no steps. Add one: [[steps]], and below it call = "TOOL".')
        for number, step in enumerate(steps, 1):
            _check_step(step, number)
    except Mistake as mistake:
        raise InputError(f"{path}: {mistake}") from None
    return steps


def check_names(
    steps: Sequence[FlowStep], tools: Collection[str], prompts: Collection[str]
) -> None:
    for step in steps:
        for kind, name, known in (("tool", step.call, tools), ("prompt", step.prompt, prompts)):
            if name is not None and name not in known:
                raise InputError(f"For this server: {unknown_name(kind, name, known)}")


def _check_step(step: FlowStep, number: int) -> None:
    place = f"steps[{number}]"
    if len(step.as_step().kinds) != 1:
        raise Mistake(place, "a step needs exactly one of call, read and prompt.")
    if step.elicit is not None and step.call is None:
        raise Mistake(f"{place}.elicit", "only a call can have a form. Remove it.")
    if step.arguments and step.read is not None:
        raise Mistake(f"{place}.arguments", "a read has none. Put them into its URI.")
    for name in as_tuple(step.expect):
        if name not in EXPECTATIONS:
            raise Mistake(f"{place}.expect", unknown_name("expectation", name, EXPECTATIONS))
    if step.must_fail and SUCCEEDS in as_tuple(step.expect):
        raise Mistake(place, "a step cannot both succeed and fail. Keep one of the two.")
    if any(not text.strip() for text in (*as_tuple(step.contains), *as_tuple(step.fails_with))):
        raise Mistake(place, "an empty text is in every answer. Give the text to look for.")
    for match in EARLIER_FIELD.finditer(f"{step.arguments}{step.read}"):
        if not 1 <= int(match[1]) < number:
            raise Mistake(
                f"{place}.{'read' if step.read else 'arguments'}",
                f"{match[0]} must name an earlier step.",
            )
