"""The release gate for a server's author.

`workflow.check` looks at the server itself, and then puts it behind the proxy for each host. In the
*rehearsal* a host calls every tool with generated arguments, and a *stand-in* answers. A *flow* is
the author's own steps, which reach the real server. All that differs is a *finding*, with a fix.
A host that did not get through its conversation is *skipped*, and nothing is concluded about it.
"""
