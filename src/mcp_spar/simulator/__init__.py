"""The backend of the ops toolset: a small operations API over SQLite that fails on cue.

The two share no code, as a real server and its backend would not. JSON fixtures in the tests hold
them to one wire format.
"""
