"""The clients under test: how each is installed, started and taken through steps.

A `Client` lasts for a run, and starts one `Driver` for each conversation. A driver takes the
operations of docs/reference/custom-clients.md, whether it talks to an adapter or scripts a
host's model.
"""
