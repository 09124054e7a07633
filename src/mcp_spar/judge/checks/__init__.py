"""Checks: pure functions from a cell's evidence to a verdict. One a file, in `kinds/`."""
