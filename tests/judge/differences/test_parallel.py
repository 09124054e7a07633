"""Pairing the answers of parallel calls with the server's replies."""

from tests.reference_client.client import ReferenceClient
from tests.reference_client.trials import Trial, blame, judged


class LosesTheFirstOfFour(ReferenceClient):
    async def op_parallel(self, op):
        others = await super().op_parallel({**op, "count": 3, "each": None})
        return {"answers": [{"outcome": "error", "seen": "Sign-in failed."}, *others["answers"]]}


def test_a_call_that_failed_does_not_take_the_reply_of_one_that_succeeded():
    (cell,) = judged([Trial(LosesTheFirstOfFour, "oauth-rotation-parallel")]).values()
    causes = {check.cause for check in cell.checks if check.verdict == "fail"}
    assert (cell.verdict, causes) == ("warn", set()), blame(cell)
