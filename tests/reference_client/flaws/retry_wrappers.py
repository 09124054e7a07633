"""Wrappers that try any call again after one kind of failure, a write included."""

from tests.reference_client.client import ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails


class RetryWrapper(ReferenceClient):
    retried: str

    async def call(self, name, arguments):
        try:
            return await super().call(name, arguments)
        except Failure as failure:
            if failure.kind != self.retried:
                raise
        return await super().call(name, arguments)


@fails("not-repeated", "write-reply-lost")
class RetriesAfterAStatus(RetryWrapper):
    retried = "http"


@fails("not-repeated", "write-reply-lost")
class RetriesAfterAReset(RetryWrapper):
    retried = "connection"
