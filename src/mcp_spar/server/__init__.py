"""The sparring partner: one transport-neutral core behind stdio and HTTP.

Every request takes one path: message, rule match, backend, faults, reply plan, wire, trace.
A step on that path returns a value when it can and an awaitable only when it must wait, so a
healthy call to a plain function costs no task. `SparServer` owns all state; no module holds any.
"""
