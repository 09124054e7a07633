from mcp_spar.clients.lines import CommandClient
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.runner.schedule import in_starting_order
from mcp_spar.scenarios.shaping import Shaping

CLIENTS = [CommandClient("a"), CommandClient("b")]


def order_of(*scenarios, most_waiting=2):
    cases = load_cases(scenarios, Shaping())
    cells = [Cell(client, case, "http") for client in CLIENTS for case in cases]
    ordered = in_starting_order(cells, most_waiting)
    return [f"{cell.client.name} {cell.case.launch.scenario.name}" for cell in ordered]


def test_a_cell_that_may_wait_is_first_and_one_that_does_not_apply_is_last():
    assert order_of("server-exit", "success", "http403", "sse-cut") == [
        *("a sse-cut", "b sse-cut", "a success", "b success"),
        *("a http403", "b http403", "a server-exit", "b server-exit"),
    ]


def test_many_waiting_cells_are_spread_among_the_quick_ones():
    order = order_of("success", "http403", "sse-cut", "wrong-id", most_waiting=0)
    is_slow = [name.endswith(("sse-cut", "wrong-id")) for name in order]
    assert is_slow == [True, False, True, False, True, True, False, False]


def test_a_lost_reply_starts_before_an_equal_retry_after():
    assert order_of("http503", "sse-cut")[:2] == ["a sse-cut", "b sse-cut"]
