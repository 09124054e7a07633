"""Command lines written for a shell, which no host uses, and docker's and cmd's own pitfalls."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence

from mcp_spar.base import system
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.find_program import search
from mcp_spar.protocol.target import StdioTarget

_SHELLS = ("sh", "bash", "zsh", "fish", "dash", "cmd", "powershell", "pwsh", "wsl", "ssh")
_LAUNCHERS = ("npx", "uvx", "uv", "node", "python", "python3", "docker", "bunx", "cmd", "deno")
_CMD_SCRIPTS = ("npx", "npm", "pnpm", "yarn")
_OPERATORS = ("&&", "||", "|", ">", "2>", "2>&1", "2>/dev/null")
# The argument after one of these may hold spaces.
_TAKES_TEXT = ("-c", "-e", "--eval", "-command", "/c", "--stdio", "--header", "-h", "--args")
_DOCKER_SWITCHES = ("--rm", "--init", "--privileged", "--read-only", "--quiet", "--publish-all")
_DOCKER_LONG = {"--interactive": "i", "--tty": "t", "--detach": "d"}
_UNESCAPED = {"\t": "\\t", "\b": "\\b", "\n": "\\n", "\r": "\\r", "\f": "\\f"}


def check(draft: ExaminedServer) -> None:
    _control_characters(draft)
    if draft.words:
        _whole_line(draft)
        _joined_arguments(draft)
        _shell_operators(draft, draft.words)
        _cmd(draft)
        _docker(draft)


def program_name(word: str) -> str:
    return re.sub(r"\.(exe|cmd|bat)$", "", re.split(r"[\\/]", word)[-1].lower())


def runs_a_shell(words: Sequence[str]) -> bool:
    """Whether a shell gets a line to interpret; `bash script.sh` is not that."""
    names = [program_name(word) for word in words]
    takes_line = any(re.fullmatch(r"(?i)-[a-z]*c|/[ck]|-command", word) for word in words)
    return any(name in _SHELLS for name in names) and (takes_line or names[0] in ("ssh", "wsl"))


def split_line(line: str) -> list[str]:
    """Splits as a shell would, but with a Windows path's backslashes left in."""
    try:
        return shlex.split(line if "\\ " in line else line.replace("\\", "\\\\"))
    except ValueError:
        return line.split()


def _as_written(draft: ExaminedServer) -> str:
    words = draft.quoter.entry(draft.words)
    show = json.JSONEncoder(ensure_ascii=False).encode
    if draft.host.command_array or not draft.is_from_file:
        return f"the command {show(words)}"
    return f"`command` {show(words[0])} with `args` {show(words[1:])}"


def _control_characters(draft: ExaminedServer) -> None:
    for field, text, put in draft.texts():
        escapes = [escape for control, escape in _UNESCAPED.items() if control in text]
        is_path = field in ("command", "command[0]", "cwd", "envFile") or re.fullmatch(
            r"(?s)(?:--[\w-]+=)?[A-Za-z]:[\\\t\b\n\r\f].*|[\w.\\\t\b\n\r\f-]+\.\w{1,4}|\S*\x08\S*",
            text,
        )
        if escapes and is_path and text == text.rstrip():
            put(text.translate(str.maketrans(_UNESCAPED)))
            message = (
                f"`{field}` holds a control character: a single backslash made "
                f"{' and '.join(escapes)} an escape."
            )
            quotes = ", or single quotes" if draft.host.format == "toml" else ""
            draft.corrected(message, f"Double each backslash, or use forward slashes{quotes}.")


def _exists(draft: ExaminedServer, word: str) -> bool:
    target = draft.target()
    folder = target.cwd if isinstance(target, StdioTarget) else None
    path = os.path.expanduser(word) if "\0" not in word else ""
    return os.path.exists(os.path.join(folder or "", path)) or bool(shutil.which(path))


def _whole_line(draft: ExaminedServer) -> None:
    line, *rest = draft.words
    target = draft.target()
    if not isinstance(target, StdioTarget) or _exists(draft, target.command[0]):
        return
    words, assigned = split_line(line), {}
    # An unquoted path with spaces may come first.
    for end in range(len(words), 1, -1):
        if os.path.isfile(" ".join(words[:end])):
            words[:end] = [" ".join(words[:end])]
            break
    while len(words) > 1 and (pair := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0])):
        assigned[pair[1]] = pair[2]
        del words[0]
    if not words or not words[0] or words == [line] or os.path.isdir(words[0]):
        return
    first = words[0]
    if set(words) & set(_OPERATORS) and not runs_a_shell(words):
        _shell_operators(draft, words)
        return
    is_program = (
        first in _LAUNCHERS or _exists(draft, first) or ("\0" not in first and search(draft, first))
    )
    if not (is_program or "".join(words[1:2]).startswith("-")):
        return
    draft.words = words + rest
    if assigned:
        draft.fields[draft.host.env_key] = assigned | draft.fields.get(draft.host.env_key, {})
    draft.target()
    what = "the arguments are inside `command`" if words[1:] else "`command` has quotes or spaces"
    fix = f"Split it into {_as_written(draft)}"
    if assigned:
        what = "`command` sets variables"
        fix += f", and put {', '.join(assigned)} in `{draft.host.env_key}`"
    message = f"No program has that whole name: {what}, and no shell is there to split it."
    draft.needs_a_shell(message, f"{fix}.")


def _joined_arguments(draft: ExaminedServer) -> None:
    words = draft.words
    if runs_a_shell(words):
        return
    mended, places = words[:1], []
    for index, word in enumerate(words[1:], 1):
        parts = split_line(word)
        follows_flag = words[index - 1].startswith("-") and words[index - 1] not in ("-y", "--yes")
        is_flag_and_value = re.match(r"--?[A-Za-z][\w-]* +\S", word)
        is_words = len(parts) > 1 and not follows_flag and not re.search(r"[{(;]", word)
        is_line = is_words and (
            any(re.match(r"--?[A-Za-z]", part) for part in parts[1:])
            or (index == 1 and (os.path.isfile(parts[0]) or parts[0] in ("run", "serve")))
        )
        is_text = words[index - 1].lower() in _TAKES_TEXT or (follows_flag and "=" in word)
        if (is_flag_and_value or is_line) and not is_text and not _exists(draft, word):
            value = word.partition(" ")[2].strip()
            mended += [parts[0], value] if is_flag_and_value and _exists(draft, value) else parts
            places.append(str(index))
        else:
            mended.append(word)
    if places:
        draft.words = mended
        draft.target()
        message = f"Argument {' and '.join(places)} holds several arguments, which arrive as one."
        draft.corrected(message, f"Give each its own item: {_as_written(draft)}.")


def _shell_operators(draft: ExaminedServer, words: list[str]) -> None:
    operator = next((word for word in words if word in _OPERATORS), None)
    if operator and not runs_a_shell(words):
        message = f"The command line has `{operator}`, but no shell is there to act on it."
        draft.fail("config", message, "Put the line in a script, and name that script here.")


def _cmd(draft: ExaminedServer) -> None:
    program, *rest = draft.words
    name = program_name(program)
    if name == "cmd" and rest and rest[0].upper() in ("C:/", "C:\\", "C:"):
        draft.set_word(1, "/c")
        message = f"`cmd` is followed by {rest[0]}: a shell such as Git Bash rewrote its /c switch."
        draft.corrected(message, f"Write /c in its place: {_as_written(draft)}.")
        return
    in_full = program.lower().endswith((".cmd", ".bat"))
    is_script = in_full or (system.WINDOWS and name in _CMD_SCRIPTS)
    if is_script and not draft.host.runs_cmd_scripts:
        draft.words = ["cmd", "/c", program, *rest]
        message = (
            f"{program} is a .cmd script, which some versions of {draft.title} cannot start on "
            f"Windows ({'EINVAL' if in_full else 'ENOENT'})."
        )
        draft.corrected(message, "Start it with `cmd /c`, or give `node` the script.", "warning")


def _docker(draft: ExaminedServer) -> None:
    words = draft.words
    if program_name(words[0]) not in ("docker", "podman", "nerdctl") or "compose" in words[:3]:
        return
    verb = next((index for index, word in enumerate(words) if word in ("run", "exec")), None)
    if verb is None:
        return
    kept, letters, at = [], "", verb + 1
    # The options end at the image's name; a -t after that is the server's own.
    while at < len(words) and words[at].startswith("-"):
        word, at = words[at], at + 1
        flag, _, value = word.partition("=")
        if flag in _DOCKER_LONG:
            letters += _DOCKER_LONG[flag] if value != "false" else ""
        elif re.fullmatch("-[itdPq]+", word):
            letters += word
            kept += [f"-{rest}"] if (rest := re.sub("[-itd]", "", word)) else []
        elif value or word in _DOCKER_SWITCHES or re.fullmatch(r"-\w.+", word):
            kept.append(word)
        else:
            kept, at = kept + words[at - 1 : at + 1], at + 1
    problems = {
        "-t needs a terminal, which a host does not give": "t" in letters,
        "-d detaches the container from the host's pipes": "d" in letters,
        "without -i the server's stdin is closed, so it exits at once": "i" not in letters,
    }
    if found := [problem for problem, holds in problems.items() if holds]:
        draft.words = [*words[: verb + 1], "-i", *kept, *words[at:]]
        message = f"In `{program_name(words[0])} {words[verb]}`, {'; '.join(found)}."
        draft.corrected(message, f"Of -i, -t and -d, use only -i: {_as_written(draft)}.")
        # Launching the corrected line could pull an image, which the original never did.
        draft.skip("Not launched. Correct the line, and run the doctor again.")
