from mcp_spar.cli import main

main()
