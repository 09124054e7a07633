"""A caller of the control API of a `serve --http` process."""

import json
import re

from tests.support.peers import HttpCaller

JSON = {"Content-Type": "application/json"}


class Controls(HttpCaller):
    def __init__(self, server):
        super().__init__(re.search(r"controls: (\S+)", server.stderr)[1])

    def __call__(self, method, path, body=None, status=200):
        """A body of bytes goes as it is."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        reply = self.fetch(method, f"/api/{path}", data, JSON)
        assert reply.status == status, reply.body
        return reply.json
