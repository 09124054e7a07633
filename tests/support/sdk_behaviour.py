"""What each pinned SDK is known to do at a tool call: the outcome of each call, and the verdict."""

from tests.support.command import run_cells

_WORKS = ("result result", "pass")
_REFUSED = ("error error", "pass")
_RECOVERS = ("error result", "pass")
_CRASHES = ("crash not-reached", "fail")
_WAITS = ("no-answer result", "warn")
_WAITS_FOR_ITS_TIMEOUT = ("no-answer result", "info")
_LEAVES_THE_RESTART = ("error error", "pass")

CLIENTS = ("python-sdk@2.4.1", "python-sdk@1.30.0", "ts-sdk@2.6.0", "ts-sdk@1.32.3")
KNOWN = {
    ("success", "http"): (_WORKS,) * 4,
    ("success", "stdio"): (_WORKS,) * 4,
    ("http403", "http"): (("error error", "warn"), _CRASHES, _REFUSED, _REFUSED),
    ("http503", "http"): (("error error", "warn"), _CRASHES, _REFUSED, _REFUSED),
    ("connection-reset", "http"): (_CRASHES, _CRASHES, _RECOVERS, _RECOVERS),
    ("sse-cut", "http"): (_RECOVERS, _WAITS, _WAITS, _WAITS),
    ("html-reply", "http"): (_RECOVERS, _WAITS, _RECOVERS, _RECOVERS),
    ("wrong-id", "http"): (_WAITS,) * 4,
    ("wrong-id", "stdio"): (_WAITS, _WAITS, _WAITS_FOR_ITS_TIMEOUT, _WAITS),
    ("stdout-not-utf8", "stdio"): (_WORKS, _CRASHES, _WORKS, _WORKS),
    ("server-exit", "stdio"): (_LEAVES_THE_RESTART,) * 4,
    ("stdout-noise", "stdio"): (_WORKS,) * 4,
}


def assert_as_known(out, clients):
    words = [word for client in clients for word in ("--client", client)]
    cells = run_cells(out, *{scenario for scenario, _ in KNOWN}, *words)
    measured = {
        (f"{cell['client']}@{cell['version']}", cell["scenario"], cell["transport"]): (
            " ".join(step["outcome"] for step in cell["steps"]),
            cell["verdict"],
        )
        for cell in cells
        if cell["verdict"] != "n/a"
    }
    expected = {
        (client, *place): row[CLIENTS.index(client)]
        for place, row in KNOWN.items()
        for client in clients
    }
    assert measured == expected
