"""Legal values for a JSON Schema: for `check`'s rehearsal, `explore` and the scripted model.

Every value is validated against its schema before it is given out, and the same schema always gives
the same values. An address in a value is on loopback, or under `.invalid`, which never resolves.

Hypothesis with hypothesis-jsonschema is not used: it follows no recursive `$ref`, ignores
`prefixItems`, and its values are not the ordinary ones that a model would send.
"""
