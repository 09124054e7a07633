class Failure(Exception):
    """An error that the application can handle. Any other exception is a crash.

    `kind` is http, rpc, connection, stream, format, silence, exit or client.
    """

    def __init__(self, kind, text, *, status=None, headers=None, code=None):
        super().__init__(text)
        self.kind, self.status, self.headers, self.code = kind, status, headers or {}, code
