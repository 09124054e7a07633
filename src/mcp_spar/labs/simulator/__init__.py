"""The backend of the ops toolset: a small operations API over SQLite that fails on cue.

Like a real server and its backend, the two share no code. JSON fixtures in the tests check that
they agree on the wire format.
"""
