"""Faults: the ways to misbehave.

A fault is a frozen value whose fields are its settings. It rewrites a reply, and never does I/O:
the reply becomes a plan of plain steps (`plan.py`) that a transport plays. Each fault is one file
in `kinds/`, named after its `type`.
"""
