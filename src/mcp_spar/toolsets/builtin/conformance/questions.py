"""Fixtures that ask the client for input. Each is written once and works in both eras."""

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.context import Context, InputRequest
from mcp_spar.toolsets.toolset import Toolset


def form_schema(**types: str) -> Json:
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


def _titled(noun: str) -> list[Json]:
    ordinals = enumerate(("First", "Second", "Third"), 1)
    return [{"const": f"value{number}", "title": f"{word} {noun}"} for number, word in ordinals]


_OPTIONS = {"type": "string", "enum": ["option1", "option2", "option3"]}
_ENUMS = {
    "untitledSingle": _OPTIONS,
    "titledSingle": {"type": "string", "oneOf": _titled("Option")},
    "legacyEnum": {
        "type": "string",
        "enum": ["opt1", "opt2", "opt3"],
        "enumNames": ["Option One", "Option Two", "Option Three"],
    },
    "untitledMulti": {"type": "array", "items": _OPTIONS},
    "titledMulti": {"type": "array", "items": {"anyOf": _titled("Choice")}},
}
_DEFAULTS = {
    "name": {"type": "string", "default": "John Doe"},
    "age": {"type": "integer", "default": 30},
    "score": {"type": "number", "default": 95.5},
    "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
    "verified": {"type": "boolean", "default": True},
}
_NAME = InputRequest.form("What is your name?", form_schema(name="string"))
_EACH_KIND = {
    "user_name": _NAME,
    "greeting": InputRequest.sample("Generate a greeting", 50),
    "client_roots": InputRequest.roots(),
}


def add_single_questions(fixtures: Toolset) -> None:
    tool = fixtures.tool(read_only=True)

    @tool
    async def test_sampling(prompt: str, context: Context) -> str:
        """Has the client's model answer a prompt."""
        return f"LLM response: {_sampled(await context.sample(prompt))}"

    @tool
    async def test_elicitation(message: str, context: Context) -> str:
        """Asks the user for a name and an email address."""
        answer = await context.elicit(message, form_schema(username="string", email="string"))
        return f"User response: {_outcome(answer)}"

    @tool
    async def test_elicitation_sep1034_defaults(context: Context) -> str:
        """Shows a form with a default for each primitive type."""
        form = {"type": "object", "properties": _DEFAULTS}
        return f"Elicitation completed: {_outcome(await context.elicit('Check these.', form))}"

    @tool
    async def test_elicitation_sep1330_enums(context: Context) -> str:
        """Shows a form with each of the five kinds of choice."""
        if not context.revision.choice_lists:
            raise ToolError(f"Forms in revision {context.revision.name} lack these choices.")
        form = {"type": "object", "properties": _ENUMS}
        return f"Elicitation completed: {_outcome(await context.elicit('Choose.', form))}"

    @tool
    async def test_url_elicitation(context: Context) -> str:
        """Asks the user to visit a URL. Nothing is served there."""
        answer = await context.elicit_url(
            "Confirm in your browser.", "https://spar.invalid/confirm"
        )
        return f"Elicitation completed: action={answer['action']}"

    @fixtures.tool(read_only=True, name="test_streaming_elicitation")
    @tool
    async def test_input_required_result_elicitation(context: Context) -> str:
        """Asks for the user's name, and greets them."""
        answers = await context.ask({"user_name": _NAME})
        return f"Hello, {_entered(answers['user_name'], 'name')}!"

    @fixtures.tool(read_only=True, name="test_missing_capability")
    @tool
    async def test_input_required_result_sampling(context: Context) -> str:
        """Asks the client's model a question, so it needs the sampling capability."""
        question = "What is the capital of France?"
        return _sampled(await context.sample(question, key="capital_question"))

    @tool
    async def test_input_required_result_list_roots(context: Context) -> str:
        """Lists the client's roots."""
        roots = await context.roots("client_roots")
        return f"Roots: {', '.join(root['uri'] for root in roots) or 'none'}"

    @fixtures.prompt
    async def test_input_required_result_prompt(context: Context) -> str:
        """Asks the user what the prompt should be about."""
        question, form = "What context should the prompt use?", form_schema(context="string")
        answer = await context.elicit(question, form, "user_context")
        return f"Use this context: {_entered(answer, 'context')}"


def add_rounds(fixtures: Toolset) -> None:
    tool = fixtures.tool(read_only=True)

    @fixtures.tool(read_only=True, name="test_input_required_result_tampered_state")
    @tool
    async def test_input_required_result_request_state(context: Context) -> str:
        """Asks for a confirmation. The server refuses a retry whose state was altered."""
        answer = await context.elicit("Please confirm", form_schema(ok="boolean"), "confirm")
        return f"state-ok: {_outcome(answer)}"

    @tool
    async def test_input_required_result_multiple_inputs(context: Context) -> str:
        """Asks for a form, a sample and the roots at once."""
        return _as_text(await context.ask(_EACH_KIND))

    @tool
    async def test_input_required_result_capabilities(context: Context) -> str:
        """Asks for each kind of input that the client has declared."""
        possible = {key: request for key, request in _EACH_KIND.items() if context.can_ask(request)}
        return _as_text(await context.ask(possible))

    @tool
    async def test_input_required_result_multi_round(context: Context) -> str:
        """Asks two questions, one after the other."""
        first = await context.elicit(
            "Step 1: What is your name?", form_schema(name="string"), "step1"
        )
        question = "Step 2: What is your favorite color?"
        second = await context.elicit(question, form_schema(color="string"), "step2")
        return f"{_entered(first, 'name')} likes {_entered(second, 'color')}."


def _as_text(value: object) -> str:
    return encode(value).decode()


def _outcome(answer: Json) -> str:
    return f"action={answer['action']}, content={_as_text(answer.get('content') or {})}"


def _entered(answer: Json, field: str) -> object:
    if answer["action"] != "accept" or field not in (answer.get("content") or {}):
        raise ToolError(f"The user gave no {field} (action: {answer['action']}).")
    return answer["content"][field]


def _sampled(answer: Json) -> str:
    blocks = answer["content"] if isinstance(answer["content"], list) else [answer["content"]]
    return "".join(str(block.get("text", f"[{block['type']}]")) for block in blocks)
