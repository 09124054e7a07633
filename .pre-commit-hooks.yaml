- id: mcp-spar-check
  name: mcp-spar check
  description: Checks an MCP server and its contract with no host. The server is named in mcp-spar.toml.
  entry: mcp-spar check --no-hosts
  language: python
  pass_filenames: false
  always_run: true
