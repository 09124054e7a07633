"""Flaws in the modern era's caching, rounds, subscriptions, headers, errors and schemas."""

import asyncio
import json
import re
from contextlib import suppress

from tests.reference_client.client import ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns
from tests.reference_client.modern import ModernClient


@warns("honours-cache-hints", "cache-expires cache-expires-before-next-turn")
@fails("honours-cache-hints", "cache-private")
class CachesForEver(ModernClient):
    def is_fresh(self, page, received, tokens):
        return True


@warns("refreshes-tools", "cache-invalidated")
class TrustsTheTtlOverANotification(ModernClient):
    def on_notification(self, message):
        pass


@warns("restarts-listing", "stale-cursor")
class EndsTheListAtAnError(ModernClient):
    async def request(self, method, params):
        with suppress(Failure):
            return await super().request(method, params)
        return {"tools": []}


@warns("completes-rounds", "input-rounds")
class AnswersOneRound(ModernClient):
    def most_rounds(self):
        return 2


@fails("completes-rounds", "input-rounds")
class KeepsTheStateForTheNextCall(ModernClient):
    last = None

    def input_for(self, result):
        self.last = super().input_for(result)
        return self.last

    async def request(self, method, params):
        return await super().request(method, {**params, **(self.last or {})})


@fails("completes-rounds", "input-without-state")
class AlwaysSendsAState(ModernClient):
    def input_for(self, result):
        return {"requestState": "", **super().input_for(result)}


@fails("follows-protocol", "input-state-only")
class ParsesTheState(ModernClient):
    def input_for(self, result):
        return {"requestState": json.dumps(json.loads(result["requestState"]))}


@fails("completes-rounds", "input-state-only")
class TakesARoundForTheResult(ModernClient):
    def needs_input(self, result):
        return False

    def given(self, result):
        return {"seen": json.dumps(result.get("content", []))}


@fails("fills-defaults", "form-defaults")
class PrefersTheDefaults(ModernClient):
    def with_defaults(self, content, defaults):
        return content | defaults


@fails("fills-defaults", "form-defaults")
class SendsDefaultsAsText(ModernClient):
    def with_defaults(self, content, defaults):
        return {name: str(value) for name, value in defaults.items()} | content


@fails("succeeds", "listen-narrowed")
class NeedsEveryNotification(ModernClient):
    is_refused = False

    def on_notification(self, message):
        self.is_refused |= message["params"].get("notifications") == {}

    async def call(self, name, arguments):
        result = await super().call(name, arguments)
        if self.is_refused:
            raise Failure("client", "The server refused the subscription.")
        return result


@warns("no-storm", "listen-ended")
class SubscribesAgainAtOnce(ModernClient):
    async def pause_subscription(self):
        pass


@warns("recovers", "listen-dropped")
class TakesALostSubscriptionForALostServer(ModernClient):
    is_lost = False

    async def pause_subscription(self):
        self.is_lost = True
        await asyncio.Future()

    async def call(self, name, arguments):
        if self.is_lost:
            raise Failure("connection", "The connection is closed.")
        return await super().call(name, arguments)


@fails("subscribes-again", "listen-after-restart")
class SubscribesOnce(ModernClient):
    async def listen(self):
        if len(self.children) == 1:
            await super().listen()


@fails("follows-protocol", "input-without-state")
class SendsANullState(ModernClient):
    def input_for(self, result):
        return {"requestState": None} | super().input_for(result)


@warns("restarts-listing", "stale-cursor")
class KeepsThePagesOfItsFirstTry(ModernClient):
    def usable(self, tools):
        return tools[:2] + tools


@fails("mirrors-arguments", "header-parameters")
class MissesTheLookalike(ModernClient):
    def header_value(self, value):
        return value if str(value).startswith("=?") else super().header_value(value)


@fails("mirrors-arguments", "header-nested-parameter")
class MirrorsOnlyTheTopLevel(ModernClient):
    def parameter_headers(self, schema, arguments):
        headers = super().parameter_headers(schema, arguments)
        return {name: value for name, value in headers.items() if name != "Mcp-Param-Tenant"}


@fails("drops-invalid-tools", "header-annotation-invalid")
class KeepsInvalidTools(ModernClient):
    def has_valid_headers(self, schema):
        return True


@warns("lists-after-mismatch", "header-added")
class GivesUpAtAMismatch(ModernClient):
    async def after_mismatch(self):
        raise Failure("http", "The request was bad.")


@warns("picks-listed-version", "version-refused-once")
class NeverSendsAVersionTwice(ModernClient):
    probe = ReferenceClient.probe


@warns("no-storm", "version-only-legacy version-none-in-common")
class RepeatsARefusedVersion(ModernClient):
    async def probe(self):
        for _ in range(20):
            with suppress(Failure):
                return await super().probe()
        return await super().probe()


@warns("message-kept", "missing-capability")
class DropsTheBodyOfA400(ModernClient):
    def refusal(self, reply, body):
        return super().refusal(reply, "Bad Request")


@fails("rejects-result-type", "unknown-result-type")
class IgnoresTheResultType(ModernClient):
    def needs_input(self, result):
        return False


@fails("fetches-no-schema", "schema-network-ref")
class FetchesReferences(ModernClient):
    async def call(self, name, arguments):
        for url in re.findall(r'"\$ref": "(.*?)"', json.dumps(self.tools[name])):
            async with self.fetch("GET", url):
                pass
        return await super().call(name, arguments)


@warns("keeps-other-tools", "schema-unknown-dialect")
class LosesAllToolsForOneDialect(ModernClient):
    def usable(self, tools):
        return [] if "$schema" in json.dumps(tools) else tools


@warns("names-dialect", "schema-unknown-dialect")
class BlamesTheResultForTheDialect(ModernClient):
    def validate(self, value, schema):
        raise Failure("format", "The result is invalid.")
