"""Where each flawed bridge must be caught. They run as programs, so they live in another module."""

from tests.reference_client import bridges
from tests.reference_client.flaws.base import fails, warns

for _flaw, _scenarios in {
    bridges.DropsInstructions: "bridge-greeting",
    bridges.DeclaresOnlyTools: "bridge-greeting bridge-resources",
    bridges.DeclaresNothingToTheServer: "bridge-questions",
    bridges.DropsOutputSchema: "bridge-tool-fields",
    bridges.CallsEveryToolReadOnly: "bridge-result-fields",
    bridges.CallsNoToolDestructive: "bridge-result-fields",
    bridges.ForbidsArguments: "bridge-tool-fields",
    bridges.DropsResultMeta: "bridge-result-fields bridge-greeting",
    bridges.DropsRequestMeta: "success bridge-progress bridge-prompts",
    bridges.DropsPromptArguments: "bridge-prompts",
    bridges.ReadsOnePageOfResources: "bridge-resources",
    bridges.DropsNotifications: "bridge-progress bridge-log bridge-list-change",
    bridges.AnswersTheServerItself: "bridge-questions",
    bridges.RewordsSampling: "bridge-questions",
    bridges.MakesEveryErrorInternal: "bridge-error-fields",
    bridges.DropsErrorData: "bridge-error-fields rpc-error",
    bridges.MakesErrorsToolErrors: "bridge-error-fields",
    bridges.SwallowsErrors: "bridge-error-fields",
    bridges.LogsToStdout: "success",
    bridges.DropsAnnotations: "success bridge-tool-fields",
}.items():
    fails("keeps-messages", _scenarios)(_flaw)

fails("keeps-forms", "bridge-questions")(bridges.AcceptsADeclinedForm)
warns("keeps-messages", "success")(bridges.AsksForAnOldRevision)
warns("keeps-messages", "bridge-newest-revision")(bridges.KnowsNoModernEra)
warns("frees-servers", "bridge-clients-leave")(bridges.KeepsEveryServer)
fails("succeeds", "bridge-two-clients")(bridges.SharesOneServer)
warns("recovers", "bridge-client-after-exit")(bridges.SharesOneServer)
warns("cancels", "cancelled-call")(bridges.DropsCancellations)
fails("no-crash", "rpc-error")(bridges.DiesOfAnError)
warns("answers", "server-exit")(bridges.OutlivesItsServerInSilence)
warns("ends-child", "outlives-stdin")(bridges.LeavesItsServer)
fails("new-session", "session-lost")(bridges.KeepsADeadSession)
