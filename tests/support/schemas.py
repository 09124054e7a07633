"""Small JSON Schemas for property tests. Each has a value unless it has `allOf` or `oneOf`."""

from hypothesis import strategies as st

NAMES = st.sampled_from("abc")


def _typed(kind, **optional):
    return st.fixed_dictionaries({"type": st.just(kind)}, optional=optional)


_SCALARS = st.one_of(
    _typed("string", minLength=st.integers(0, 2), maxLength=st.integers(2, 9)),
    _typed("integer", minimum=st.integers(-3, 2), maximum=st.integers(4, 9), multipleOf=st.just(2)),
    _typed("number", exclusiveMinimum=st.integers(-3, 2), maximum=st.integers(3, 30)),
    st.sampled_from([{"type": "boolean"}, {"type": "null"}, {"type": ["string", "null"]}, {}]),
    st.lists(st.sampled_from(["x", "y", 1, None]), min_size=1, unique=True).map(
        lambda values: {"enum": values}
    ),
)


def objects(parts):
    return st.builds(
        lambda properties, required, is_closed: (
            {"type": "object", "properties": properties}
            | {"required": [name for name in properties if name in required]}
            | ({"additionalProperties": False} if is_closed else {})
        ),
        st.dictionaries(NAMES, parts, max_size=3),
        st.sets(NAMES),
        st.booleans(),
    )


def _containers(parts):
    choices = st.lists(parts, min_size=1, max_size=2)
    return st.one_of(
        objects(parts),
        _typed("array", items=parts, minItems=st.integers(0, 2), maxItems=st.integers(2, 4)),
        st.builds(lambda k, v: {k: v}, st.sampled_from(["anyOf", "oneOf", "allOf"]), choices),
    )


SCHEMAS = st.recursive(_SCALARS, _containers, max_leaves=6)
