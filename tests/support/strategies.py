"""Inputs for property tests: near enough to valid that they get past the first check."""

import copy

from hypothesis import strategies as st

scalars = (
    st.none()
    | st.booleans()
    | st.integers(-3, 700)
    | st.sampled_from([2**64, 1.5, 1e300, "", "\ud800", "a\nb", "*", "/", "{id}", "2026-07-28"])
    | st.text(max_size=6)
)
json_values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=5,
)


def _places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from _places(value[key])


@st.composite
def damaged(draw, originals):
    """One of `originals`, with up to three of its parts replaced or removed."""
    holder = [copy.deepcopy(draw(st.sampled_from(originals)))]
    for _ in range(draw(st.integers(0, 3))):
        places = list(_places(holder))
        parent, key = places[draw(st.integers(0, len(places) - 1))]
        if isinstance(parent, dict) and draw(st.integers(0, 3)) == 0:
            del parent[key]
        else:
            parent[key] = draw(json_values)
    return holder[0]
