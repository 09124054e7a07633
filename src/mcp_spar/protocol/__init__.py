"""JSON-RPC, framing and the revision table. Nothing here does I/O."""
