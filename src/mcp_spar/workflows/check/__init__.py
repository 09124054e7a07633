"""Shows a server's author how each host presents the server to its model.

`workflow.check` asks the server for its tools, takes each host through one conversation with it
behind the proxy, and turns the judge's differences into *findings*, each with a fix. A host that
did not get through its conversation is *skipped*, and nothing is concluded about it.
"""
