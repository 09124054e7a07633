"""Whether the host can find and run the program, and where it really is if not."""

import os
from pathlib import Path

from mcp_spar.base import system
from mcp_spar.doctor.checks.paths import found_elsewhere, is_windows_path, near_miss
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.find_program import OWN_FOLDER, search, which
from mcp_spar.protocol.target import StdioTarget

_COMES_WITH = {"npx": "Node.js", "node": "Node.js", "uvx": "uv", "bunx": "Bun", "docker": "Docker"}


def check(draft: ExaminedServer) -> None:
    target = draft.target()
    if not isinstance(target, StdioTarget):
        return
    program = target.command[0]
    if "\0" in program or is_windows_path(program) or (program == "cmd" and not system.WINDOWS):
        message = f"The program {program} was not found: it is for Windows, and this system is not."
        draft.fail("launch", message, "Correct the command, or run the doctor on that machine.")
        return
    found = (_by_path if os.path.dirname(program) else _by_name)(draft, target, program)
    if found:
        _interpreter(draft, found)


def _by_name(draft: ExaminedServer, target: StdioTarget, name: str) -> str | None:
    in_shell, sets_path = which(name, None), "PATH" in draft.fields.get(draft.host.env_key, {})
    if found := which(name, target.environment().get("PATH", os.defpath)):
        if sets_path or not in_shell or os.path.samefile(found, in_shell):
            return found
        # A desktop host's PATH is our guess. It must not start a copy that the user has shut out.
        if os.path.dirname(found) in map(os.path.abspath, os.get_exec_path()):
            draft.notes.append(
                f"Your shell runs {in_shell}, but {draft.title} may find {found}, so that one is "
                "examined. An absolute path settles which."
            )
            return found
    found = search(draft, name)
    if found is None:
        message = f"The program {name} was not found, on the PATH or in the usual folders."
        fix = f"Install {_COMES_WITH.get(name, 'it')}, or give its absolute path as the command."
        draft.fail("launch", message, fix)
        return None
    draft.set_word(0, found)
    fix = f"Give the absolute path, {found}."
    if in_shell and sets_path:
        message = f"The program {name} is not on the PATH that the entry sets. It is at {found}."
        draft.find("launch", "error", message, fix, corrects=True)
    elif in_shell:
        message = (
            f"{name} is at {found}, on your shell's PATH. {draft.title} does not start from a "
            "shell, so its own PATH may lack that folder"
        )
        # Trying the doctor out with its own server should not end in a complaint about us.
        if name == "mcp-spar" or os.path.dirname(found) == OWN_FOLDER:
            draft.notes.append(f"{message}; the absolute path is safer.")
        else:
            draft.find("launch", "warning", f"{message} (ENOENT).", fix, corrects=True)
    else:
        message = f"The program {name} was not found on the PATH. There is one at {found}."
        draft.find("launch", "error", message, fix, corrects=True)
    return found


def _by_path(draft: ExaminedServer, target: StdioTarget, program: str) -> str | None:
    path = os.path.normpath(os.path.join(target.cwd or "", program))
    if os.path.isdir(path):
        draft.fail("launch", f"{path} is a folder.", "Name the program or script inside it.")
    elif found := which(path, None):
        return found
    elif os.path.exists(path):
        fix = f"Run `chmod +x {path}`, or name its interpreter as the command."
        draft.fail("launch", f"{path} is not executable (permission denied).", fix)
    else:
        message = f"The program {path} does not exist."
        if not os.path.isabs(program):
            message += f" {program} is relative, and {draft.title} starts it in {target.cwd}."
        name = os.path.basename(program)
        if found := found_elsewhere(draft, program) or search(draft, name):
            fix = f"There is one at {found}. If that is the right one, give that path."
            draft.set_word(0, found)
            draft.find("launch", "error", message, fix, corrects=True)
            # The same name in another folder may be another program, so it is not started.
            draft.can_visit = found == found_elsewhere(draft, program)
            return found if draft.can_visit else None
        draft.fail("launch", message + near_miss(path), "Install it, or correct the path.")
    return None


def _interpreter(draft: ExaminedServer, program: str) -> None:
    """A script's first line names a second program, which has to be found as well."""
    try:
        with open(program, "rb") as file:
            line = file.readline(512).decode(errors="replace")
    except OSError:
        return
    target, words = draft.target(), line[2:].split()
    if system.WINDOWS or not line.startswith("#!") or not words or "\0" in line:
        return
    assert isinstance(target, StdioTarget)
    if line.endswith("\r\n"):
        message = f"{program} has Windows line ends, so its #! line names no interpreter."
        draft.fail("launch", message, "Save the script with LF line ends.")
    elif not os.path.exists(words[0]):
        message = f"{program} exists, but its interpreter {words[0]} does not."
        draft.fail("launch", message, "Install it again; its environment was moved or removed.")
    elif Path(words[0]).name == "env":
        name = next((word for word in words[1:] if word[0] != "-" and "=" not in word), "env")
        path = target.environment().get("PATH", os.defpath)
        if which(name, path):
            return
        message = f"{program} runs with {name}, which is not on the PATH that the server gets."
        if found := which(name, os.path.dirname(program)) or search(draft, name):
            path = os.pathsep.join([os.path.dirname(found), path])
            draft.fields.setdefault(draft.host.env_key, {})["PATH"] = path
            fix = f"{name} is at {found}. Set PATH to {path} in the entry."
            draft.find("launch", "warning" if draft.host.desktop else "error", message, fix, True)
        else:
            draft.fail("launch", message, f"Install {_COMES_WITH.get(name, name)}.")
