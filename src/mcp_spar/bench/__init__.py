"""Testing clients: the runner, the checks and the reports.

A cell is one client in one scenario on one transport. The runner saves what happened as the cell's
record, and only then is the record judged, by checks that are pure functions of it.
"""
