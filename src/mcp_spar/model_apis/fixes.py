"""What a server's author changes so that an API no longer refuses a tool."""

RENAME_ONE = "Rename one of them. Names must differ in more than punctuation."
SHORT_NAME = "Keep the name to 40 letters, digits and _, since hosts put your server's name first."
_IMAGE = "Send the image as a PNG or a JPEG, with the mimeType that its bytes have."

_BY_RULE = {
    "name-characters": "Use only letters, digits and _ in the name.",
    "name-start": "Start the name with a letter.",
    "name-length": SHORT_NAME,
    "name-repeated": RENAME_ONE,
    "tool-count": "Serve fewer tools: merge some, or let users switch groups of them on.",
    "root-type": 'Give the schema "type": "object" at its root.',
    "root-keyword": "Make the root one object with every property, or split the tool in two.",
    "no-properties": 'Add "properties": {} to the schema.',
    "no-items": 'Give the array its "items", such as {"type": "string"}.',
    "invalid-schema": (
        'Write valid JSON Schema 2020-12: leave "type" out for any value, and give a tuple '
        '"prefixItems".'
    ),
    "lookaround": (
        "Publish the pattern without (?= (?! (?<= and (?<!, and check that part in the tool. For "
        "Zod's z.email(), use z.email({ pattern: z.regexes.html5Email })."
    ),
    "unicode-class": "Leave the pattern out of the schema, and check the value in the tool.",
    "property-name": "Name the property with letters, digits and _ only.",
    "image-type": _IMAGE,
    "image-bytes": _IMAGE,
}


def fix_for_rule(rule_id: str) -> str:
    return _BY_RULE.get(rule_id, "Remove that from the tool's schema.")
