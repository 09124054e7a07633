"""The features that `explore` builds its cases from. Each is legal, and of ordinary size.

A feature is the smallest thing that shows one trait, so that a case with only that feature needs
little shrinking. `kinds.py` has their types, and each other module a table of them.
"""

from mcp_spar.generate.features import (
    arguments,
    converters,
    keywords,
    names,
    primitives,
    prose,
    results,
)
from mcp_spar.generate.features.kinds import CaseFeature

_TABLES = (arguments, results, keywords, converters, names, prose, primitives)
FEATURES: tuple[CaseFeature, ...] = tuple(
    feature for table in _TABLES for feature in table.FEATURES
)
