"""What to change in the server.

Apply a new fix to a server that has the finding, and see the finding go.
`tests/interop/test_check.py` does that for most of these.
"""

from mcp_spar.host_configs.limits import limits_of

NOTHING = "Nothing. The host does this to most servers."

PLAIN_NAME = "Use only letters, digits and _ in the name, if descriptions refer to it."
OTHER_NAME = "Rename the tool, for example by putting your server's subject first."
ONE_PAGE = "Send the whole tool list in one page."
INVALID = "Correct the tool's definition. `mcp-spar doctor` checks it with no host."
REFUSED = 'Give the tool a plain name, and a schema of "type": "object" with plain `properties`.'
NULL_CURSOR = "Leave `nextCursor` out of the last page."
HANDSHAKE = "Answer `initialize`, in revision 2025-11-25, as well as `server/discover`."
DECLARE_TOOLS = 'Put "tools": {} in the capabilities that the server declares.'
REGISTER_TOOLS = "Register the tools before the server answers, and check the settings they need."
SERVER_FAILED = "Keep the server running for this host's requests. Its stderr may say why it ended."
UNEXPLAINED = "No tool was found at fault. `mcp-spar doctor` checks the handshake and the list."
START_FASTER = "Answer the handshake and the tool list first, and do slow work at the first call."

SHORT_DESCRIPTION = "Shorten it to that size. Move the rest to the parameters' descriptions."
PLAIN_DESCRIPTION = "Write the description as plain text."
SHORT_INSTRUCTIONS = "Shorten them to that size. Move the rest to the tools' descriptions."
INSTRUCTIONS_IN_TOOLS = "Put what the model must know in the tools' descriptions too."

SAY_IT_IN_WORDS = "Put that value in the parameter's description too, and check it in the server."
DESCRIBE_THE_PARAMETER = "Put the description beside `anyOf` or `oneOf`, and not in one choice."
ONE_DESCRIPTION = "Move that text into the description of the parameter, or of the tool."
NO_TUPLE = "Use an object with a named property for each item, in place of the tuple."
NO_RECURSION = "Take a flat list whose items name their parent, in place of the recursive type."
PLAIN_SCHEMA = "Give the parameter one plain type, and describe its other forms in words."

CALL_FAILED = "Correct the tool, or the call's arguments. `mcp-spar call` repeats it with no host."
CALL_REFUSED = "Make the arguments fit the tool's inputSchema, and the result the specification."
FLAG_ERRORS = "Catch the exception, and answer with isError and a sentence that says what to do."
ANSWER_SOONER = "Answer sooner: start the work, and let a second tool fetch its result."
SMALL_RESULT = "Return less at once: add a limit or a page parameter to the tool."
BOTH_CHANNELS = "Put everything that the model needs in both the text and structuredContent."
AS_TEXT = "Send what the model must know as a text block."
NO_IMAGES = f"{AS_TEXT} The host passes on no image of any server."
PLAIN_IMAGE = "Send a small PNG or JPEG, with the mimeType that its bytes have."
NUMBER_AS_TEXT = "Use a string for a number that can be above 2^53."
DECLARE_ARGUMENT = "Declare the argument in the inputSchema, with the type that is sent."
EXPECTATION = "Correct the tool, or the flow's expectation."
EARLIER_VALUE = "Check the pointer, and that the value is in both the text and structuredContent."


def smaller_schema(client: str, size: int) -> str | None:
    """None if a schema of `size` characters is known to fit, so that shortening would not help."""
    cut = limits.schema if (limits := limits_of(client)) else None
    if cut is None or size <= (most := cut.at // 100 * 100):
        return None
    return (
        f"Keep the schema under {most:,} characters: split the tool, or flatten and shorten its "
        "parameters."
    )
