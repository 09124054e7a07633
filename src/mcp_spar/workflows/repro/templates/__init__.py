"""Programs that `repro` copies into its folder. They cannot import mcp-spar."""
