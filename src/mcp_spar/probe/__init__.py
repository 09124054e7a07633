"""The capability report: what a trace shows that a client supports.

A **feature** is one thing that a client may do, and a **row** is its result with the evidence.
Rows come from the trace alone, never from what an assistant says. Not tried is `unknown`; `no`
needs an attempt that failed. Evidence holds no argument, header value or error text, so a report
is safe to publish.
"""
