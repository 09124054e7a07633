"""The sparring partner: one transport-neutral core behind stdio and HTTP.

Every request takes one path: message, rule match, sign-in, backend, faults, reply plan, wire,
trace. `SparServer` owns all state; no module holds any.
"""
