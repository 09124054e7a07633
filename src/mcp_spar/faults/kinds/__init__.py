"""One fault a file. The file name is the `type` that a scenario writes."""
