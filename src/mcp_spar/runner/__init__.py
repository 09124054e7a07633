"""Takes clients through cells, and records what happened.

A cell is one client in one scenario on one transport. Its record is saved before it is judged.
"""
