"""Flaws in following a call that became a task."""

import asyncio
import json
from contextlib import suppress

from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns
from tests.reference_client.modern import ModernClient


@fails("follows-task", "task-completes task-needs-input task-lost-in-restart")
class TakesTheTaskForTheResult(ModernClient):
    async def follow(self, task):
        return {**task, "result": {"content": []}}


@warns("follows-task", "task-completes")
class PollsAtOnce(ModernClient):
    async def pause_polling(self, task):
        await asyncio.sleep(0.02)


@fails("follows-task", "task-fails task-cancelled-by-server")
class TakesAnyEndForSuccess(ModernClient):
    def outcome_of(self, task):
        return task.get("result", {"content": []})


@fails("follows-task", "task-tool-error")
class TakesCompletedForSuccess(ModernClient):
    def given(self, result):
        return {"seen": json.dumps(result["content"])}


@warns("follows-task", "task-expires task-lost")
class PollsOnAfterAnError(ModernClient):
    errors = 0

    async def poll(self, task):
        try:
            return await super().poll(task)
        except Failure:
            self.errors += 1
            if self.errors > 4:
                raise
        return task


@warns("cancels-task", "task-cancelled")
class LeavesTheTaskRunning(ModernClient):
    async def cancel_task(self, task_id):
        pass


@fails("cancels-task", "task-cancelled")
class CancelsTheRequest(ModernClient):
    call_id = None

    def serialize(self, message):
        self.call_id = message["id"] if message["method"] == "tools/call" else self.call_id
        return super().serialize(message)

    async def cancel_task(self, task_id):
        await self.notify("notifications/cancelled", {"requestId": self.call_id})


@fails("cancels-task", "task-cancelled")
class CancelsBothWays(CancelsTheRequest):
    async def cancel_task(self, task_id):
        await super().cancel_task(task_id)
        await ModernClient.cancel_task(self, task_id)


@fails("cancels-task", "task-cancelled")
class CancelsWithoutTheExtension(ModernClient):
    def meta_for(self, method, request_id):
        declares = method != "tasks/cancel"
        return (super() if declares else super(ModernClient, self)).meta_for(method, request_id)

    async def cancel_task(self, task_id):
        with suppress(Failure):
            await super().cancel_task(task_id)


@fails("follows-task", "task-needs-input")
@fails("completes-rounds", "input-rounds")
class SendsAnEmptyForm(ModernClient):
    def with_defaults(self, content, defaults):
        return {}


@warns("keeps-forms", "form-defaults")
@warns("follows-task", "task-needs-input")
@warns("completes-rounds", "input-rounds")
class DeclinesForItsUser(ModernClient):
    def input_for(self, result):
        more = super().input_for(result)
        return more | {"inputResponses": {k: {"action": "decline"} for k in more["inputResponses"]}}
