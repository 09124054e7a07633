"""From a record to its differences, checks and verdicts. Everything here is a pure function."""
