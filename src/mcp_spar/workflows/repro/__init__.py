"""`mcp-spar repro`: one finding as a folder that can be attached to a bug report.

The cell is run again, to confirm the finding and to note the bytes of each reply. `server.py` plays
those replies back. The client is then run against it, and must show the same finding.
"""
