"""Streamable HTTP, and the old HTTP+SSE transport, on aiohttp's low-level server."""
