"""npm `supergateway`, as a bridge from stdio to HTTP.

The other direction is left out, since it listens on every interface and has no option against that.
"""

from mcp_spar.clients.bridges.bridge import NodeBridge

VERSION = "4.0.0"


class Supergateway(NodeBridge):
    packages, pinned = ["supergateway"], VERSION
    lines = {"http": "supergateway --streamableHttp {url}"}


create = Supergateway
