"""The features, one module for each section of the report. Each has a list `FEATURES`."""
