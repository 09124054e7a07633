"""A small task list to learn the protocol on. The option `data` names your own file of tasks."""

import json
import os
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from mcp_spar.base import files, limits
from mcp_spar.base.errors import InputError
from mcp_spar.host_configs import loose_json
from mcp_spar.host_configs.quirks import Quirk, Unreadable
from mcp_spar.protocol.json_syntax import syntax_problem
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, Json, RpcError
from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.toolset import Toolset

OPTIONS = ("data",)
SAMPLES = os.path.join(os.path.dirname(__file__), "workbench.json")
STATUSES = ("open", "in_progress", "done")
URI = "workbench://tasks"
# The text is escaped once more inside a message, which has to stay under its own limit.
MOST_BYTES = limits.MESSAGE_BYTES // 8
_FORGIVEN = {"comment", "trailing-comma", "single-quote", "bare-key", "duplicate-key"}

Query = Annotated[str, msgspec.Meta(description="Text to find in the id, title or notes.")]
Status = Annotated[str, msgspec.Meta(extra_json_schema={"enum": list(STATUSES)})]
TaskId = Annotated[str, msgspec.Meta(description="A task's id, such as T-101.")]


def build(options: Mapping[str, str]) -> Toolset:
    if options.get("data") == "":
        raise InputError("The workbench's data option is empty. Give it a file's name.")
    path = os.path.abspath(os.path.expanduser(options.get("data", SAMPLES)))
    workbench = Toolset(
        "workbench",
        server_name="mcp-spar-workbench",
        instructions="A read-only list of tasks. Search with list_tasks, then use get_task.",
        bad_arguments=lambda tool, problem: f"Invalid arguments for {tool}: {problem}.",
    )
    workbench.starters.append(lambda: _start_file(path))

    @workbench.tool(read_only=True)
    def list_tasks(query: Query | None = None, status: Status | None = None) -> str:
        """Lists the tasks, or those that match. Case and outer spaces are ignored."""
        if status is not None and _status(status) not in STATUSES:
            raise ToolError(f"Unknown status {status!r}. Use one of: {', '.join(STATUSES)}.")
        wanted = _folded(query or "")
        return _text(
            [
                task
                for task in _load(path)
                if (status is None or _status(task["status"]) == _status(status))
                and any(wanted in _folded(task.get(key) or "") for key in ("id", "title", "notes"))
            ]
        )

    @workbench.tool(read_only=True)
    def get_task(id: TaskId) -> str:
        """Gives one task."""
        for task in _load(path):
            if _folded(task["id"]) == _folded(id):
                return _text(task)
        raise ToolError(f"There is no task {id!r}. Use list_tasks to see the ids.")

    @workbench.tool(read_only=True)
    def read_task_snapshot() -> str:
        """Gives every task, as the resource does, for hosts that do not read resources."""
        return _text(_load(path))

    @workbench.resource(URI, mime_type="application/json")
    def tasks() -> str:
        """Every task."""
        try:
            return _text(_load(path))
        except ToolError as error:  # A resource has no `isError`.
            raise RpcError(INTERNAL_ERROR, str(error)) from None

    return workbench


def _start_file(path: str) -> None:
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. Name a file for the workbench's tasks.")
    if not os.path.lexists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(SAMPLES, "rb") as samples:
            files.write_whole(path, samples.read())


def _load(path: str) -> list[Json]:
    """The tasks as they are on disk now."""
    try:
        if os.path.getsize(path) > MOST_BYTES:
            raise ValueError(f"it is over the limit of {MOST_BYTES // 2**20} MiB")
        return _checked(_parsed(files.read_text(path)))
    except FileNotFoundError:
        problem = f"The data file {path} is missing. Put it back, or restart to get the samples."
    except OSError as error:
        problem = f"Cannot read the data file {path}: {error.strerror}."
    except InputError as error:
        problem = str(error)
    except RecursionError:
        problem = f"The data file {path} is broken: it is nested too deeply."
    except ValueError as error:
        problem = f"The data file {path} is broken: {error}. Correct it and call again."
    raise ToolError(problem)


def _parsed(text: str) -> Any:
    if not text.strip():
        raise ValueError("it is empty")
    with suppress(json.JSONDecodeError):
        return json.loads(text)
    quirks: list[Quirk] = []
    with suppress(Unreadable):
        value = loose_json.parse(text, quirks)
        if {quirk.kind for quirk in quirks} <= _FORGIVEN:
            return value
    raise ValueError(f"it is not valid JSON at {syntax_problem(text)}")


def _checked(value: Any) -> list[Json]:
    tasks = value.get("tasks") if isinstance(value, dict) else value
    if not isinstance(tasks, list):
        raise ValueError("it must hold an array of tasks")
    seen: set[str] = set()
    for number, task in enumerate(tasks, 1):
        if not isinstance(task, dict):
            raise ValueError(f"task {number} is not an object")
        for key in ("id", "title", "status"):
            if not isinstance(task.get(key), str) or not task[key].strip():
                raise ValueError(f'task {number} needs "{key}", as a string')
        if not isinstance(task.get("notes") or "", str):
            raise ValueError(f'the "notes" of task {number} must be a string')
        if _status(task["status"]) not in STATUSES:
            known = ", ".join(STATUSES)
            raise ValueError(f"task {number} has the status {task['status']!r}, not one of {known}")
        if (key := _folded(task["id"])) in seen:
            raise ValueError(f"two tasks have the id {task['id']!r}")
        seen.add(key)
    return tasks


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _status(text: str) -> str:
    return _folded(text).replace(" ", "_").replace("-", "_")


def _text(value: Any) -> str:
    """JSON with one task a line."""
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(f"  {_text(task)}" for task in value) + "\n]"
    return json.dumps(value, ensure_ascii=False)
