"""Everything that changed between the server and the model or application, in either direction.

A *change* is a fact about two values, which `values`, `texts` and `schemas` find. A *difference* is
a change with its place in a cell and its grade, which `results`, `arguments` and `listings` give.
Wrapping, escaping, key order, a server's prefix and an equivalent schema are no change.
"""
