"""What comparing two schemas costs as the types that refer to each other grow in number."""

import timeit

from benchmarks.table import Row
from mcp_spar.judge.differences.schemas import compare_schemas


def related_types(count, **keywords):
    """Each type refers to every other, so the schema itself grows with the square of `count`."""
    links = {f"t{n}": {"$ref": f"#/$defs/T{n}"} for n in range(count)}
    types = {
        f"T{n}": {
            "type": "object",
            **keywords,
            "properties": {"id": {"type": "string", **keywords}}
            | {name: {**link} for name, link in links.items() if name != f"t{n}"},
        }
        for n in range(count)
    }
    return {"type": "object", "properties": {"filter": links["t0"]}, "$defs": types}


def comparison(commands):
    def milliseconds(count):
        sent, got = related_types(count, title="T"), related_types(count)
        return 1000 * min(timeit.repeat(lambda: compare_schemas(sent, got), number=1, repeat=7))

    measure, against = "Comparing 70 related types", "100 times 7 types"
    yield Row(measure, "ms", milliseconds(70), against, 100 * milliseconds(7), 0.9)
