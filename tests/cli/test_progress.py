from unittest import mock

from mcp_spar.cli.progress import ProgressBar
from mcp_spar.clients.lines import CommandClient
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.scenarios.shaping import Shaping


def test_a_log_is_told_the_time_left_now_and_then(capsys):
    running, skipped = load_cases(["success", "server-exit"], Shaping())
    client = CommandClient("a")
    cells = [Cell(client, running, "http", inputs=str(n)) for n in range(100)]
    cells.append(Cell(client, skipped, "http"))
    progress = ProgressBar()
    with mock.patch("time.monotonic", side_effect=range(0, 1000, 6)):
        progress.started(cells)
        for cell in cells[:10]:
            progress.finished(cell.blank_record())
    assert capsys.readouterr().err.splitlines() == [
        "5 of 100 cells are done, about 10 min left.",
        "10 of 100 cells are done, about 9 min left.",
    ]
