"""`make bench`: mcp-spar beside its peers, interleaved in one run. Only its ratios count."""
