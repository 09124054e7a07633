"""Flaws in checking a server's certificate."""

from tests.reference_client.client import ReferenceClient
from tests.reference_client.flaws.base import fails, warns


@fails("checks-certificate", "tls-untrusted tls-expired")
class VerifiesNothing(ReferenceClient):
    def tls(self):
        return False


@fails("checks-certificate", "tls-wrong-name")
class IgnoresTheName(ReferenceClient):
    def tls(self):
        context = super().tls()
        context.check_hostname = False
        return context


@fails("checks-certificate", "tls-trusted")
class SpeaksOnlyPlainHttp(ReferenceClient):
    async def op_connect(self, op):
        return await super().op_connect({**op, "url": op["url"].replace("https", "http")})


@warns("checks-certificate", "tls-expired")
class SaysOnlyThatTheFetchFailed(ReferenceClient):
    def failed(self, failure):
        return {"outcome": "error", "seen": "fetch failed"}
