"""The parts of the probe toolset: handles, markers, and the documents that it searches."""
