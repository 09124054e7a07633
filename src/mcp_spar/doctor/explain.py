"""Turns a failure of our MCP client into a cause and a fix."""

import errno
import os
import re
import signal
from contextlib import suppress

from mcp_spar.base.text import count_of, some_of
from mcp_spar.doctor import explain_http
from mcp_spar.doctor.checks.command_line import program_name
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.findings import FindingStage, Severity
from mcp_spar.host_configs import variables
from mcp_spar.host_configs.resolve import startup_limit
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.evidence import ConnectionLog
from mcp_spar.protocol.target import StdioTarget
from mcp_spar.protocol.values import list_at

SCRIPT_BYTES = 1024 * 1024
_DOWNLOADERS = ("npx", "uvx", "bunx", "pnpx", "pipx", "docker")
# What a runtime prints as it dies -> the fix.
_LAST_WORDS = {
    r"No module named|ModuleNotFoundError": "A Python module is missing. Name the python of the "
    "environment that has it, by its absolute path, or install it.",
    r"Cannot find (module|package)|MODULE_NOT_FOUND": "A script or package is missing. Check the "
    "path, and run the server's install and build steps.",
    r"npm (ERR!|error).*404|No solution found": "The package was not found. Check its name.",
    r"EADDRINUSE|Address already in use": "Its port is taken. Stop the other copy of it.",
    r"connect to the [Dd]ocker": "Start Docker.",
    r"EBADENGINE|Unsupported engine": "It needs a newer Node.js; give that one's absolute path.",
    r"(?im)^usage:|unrecognized arguments|unknown option|no such (option|command)": "It refused "
    "its arguments. Correct them.",
}
_LISTENS = re.compile(r"(?i)(listening|running|serving|started).{0,40}(https?://|port )")


def failure(draft: ExaminedServer, failed: failures.McpFailure, stage: FindingStage) -> None:
    """`stage` is how far the visit had got."""
    evidence = failed.evidence
    if isinstance(failed, failures.LaunchFailed):
        stage, message, fix = "launch", str(failed), "Check the command."
        if failed.errno == errno.ENOEXEC:
            fix = "Give the script a #! line, or name its interpreter as the command."
    elif isinstance(failed, failures.Exited):
        message, fix = _exit(draft, failed, stage)
        stage = "launch" if stage == "handshake" else stage
    elif isinstance(failed, failures.NoAnswer):
        message, fix = _silence(draft, failed, stage)
    elif isinstance(failed, failures.NoCommonRevision):
        theirs = draft.quoter.quote(", ".join(failed.theirs)) or "others"
        message = f"No common protocol revision: the server speaks {theirs}"
        message += f", and was offered {', '.join(failed.ours)}."
        fix = "Update the server or its SDK to a published revision, or update the host."
    elif isinstance(failed, failures.BadReply):
        what = {"handshake": "handshake", "discovery": "tool list"}.get(stage, "result")
        message = f"The server's {what} is invalid: {draft.quoter.quote(failed.problem)}."
        fix = "That is a bug in the server; `mcp-spar call --transcript` shows what it sent."
    elif isinstance(failed, failures.ErrorReply):
        message = f"The server refused {failed.method}. {draft.quoter.quote(str(failed))}"
        fix = withheld_variables(draft, failed.message) or "Act on the server's message."
    elif isinstance(failed, failures.InputRequired):
        draft.notes.append(
            f"{failed.method} asks for the user's input, which only a host can give."
        )
        return
    else:
        message, fix = explain_http.cause_and_fix(draft, failed, stage == "handshake")
        stage = "launch" if isinstance(failed, failures.Unreachable) else stage
    if evidence.stderr.strip():
        message += f"\nThe end of its stderr:\n{draft.quoter.tail(evidence.stderr)}"
    elif isinstance(failed, failures.Exited):
        message += " It wrote nothing to stderr."
    is_refusal = isinstance(failed, failures.Exited | failures.ErrorReply) or (
        isinstance(failed, failures.HttpStatus) and failed.status in (400, 403)
    )
    if draft.lacks and is_refusal:
        draft.notes.append(f"It was tried without {draft.lacks[0]}, which may explain: {message}")
        return
    draft.find(stage, "error", message, fix)
    noise(draft, evidence, "error", "handshake" if stage == "launch" else stage)


def noise(
    draft: ExaminedServer,
    evidence: ConnectionLog,
    severity: Severity,
    stage: FindingStage = "handshake",
) -> None:
    if not evidence.noise:
        return
    is_remote = not draft.words
    line, count = draft.quoter.quote(evidence.noise[0], 200), evidence.noise_count
    what = f"{count_of(count, 'event')} to its stream" if is_remote else ""
    message = (
        f"The server wrote {what or count_of(count, 'line') + ' to stdout'} that "
        f"{'is' if count == 1 else 'are'} not JSON-RPC. Hosts show that as a JSON error, and "
        f"some give up. The first:\n{line}"
    )
    fix = "The server must log to stderr; stdout is only for messages. Look for a quiet option."
    if line.lower().startswith("content-length:"):
        fix = "The server frames messages as a language server does. MCP wants one JSON a line."
    elif line in ("{", "["):
        fix = "The server spreads its JSON over several lines. Each message must be one line."
    elif evidence.noise[0].startswith("\ufeff"):
        fix = "The line starts with a byte-order mark. The server must write UTF-8 without one."
    elif line.startswith("{") and "\ufffd" in evidence.noise[0]:
        fix = "The message is not UTF-8. Set the server's stdout to that; for Python, PYTHONUTF8=1."
    elif '"jsonrpc"' in evidence.noise[0] and not line.startswith("{"):
        severity = "error"
        fix = f"Text with no newline ran into a message, which a host then loses. {fix}"
    draft.find(stage, severity, message, "It must send only JSON." if is_remote else fix)


def slowness(draft: ExaminedServer, seconds: float) -> None:
    limit = startup_limit(draft.fields, draft.host, os.environ)
    earlier = startup_limit(draft.fields, draft.host, os.environ, older=True)
    message = f"The server took {seconds:.1f} s to start, over "
    severity: Severity
    if limit is not None and seconds > limit:
        severity, message = "error", f"{message}{draft.title}'s limit of {limit:g} s."
    elif earlier is not None and seconds > earlier:
        severity = "warning"
        message += f"the {earlier:g} s start-up limit of older versions of {draft.title}."
    else:
        return
    fix, corrects = _more_time(draft), bool(draft.host.startup_keys)
    if corrects:
        key = _limit_key(draft)
        value = round(max(30, 2 * seconds) / draft.host.startup_keys[key])
        outer, _, inner = key.partition(".")
        draft.fields[outer] = {**draft.fields[outer], inner: value} if inner else value
    draft.find("handshake", severity, message, fix, corrects)


def modern_only(draft: ExaminedServer, is_sure: bool) -> None:
    revision = draft.offer.revision if draft.offer else "the modern revision"
    speaks = "does not speak here by default" if is_sure else "is not known to speak"
    message = f"No common protocol revision: the server speaks only {revision}, which "
    fix = "Have the server answer `initialize` too, or update the host."
    if draft.host.modern_switch:
        fix += f" {draft.host.modern_switch}"
    draft.find(
        "handshake", "error" if is_sure else "warning", f"{message}{draft.title} {speaks}.", fix
    )


def withheld_variables(draft: ExaminedServer, said: str) -> str | None:
    """The fix, if the server names a variable that is set here and that its host holds back.

    Trying again with the whole environment would tell more, but would hand the server
    credentials that its host keeps from it.
    """
    target = draft.target()
    if not isinstance(target, StdioTarget):
        return None
    withheld = {name for name in os.environ if name not in target.environment() and len(name) > 3}
    names = sorted(withheld & set(re.findall(r"\w+", said)))
    for word in target.command[1:] if withheld and not names else ():
        if os.path.isfile(path := os.path.join(target.cwd or "", word)):
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as script:
                names += sorted(withheld & set(re.findall(r"\w+", script.read(SCRIPT_BYTES))))
        else:
            names += sorted(withheld & set(re.findall(r"\w+", word)))
    if not names:
        return None
    cause = (
        f"Your shell has {some_of(names, 5)}, but {draft.title} does not pass that on to servers."
    )
    draft.is_corrected = True
    if "env_vars" in draft.host.entry_keys:
        draft.fields["env_vars"] = [*list_at(draft.fields, "env_vars"), *names]
        return f"{cause} Add it to `env_vars`."
    env = draft.fields.setdefault(draft.host.env_key, {})
    env |= {name: variables.reference(draft.host, name) or os.environ[name] for name in names}
    return f"{cause} Add it to the entry's `{draft.host.env_key}`."


def _exit(draft: ExaminedServer, failed: failures.Exited, stage: FindingStage) -> tuple[str, str]:
    code, stderr = failed.exit_code, failed.evidence.stderr
    when = "at start, before the handshake" if stage == "handshake" else f"during {failed.method}"
    if code is None:
        how = "closed its stdin or stdout"
    elif code < 0:
        how = f"was ended by signal {-code} ({signal.strsignal(-code)})"
    else:
        how = f"{'crashed' if code else 'ended'} with exit code {code}"
    known = (fix for words, fix in _LAST_WORDS.items() if re.search(words, stderr))
    fix = withheld_variables(draft, stderr) if not (advice := next(known, None)) else advice
    if fix is None and code == 0 and stage == "handshake":
        fix = "It must keep reading stdin. Check that the arguments start its MCP stdio mode."
    elif fix is None:
        fix = (
            "Act on its stderr." if stderr.strip() else "Run the command in a terminal to see why."
        )
        if draft.host.inherits is not None:
            key = "env_vars" if "env_vars" in draft.host.entry_keys else draft.host.env_key
            fix += f" If it works in a shell, it may need a variable that {draft.title} does not"
            fix += f" pass on; add that to `{key}`."
    return f"The server {how} {when}.", fix


def _silence(
    draft: ExaminedServer, failed: failures.NoAnswer, stage: FindingStage
) -> tuple[str, str]:
    evidence = failed.evidence
    message = f"The server was silent: no answer to {failed.method} in {failed.seconds:g} s."
    limit = startup_limit(draft.fields, draft.host, os.environ)
    if stage == "handshake" and limit:
        message += f" {draft.title}'s start-up limit is {limit:g} s."
    if evidence.unfinished_line.strip():
        line = draft.quoter.quote(evidence.unfinished_line, 200)
        message += f" Its stdout ends with no newline:\n{line}"
        return message, "If that is a question, switch it off. A message must end in a newline."
    if evidence.strays:
        message += " It sent an answer with an id that no request had."
        return message, "That is a bug in the server: it must return each request's id unchanged."
    if stage != "handshake" or not draft.words:
        return message, "Look at the server's log. --timeout makes the doctor wait longer."
    if _LISTENS.search("\n".join([evidence.stderr, *evidence.noise])) or any(
        line.startswith("http://") for line in evidence.noise
    ):
        fix = "It seems to serve HTTP, not stdio. Choose its stdio mode, or give the host its URL."
        return message, fix
    fix = "Check that the command starts an MCP server on stdio, and that it flushes stdout."
    if limit is None or limit > failed.seconds:
        fix += " A host may wait longer than the doctor did; try a higher --timeout."
    return message, f"{fix} If it is only slow: {_more_time(draft)}"


def _limit_key(draft: ExaminedServer) -> str:
    keys = draft.host.startup_keys
    if isinstance(draft.fields.get("timeout"), dict) and "timeout.startup" in keys:
        return "timeout.startup"
    return next((key for key in keys if key in draft.fields), next(iter(keys)))


def _more_time(draft: ExaminedServer) -> str:
    host, fix = draft.host, "Make it start sooner"
    if draft.words and program_name(draft.words[0]) in _DOWNLOADERS:
        fix = f"Install it first, as {program_name(draft.words[0])} downloads it on first use"
    if host.startup_keys:
        return f"{fix}, or raise `{_limit_key(draft)}`."
    if host.startup_variable:
        return f"{fix}, or raise {host.startup_variable} (in ms) where {host.title} starts."
    return f"{fix}."
